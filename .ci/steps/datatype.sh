#!/usr/bin/env bash
# Compares the bounds of predefined and random datatypes with MPICH's, and fuzzes the layout decoder.
. .ci/lib.sh
need_apt gcc libc6-dev
go test -count=1 -tags integration -run MPICH ./datatype
go test -run '^$' -fuzz FuzzDecode -fuzztime 20000x ./internal/datatype/layout
