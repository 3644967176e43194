#!/usr/bin/env bash
# Real FUSE mounts with and without a write-back cache, and a real CephFS with ranks on separate clients.
. .ci/lib.sh

# on_cephfs WORK runs inside the bed, which has no network.
on_cephfs() {
  "$1/ceph.test" -test.v -test.timeout 10m -test.skip Failures
  go test -count=1 -tags integration ./cmd/libgompio -run 'TestCluster$'
  local conform=("$1/gompio" conform --dir "$CEPHBED/fs" --mpicc 'scripts/peer cc mpich' --launch)
  "${conform[@]}" "scripts/peer run mpich {n} LD_PRELOAD=$1/libgompio.so $CEPHBED/host" clients
  # ROMIO reads stale bytes here. If the suite missed that, the run above would prove nothing.
  "${conform[@]}" "scripts/peer run mpich {n} $CEPHBED/host" clients/sync_barrier_sync >"$1/romio.log" || true
  grep 'stale data' "$1/romio.log"
  "$1/ceph.test" -test.v -test.timeout 10m -test.run Failures # last, since it kills the servers
}
if [ $# -gt 0 ]; then on_cephfs "$1"; exit; fi

need_apt gcc libc6-dev ceph-mon ceph-osd ceph-mds ceph-fuse fuse3 libfuse3-dev iproute2
for peer in mpich openmpi; do scripts/peer prefix $peer >/dev/null; done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go mod download
go test -c -tags integration -o "$work" ./fs/ceph ./fs/ufs
go build -o "$work" ./cmd/gompio
scripts/peer env mpich sh -c 'CC=$(command -v mpicc) go build -tags mpi -buildmode=c-shared -o "$0" ./cmd/libgompio' "$work/libgompio.so"

unshare --mount "$work/ufs.test" -test.v -test.run FUSE
CLIENTS=3 scripts/cephbed bash .ci/steps/ceph.sh "$work"
