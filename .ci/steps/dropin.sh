#!/usr/bin/env bash
# libgompio.so under MPICH and Open MPI: the C cases, the C interface, real clients and conformance.
. .ci/lib.sh
need_apt gcc gfortran libc6-dev
scripts/peer prefix mpich >/dev/null
scripts/peer prefix openmpi >/dev/null

go test -count=1 -timeout 15m -tags integration ./cmd/libgompio
