package mpiio

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fbtl"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/hint"
	"github.com/gompio/gompio/internal/veto"
)

// A File is one rank's handle on a file that a group of ranks has open.
//
// Independent calls may come from several goroutines at once. Collective calls must come one
// after another, in the same order on every rank.
type File struct {
	assembly
	comm   *comm.Comm
	rank   int
	mode   Mode
	target target
	handle driver.File
	traits driver.Traits
	bytes  *fbtl.File
	pool   *lanePool
	lane   *lane
	shared sharedPointerState

	counters           access.Counters
	trafficAtOpen      traffic
	verbose, reporting bool
	explained          string // the last choice of path that was logged

	closed atomic.Bool
	// deserted is set once another rank has closed the file, so that no collective can complete.
	deserted error

	mutex   sync.Mutex
	current state
	pointer int64
	pending pending
	// What the hints came to.
	aggregators               []int
	readSieving, writeSieving access.Sieving
	window                    int64
	trafficAtClose            *traffic
}

// state is what an access keeps from its start.
type state struct {
	view   *view
	atomic bool
	hints  *hint.Settings
}

func (f *File) state() state {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.current
}

var errClosed = ErrFile.errorf("the file is closed")

// local describes the outcome of a call that involves no other rank.
func (f *File) local(c call, err error) error {
	if f.closed.Load() {
		err = errClosed
	}
	return describe(c, f.name, f.rank, err)
}

func (f *File) newBallot(c call) ballot { return newBallot(c, f.rank) }

// convene opens a collective call on the file: see [assembly.vote].
func (f *File) convene(ctx context.Context, b *ballot, objection error, says func() string) error {
	if f.deserted != nil {
		return describe(b.call, f.name, -1, f.deserted)
	}
	f.shared.fillIn(b)
	var err error
	if f.group.Concurrent() {
		err = f.vote(ctx, b, objection, says)
	} else {
		err = f.voteOwing(ctx, b, objection, says)
	}
	if ranks, calls := b.callers(); err != nil && calls[0] != calls[1] {
		for i, c := range calls {
			if c == callClose {
				f.deserted = ErrNotSame.errorf("rank %d has closed the file", ranks[i])
			}
		}
	}
	if err == nil && b.words[counterFileWord] != 0 {
		return f.conclude(ctx, b.call, f.shared.file.join(ctx))
	}
	return err
}

// collectively runs body for a blocking collective that moves no data, once all earlier work
// is done and all ranks have agreed to it.
func (f *File) collectively(ctx context.Context, b *ballot, invalid error, says func() string, body func() error) error {
	if f.closed.Load() {
		return f.local(b.call, nil)
	}
	if err := f.awaitAll(ctx, b.call); err != nil {
		return err
	}
	if err := f.convene(ctx, b, cmp.Or(veto.From(ctx), invalid), says); err != nil {
		return err
	}
	return body()
}

// Mode returns the mode that the file was opened with.
func (f *File) Mode() Mode { return f.mode }

// Group returns the communicator that the file was opened on.
func (f *File) Group() *comm.Comm { return f.comm }

// Size returns the file's size in bytes.
func (f *File) Size() (int64, error) {
	if err := f.local(callGetSize, nil); err != nil {
		return 0, err
	}
	size, err := f.handle.Size()
	return size, f.local(callGetSize, err)
}

// SetSize cuts or extends the file, and moves no file pointer. It is collective.
func (f *File) SetSize(ctx context.Context, size int64) error {
	return f.resize(ctx, callSetSize, size, f.handle.Truncate)
}

// Preallocate reserves storage for the first size bytes. It extends a shorter file, and changes
// no data. It is collective.
func (f *File) Preallocate(ctx context.Context, size int64) error {
	return f.resize(ctx, callPreallocate, size, f.handle.Allocate)
}

func (f *File) resize(ctx context.Context, c call, size int64, change func(int64) error) error {
	invalid := f.mode.allows(c)
	if size < 0 {
		invalid = ErrArg.errorf("size %d is negative", size)
	}
	b := f.newBallot(c)
	b.setSame(size)
	// Writes still cached on one client would undo the change, and cached pages would outlive it.
	syncCaches := func() error {
		if !f.traits.Remote {
			return nil
		}
		return f.conclude(ctx, c, f.handle.Sync())
	}
	return f.collectively(ctx, &b, invalid, func() string { return fmt.Sprint("size ", size) }, func() error {
		err := syncCaches()
		if err != nil {
			return err
		}
		if f.rank == 0 && (size > 0 || c == callSetSize) {
			err = change(size)
		}
		if err = f.conclude(ctx, c, err); err != nil {
			return err
		}
		return syncCaches()
	})
}

// Sync makes every rank's writes durable, and writes that others have synced visible.
// It is collective, and also reports failed requests that nobody has waited for.
func (f *File) Sync(ctx context.Context) error {
	b := f.newBallot(callSync)
	return f.collectively(ctx, &b, nil, nil, func() error {
		settled, synced := f.bytes.Settle(), f.handle.Sync()
		return f.conclude(ctx, callSync, cmp.Or(f.takeUnseen(), synced, settled))
	})
}

// SetAtomicity turns atomic mode on or off. In atomic mode overlapping accesses take effect
// one after another, each as a whole. It is collective.
func (f *File) SetAtomicity(ctx context.Context, atomic bool) error {
	var invalid error
	if atomic && f.traits.Locking == driver.NoLocks && f.lane.node == nil {
		invalid = ErrUnsupportedOperation.errorf("atomic mode across nodes needs file locks: %s", f.noLocksReason())
	}
	b := f.newBallot(callSetAtomicity)
	b.setSame(flag(atomic))
	return f.collectively(ctx, &b, invalid, func() string { return fmt.Sprint(atomic) }, func() error {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.current.atomic = atomic
		return nil
	})
}

// Atomicity reports whether the file is in atomic mode.
func (f *File) Atomicity() bool { return f.state().atomic }

func (f *File) noLocksReason() string {
	if f.traits.NoLocksReason != "" {
		return f.traits.NoLocksReason
	}
	return "driver " + f.target.driver.Name() + " has none on some rank"
}
