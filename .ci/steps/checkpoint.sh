#!/usr/bin/env bash
# Exchanges checkpoints with NumPy and a 3-D field with MPICH, kills saves, and fuzzes the header parser.
. .ci/lib.sh
need_apt gcc libc6-dev
go test -count=1 -tags integration -run 'NumPy|Killed|MPICH' ./checkpoint ./examples/views
go test -run '^$' -fuzz FuzzParseHeader -fuzztime 5000x -fuzzminimizetime 100x ./checkpoint
go run ./examples/checkpoint
