#!/usr/bin/env bash
# A pure-Go program joins a job of MPICH's mpiexec, and refuses to run under Open MPI's mpirun.
. .ci/lib.sh
go test -tags integration -run 'sLauncher' ./comm
