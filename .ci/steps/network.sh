#!/usr/bin/env bash
# The tcp and ofi providers: under mpiexec, across network namespaces, and with cut and slow links.
. .ci/lib.sh
need_apt libfabric-dev iproute2
scripts/peer prefix mpich >/dev/null
scripts/peer prefix openmpi >/dev/null

go test -count=1 -timeout 10m -tags 'integration ofi' ./internal/comm/provider/nettest ./internal/comm/provider/ofi
go test -run '^$' -fuzz FuzzReadFrames -fuzztime 20000x ./internal/comm/provider/tcp
