#!/usr/bin/env bash
# Profiles of C programs under the drop-in, and fuzzing of their reader and of the report.
. .ci/lib.sh
need_apt gcc libc6-dev
scripts/peer prefix mpich >/dev/null

go test -count=1 -tags integration -run TestReportOnTheDropIn ./cmd/gompio
go test -run '^$' -fuzz FuzzParse -fuzztime 20000x -fuzzminimizetime 10x ./internal/profile
go test -run '^$' -fuzz FuzzReport -fuzztime 10000x -fuzzminimizetime 10x ./cmd/gompio/internal/report
