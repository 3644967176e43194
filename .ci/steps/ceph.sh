#!/usr/bin/env bash
# Real FUSE mounts with and without a write-back cache, and a real CephFS with ranks on separate clients.
. .ci/lib.sh

# on_cephfs WORK runs inside the bed, which has no network.
on_cephfs() {
  local work=$1 peer
  conform() {
    "$work/gompio" conform --dir "$CEPHBED/fs" --mpicc "scripts/peer cc $1" --launch "scripts/peer run $1 {n} $2 $CEPHBED/host" "${@:3}"
  }
  # These two mostly wait for the servers, so they run side by side.
  "$work/ceph.test" -test.v -test.timeout 10m -test.skip Failures &
  # The scenario left out makes no file call: MPICH's own MPI_Type_get_extent fails it.
  conform mpich "LD_PRELOAD=$work/libgompio.so" --exclude types/bounds/marked_member | grep -v '^PASS '
  wait $!
  go test -count=1 -tags integration ./cmd/libgompio -run 'TestCluster$'
  # Both peers read stale bytes here. If the suite missed that, the runs above would prove nothing.
  for peer in mpich openmpi; do
    conform $peer '' clients/sync_barrier_sync 'clients/one_page/cached/*/2' >"$work/$peer.log" || true
    grep -E '^ +[0-9]+ +a read gives stale data' "$work/$peer.log"
  done
  "$work/ceph.test" -test.v -test.timeout 10m -test.run Failures # last, since it kills the servers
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
