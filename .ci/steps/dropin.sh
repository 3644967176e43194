#!/usr/bin/env bash
# libgompio.so, built as the manual says, under MPICH and Open MPI: the C interface, hazards, parity, real
# clients and conformance. The step archive runs the plain cases on one node.
. .ci/lib.sh
need_apt gcc g++ gfortran libc6-dev
for peer in mpich openmpi openmpi-python; do scripts/peer prefix $peer >/dev/null; done

go test -count=1 -timeout 15m -tags integration ./cmd/libgompio \
  -skip 'TestCases/openmpi|TestCases/mpich//CLIQUES=1|TestArchive|TestH5py|TestCXX|TestCluster|TestCost'
