#!/usr/bin/env bash
# Exchanges checkpoints with NumPy, zarr-python, xarray and tensorstore, and a 3-D field with MPICH.
# Kills saves at every file operation, fuzzes the readers, and runs the examples.
. .ci/lib.sh
need_apt gcc libc6-dev
checkpoint/testdata/python -c ''
go test -count=1 -tags integration -run 'NumPyBothWays|Libraries|KilledStore|KilledSave$|MPICH' ./checkpoint ./examples/views
go test -run '^$' -fuzz FuzzParseHeader -fuzztime 5000x -fuzzminimizetime 100x ./checkpoint/internal/npy
go test -run '^$' -fuzz FuzzVerify -fuzztime 5000x -fuzzminimizetime 100x ./checkpoint
go run ./examples/checkpoint

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work" ./examples/solver ./cmd/gompio
alone=$("$work/solver" -dir "$work/alone" -steps 35 -ranks 1)
"$work/gompio" run -n 2 "$work/solver" -dir "$work/run" -steps 15
[ "$("$work/gompio" run -n 3 "$work/solver" -dir "$work/run" -steps 35)" = "$alone" ]
"$work/gompio" checkpoint verify "$work/run"
