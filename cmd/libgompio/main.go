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

// usualProcessors are few, since every rank of a node has its own runtime. They let the application's
// thread into Go while goroutines work or block, even if the rank is bound to one core.
const usualProcessors = 4

var processors struct {
	sync.Mutex
	count int
}

// provideProcessors makes sure that so many calls can block at once and hold nobody up.
func provideProcessors(blocked int) {
	processors.Lock()
	defer processors.Unlock()
	if wanted := usualProcessors - 1 + blocked; wanted > processors.count {
		if processors.count = wanted; os.Getenv("GOMAXPROCS") == "" {
			runtime.GOMAXPROCS(wanted)
		}
	}
}
