#!/usr/bin/env bash
# Checks the name table and the builds for other systems, then tries gompio outside the checkout as a new user would.
. .ci/lib.sh
need_apt gcc libc6-dev git
module=github.com/gompio/gompio
version=v0.999.0
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT

# expect PATTERN COMMAND...: the command succeeds, and prints a line that matches.
expect() {
  local pattern=$1 output; shift
  output=$("$@")
  grep -E -- "$pattern" <<<"$output" || { printf 'adopt: "%s" did not print %s:\n%s\n' "$*" "$pattern" "$output" >&2; return 1; }
}

go test -count=1 -tags integration -run MPICH ./docs/internal/doccheck
go test -run '^$' -fuzz FuzzNew -fuzztime 3000x -fuzzminimizetime 10x ./cmd/gompio/internal/picture
if go mod edit -json | grep -q '"Replace": \['; then
  echo "adopt: go.mod has a replace directive, which breaks go install" >&2
  exit 1
fi

export CGO_ENABLED=0
for target in linux/arm64 darwin/arm64; do
  GOOS=${target%/*} GOARCH=${target#*/} go build ./...
done

# The module's URL leads to a snapshot of this tree, and git may reach nothing but files.
export GIT_CONFIG_GLOBAL=$work/gitconfig GIT_CONFIG_NOSYSTEM=1 GIT_ALLOW_PROTOCOL=file
git config --global url."file://$work/origin.git".insteadOf "https://$module"
git config --global user.name CI
git config --global user.email ci@localhost
git init -q --bare -b main "$work/origin.git"
snapshot() { git --git-dir="$work/origin.git" --work-tree=. "$@"; }
snapshot add -A
snapshot commit -q -m Snapshot
snapshot tag $version

# A module cache of its own, filled from the real one, keeps the made-up version out of that.
GOPROXY=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
export GOPROXY GOMODCACHE=$work/modules GOPRIVATE=$module GOBIN=$work/bin
mkdir "$work/user"
cp docs/internal/doccheck/testdata/released/checkpoint/*.go "$work/user"
cd "$work/user"
go install $module/cmd/gompio@latest
expect "^gompio $version$" "$GOBIN/gompio" --version

go mod init example.com/simulation
go get .
go build
expect verified ./simulation goroutines.npy
expect verified "$GOBIN/gompio" run -n 3 ./simulation processes.npy
cmp goroutines.npy processes.npy
