//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/cmpi"
	"github.com/gompio/gompio/internal/diag"
)

// A communicator is the engine's counterpart of one of the application's. It lasts until the
// application has freed its own, or finalized MPI, and has closed every file on it.
type communicator struct {
	engine    *comm.Comm
	duplicate C.MPI_Comm // the engine's, for local queries only
	users     atomic.Int32
}

// cached lists the communicators that the application has yet to free, oldest first.
var cached struct {
	sync.Mutex
	list       []*communicator
	finalizing bool
}

// acquire is collective on the first call for theirs, and local after that.
func acquire(theirs C.MPI_Comm) (*communicator, error) {
	cached.Lock()
	finalizing := cached.finalizing
	cached.Unlock()
	if handle := C.recall_communicator(theirs); handle != 0 && !finalizing {
		c := valueOf[communicator](handle)
		c.users.Add(1)
		return c, nil
	}
	c, original := new(communicator), theirs
	g, err := cmpi.FromC(context.Background(), unsafe.Pointer(&original), unsafe.Pointer(&c.duplicate))
	if err != nil {
		return nil, err
	}
	c.engine = (*comm.Comm)(g)
	c.users.Add(1)
	if !finalizing { // other libraries may still open files from their own finalizers
		c.users.Add(1)
		C.remember_communicator(theirs, handleFor(c))
		cached.Lock()
		defer cached.Unlock()
		cached.list = append(cached.list, c)
	}
	return c, nil
}

func (c *communicator) release() error {
	if c.users.Add(-1) > 0 {
		return nil
	}
	return c.engine.Free()
}

//export gompioCommunicatorFreed
func gompioCommunicatorFreed(handle C.uintptr_t) (code C.int) {
	defer contain(&code)
	c := valueOf[communicator](handle)
	gompioForget(handle)
	cached.Lock()
	i := slices.Index(cached.list, c)
	if i >= 0 {
		cached.list = slices.Delete(cached.list, i, i+1)
	}
	cached.Unlock()
	if i < 0 {
		return C.MPI_SUCCESS
	}
	return codeOf(c.release())
}

// releaseCommunicators goes in the order of creation, on which all ranks agree.
func releaseCommunicators() {
	defer contain(new(C.int))
	cached.Lock()
	list := cached.list
	cached.list, cached.finalizing = nil, true
	cached.Unlock()
	for _, c := range list {
		if err := c.release(); err != nil {
			diag.Warn("releasing a communicator at MPI_Finalize", slog.Any("error", err))
		}
	}
}
