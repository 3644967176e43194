//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/provider/cmpi"
	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/mpiio"
)

// A communicator is the engine's counterpart of the application's. Only opens communicate on it.
type communicator struct {
	engine    *comm.Comm
	duplicate C.MPI_Comm // the engine's, for local queries only
	id        int64      // positive, and the same on all its ranks
	// A pooled one lasts until MPI_Finalize, any other until the application frees its own.
	// Either also lasts as long as its files.
	pooled bool
	users  atomic.Int32
}

const poolSize = 8

// pool holds the communicators that serve any of the application's with the same ranks in the same
// order: HDF5 makes a new one for each file. Each has one index on all its ranks. A thread has the
// pool for the length of an open, and others do without it meanwhile.
var pool struct {
	sync.Mutex
	entries [poolSize]*communicator
}

// live lists the communicators that MPI_Finalize would have to release.
var live struct {
	sync.Mutex
	list       []*communicator
	finalizing atomic.Bool // other libraries may still open files from their own finalizers
}

func (c *communicator) group() *group.Group { return (*group.Group)(c.engine) }

// withCommunicator calls open with the counterpart of theirs. If open succeeds, a release must follow.
func withCommunicator(theirs C.MPI_Comm, open func(*communicator) error) error {
	c := attached(theirs)
	if c == nil {
		mayPool := !live.finalizing.Load() && bool(C.may_outlive(theirs)) && pool.TryLock()
		if mayPool {
			defer pool.Unlock()
		}
		var err error
		if c, err = findOrAdopt(theirs, mayPool); err != nil {
			return fmt.Errorf("open: %w: %w", mpiio.ErrOther, err)
		}
	}
	c.users.Add(1)
	if err := open(c); err != nil {
		return cmp.Or(err, c.release())
	}
	return nil
}

func attached(theirs C.MPI_Comm) *communicator {
	if handle := C.recall_communicator(theirs); handle != 0 && !live.finalizing.Load() {
		if c := valueOf[communicator](handle); c.group().Err() == nil {
			return c
		}
	}
	return nil
}

// An offer is what a rank brings to the reduction that chooses a communicator.
type offer struct {
	// For each entry of the pool: its id if the rank has the same place in it as in the
	// application's communicator, else vacant or unfit. The maximum of a complement gives the minimum.
	ids, complements [poolSize]int64
	newID            int64
	threaded         int64
}

const vacant, unfit = 0, -1

func newOffer(theirs C.MPI_Comm, mayPool bool) *offer {
	var rank, size C.int
	C.PMPI_Comm_rank(theirs, &rank)
	C.PMPI_Comm_size(theirs, &size)
	o := &offer{newID: 1 + rand.Int64N(math.MaxInt64)}
	if cmpi.ThreadMultiple() {
		o.threaded = 1
	}
	for i := range poolSize {
		o.ids[i] = unfit
		if mayPool {
			if c := pool.entries[i]; c == nil {
				o.ids[i] = vacant
			} else if g := c.group(); g.Rank() == int(rank) && g.Size() == int(size) && g.Err() == nil {
				o.ids[i] = c.id
			}
		}
		o.complements[i] = ^o.ids[i]
	}
	return o
}

// find returns the first entry for which all ranks gave one id that is wanted, or -1.
func (o *offer) find(wanted func(id int64) bool) int {
	for i, id := range o.ids {
		if id == ^o.complements[i] && wanted(id) {
			return i
		}
	}
	return -1
}

// findOrAdopt is collective.
func findOrAdopt(theirs C.MPI_Comm, mayPool bool) (c *communicator, err error) {
	o := newOffer(theirs, mayPool)
	words := unsafe.Slice(&o.ids[0], unsafe.Sizeof(*o)/unsafe.Sizeof(o.newID))
	if err := cmpi.Max(context.Background(), unsafe.Pointer(&theirs), words); err != nil {
		return nil, err
	}
	if i := o.find(func(id int64) bool { return id > 0 }); i >= 0 {
		c = pool.entries[i]
	} else if c, err = adopt(theirs, o.newID); err != nil {
		return nil, err
	} else if i := o.find(func(id int64) bool { return id == vacant }); i >= 0 {
		pool.entries[i], c.pooled = c, true
	}
	// An attribute spares later opens the reduction, but would let two threads into a pooled one.
	if !live.finalizing.Load() && (!c.pooled || o.threaded == 0) {
		C.remember_communicator(theirs, handleFor(c))
	}
	return c, nil
}

func adopt(theirs C.MPI_Comm, id int64) (*communicator, error) {
	c := &communicator{id: id}
	g, err := cmpi.FromC(context.Background(), unsafe.Pointer(&theirs), unsafe.Pointer(&c.duplicate))
	if err != nil {
		return nil, err
	}
	c.engine = (*comm.Comm)(g)
	if !live.finalizing.Load() {
		c.users.Add(1)
		live.Lock()
		defer live.Unlock()
		live.list = append(live.list, c)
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
	if c.pooled {
		return C.MPI_SUCCESS
	}
	live.Lock()
	i := slices.Index(live.list, c)
	if i >= 0 {
		live.list = slices.Delete(live.list, i, i+1)
	}
	live.Unlock()
	if i < 0 {
		return C.MPI_SUCCESS
	}
	return codeOf(c.release())
}

// releaseCommunicators goes in an order on which all ranks agree, since a release may wait for the others.
func releaseCommunicators() {
	live.finalizing.Store(true)
	live.Lock()
	list := live.list
	live.list = nil
	live.Unlock()
	clear(pool.entries[:])
	slices.SortFunc(list, func(a, b *communicator) int { return cmp.Compare(a.id, b.id) })
	for _, c := range list {
		if err := c.release(); err != nil {
			diag.Warn("releasing a communicator at MPI_Finalize", slog.Any("error", err))
		}
	}
}
