#!/usr/bin/env bash
# The failure contract on a file system that is really full. Mounting it needs root.
. .ci/lib.sh
unshare --mount go test -count=1 -tags integration -run ReallyFull ./mpiio
