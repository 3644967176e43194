#!/usr/bin/env bash
# Compares the bounds of predefined and random datatypes with MPICH's,
# and compiles the released manual's names that need an MPI.
. .ci/lib.sh
need_apt gcc libc6-dev
go test -count=1 -tags integration -run MPICH ./datatype
scripts/peer env mpich sh -c 'CC=$(command -v mpicc) go build -tags mpi ./docs/internal/doccheck/testdata/released/manual'
