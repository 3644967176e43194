#!/usr/bin/env bash
# The conformance suite on each provider, a slice of generated scenarios, and the oracle itself
# against real MPI libraries: ROMIO's listed deviations, planted bugs, hangs and repro programs.
. .ci/lib.sh
need_apt gcc libc6-dev
scripts/peer prefix mpich >/dev/null
scripts/peer prefix openmpi >/dev/null

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/gompio" ./cmd/gompio

# Random hints often ask for collective buffering where it cannot be used.
conform() {
  echo "gompio conform $*"
  "$work/gompio" conform "$@" --dir "$work" 2>&1 | grep -Ev '^PASS |buffering is enabled but'
}
for provider in shm tcp; do
  conform --provider "$provider"
  conform --provider "$provider" --random-hints 11
done
conform fuzz --seed 1 --count 2000 --random-hints 1

go test -tags integration -count 1 -run '^TestPeer' ./conformance
