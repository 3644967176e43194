#!/usr/bin/env bash
. .ci/lib.sh
need_apt gcc libc6-dev
go test -race ./...
