//go:build mpi

// Libgompio is the MPI_File_* interface of C, built on package mpiio. Loaded ahead of an MPI
// library, it replaces that library's I/O engine under an unmodified program:
//
//	CC=$(command -v mpicc) go build -tags mpi -buildmode=c-shared -o libgompio.so ./cmd/libgompio
//	mpiexec -n 4 env LD_PRELOAD=$PWD/libgompio.so ./app
//
// docs/dropin.md is its manual.
package main

// #cgo CFLAGS: -D_GNU_SOURCE -include ${SRCDIR}/weak.h
// #cgo LDFLAGS: -ldl -Wl,--as-needed
import "C"

import (
	"os"
	"runtime"
	"sync"
)

func main() {}

// gompioReady returns once the runtime has started, and knows the calling thread.
//
//export gompioReady
func gompioReady() {}

// configureRuntime runs at the first open.
var configureRuntime = sync.OnceFunc(func() {
	// Every rank of a node has its own runtime, so each takes few threads. Two let the application's
	// thread into Go while a goroutine works, even if the rank is bound to one core.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(max(runtime.GOMAXPROCS(0), 2), 4))
	}
})
