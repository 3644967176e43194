#!/usr/bin/env bash
# The provider on MPICH and Open MPI: the transport suite, conformance, a strict binding and the checkpoint example.
. .ci/lib.sh
need_apt gcc libc6-dev
scripts/peer prefix mpich >/dev/null
scripts/peer prefix openmpi >/dev/null

go test -count=1 -timeout 10m -tags integration ./comm/mpi
scripts/peer env mpich sh -c 'CC=$(command -v mpicc) go test -tags mpi ./comm/mpi'
