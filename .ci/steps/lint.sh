#!/usr/bin/env bash
# go vet and golangci-lint on all code and tests, with every build tag.
. .ci/lib.sh
need_apt gcc libc6-dev libfabric-dev
linter=${GOMPIO_LINTER:-$HOME/.cache/gompio-lint}
[ -x "$linter/bin/golangci-lint" ] || micromamba create -y -q -p "$linter" -c conda-forge 'golangci-lint=2'

CGO_ENABLED=0 go vet ./...
# The linter's cache, and cgo's output under -trimpath, are shared between checkouts but hold the paths of the first.
GOLANGCI_LINT_CACHE=$(mktemp -d)
export GOLANGCI_LINT_CACHE
trap 'rm -rf "$GOLANGCI_LINT_CACHE"' EXIT
tags=integration,mpi,ofi,nfsbed,lustre_site
scripts/peer env mpich bash -ec '
  export CC=$(command -v mpicc)
  go vet -tags "$1" ./...
  GOFLAGS=${GOFLAGS/-trimpath} "$2" run --allow-parallel-runners --build-tags "$1" ./...' lint "$tags" "$linter/bin/golangci-lint"
