#!/usr/bin/env bash
# The NFS driver and a checkpoint store on real NFS v3 and v4.2 in virtual machines, and the Lustre layout decoder under fuzzing.
. .ci/lib.sh
need_apt qemu-system-x86 cpio kmod libgssapi-krb5-2
[ -n "$(apt-cache pkgnames linux-image-cloud-amd64)" ] || apt_get update

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CGO_ENABLED=0 go test -c -tags nfsbed -o "$work" ./fs/nfs ./checkpoint
go vet -tags lustre_site ./fs/lustre

# An emulated machine keeps one core busy, so two share the work.
export NFSBED_TIMEOUT=${NFSBED_TIMEOUT:-600}
scripts/nfsbed "$work/nfs.test" -test.v -test.run Conformance >"$work/beside.log" 2>&1 &
beside=$!
status=0
scripts/nfsbed "$work/nfs.test" -test.v -test.skip 'Conformance|OnALocalDisk' || status=$?
scripts/nfsbed "$work/checkpoint.test" -test.run NFS || status=$?
wait $beside || status=$?
cat "$work/beside.log"
[ $status = 0 ] || exit $status

go test -run '^$' -fuzz FuzzDecodeLayout -fuzztime 20000x ./fs/internal/lustre
