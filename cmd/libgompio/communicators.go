//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/provider/cmpi"
	"github.com/gompio/gompio/internal/diag"
)

// A communicator is the engine's counterpart of one of the application's. It lasts until the
// application has freed its own, or finalized MPI, and has closed every file on it.
type communicator struct {
	engine    *comm.Comm
	duplicate C.MPI_Comm // the engine's, for local queries only
	users     atomic.Int32
	// order is the same on all its ranks. The order of creation is not, when threads open files at once.
	order int64
}

// cached lists the communicators that the application has yet to free.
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
		// One that has failed, as when the host ran out of communicators, gives way to a new one.
		if c := valueOf[communicator](handle); (*group.Group)(c.engine).Err() == nil {
			c.users.Add(1)
			return c, nil
		}
	}
	c, err := adopt(theirs)
	if err != nil {
		return nil, err
	}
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

func adopt(theirs C.MPI_Comm) (*communicator, error) {
	c, ctx := new(communicator), context.Background()
	g, err := cmpi.FromC(ctx, unsafe.Pointer(&theirs), unsafe.Pointer(&c.duplicate))
	if err != nil {
		return nil, err
	}
	order := []int64{rand.Int64()}
	if err := g.Allreduce(ctx, order, 1); err != nil {
		return nil, errors.Join(err, g.Free())
	}
	c.engine, c.order = (*comm.Comm)(g), order[0]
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

// releaseCommunicators goes in an order on which all ranks agree, since a release may wait for the others.
func releaseCommunicators() {
	defer contain(new(C.int))
	cached.Lock()
	list := cached.list
	cached.list, cached.finalizing = nil, true
	cached.Unlock()
	slices.SortFunc(list, func(a, b *communicator) int { return cmp.Compare(a.order, b.order) })
	for _, c := range list {
		if err := c.release(); err != nil {
			diag.Warn("releasing a communicator at MPI_Finalize", slog.Any("error", err))
		}
	}
}
