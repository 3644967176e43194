version: "2"
run:
  build-tags: [integration, mpi, ofi]
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
