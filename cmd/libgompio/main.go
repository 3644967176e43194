//go:build mpi

// Libgompio is the MPI_File_* interface of C, built on package mpiio. Loaded ahead of an MPI
// library, it replaces that library's I/O engine under an unmodified program:
//
//	CC=$(command -v mpicc) go build -tags mpi -buildmode=c-shared -o libgompio.so ./cmd/libgompio
//	mpiexec -n 4 env LD_PRELOAD=$PWD/libgompio.so ./app
//
// docs/dropin.md is its manual.
package main

// #cgo CFLAGS: -D_GNU_SOURCE
// #cgo LDFLAGS: -ldl
// #include <unistd.h>
// #include "library.h"
import "C"

import (
	"os"
	"runtime"
	"strings"
	"sync"
	"unsafe"
)

func main() {}

// configureRuntime runs at the first open.
var configureRuntime = sync.OnceFunc(func() {
	// Every rank of a node has its own runtime, so each takes few threads. Two let the application's
	// thread into Go while a goroutine works, even if the rank is bound to one core.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(max(runtime.GOMAXPROCS(0), 2), 4))
	}
	refreshSettings()
})

// refreshSettings catches up with what the program has set since Go copied the environment, at load.
func refreshSettings() {
	for entry := C.environ; entry != nil && *entry != nil; entry = (**C.char)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))) {
		name, value, _ := strings.Cut(C.GoString(*entry), "=")
		if (strings.HasPrefix(name, "GOMPIO_") || name == "ROMIO_HINTS") && os.Getenv(name) != value {
			_ = os.Setenv(name, value) // The name is valid, since it is set already.
		}
	}
}
