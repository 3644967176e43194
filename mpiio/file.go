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
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/hint"
)

// A File is one rank's handle on a file that a group of ranks has open.
//
// Independent calls may come from several goroutines at once. Collective calls must come one
// after another, in the same order on every rank.
type File struct {
	agreement
	comm    *comm.Comm
	mode    Mode
	target  target
	pin     pin
	traits  driver.Traits
	costs   access.Costs
	bytes   *fbtl.File
	pool    *commPool
	private *fileComm
	shared  sharedPointerState
	current atomic.Pointer[state]
	closed  atomic.Bool

	collectives, independents queue
	// split is the split collective that has begun and not ended.
	split      atomic.Pointer[Request]
	registered sync.Once
	unregister func()

	// wrote says that this rank has written independently since the last agreement, and
	// writesUnseen that it may do so at any time, through its Descriptor.
	wrote, writesUnseen atomic.Bool

	// These belong to whoever runs the current collective.
	blocking operation
	// writing says that the last agreement told of independent writes, and writesSeen how many did.
	writing    bool
	writesSeen int
	// lastRead spares a run of like reads the making of their plan.
	lastRead      access.Summary
	lastReadAlone bool
	// closedElsewhere is set once another rank has closed the file, so that no collective can complete.
	closedElsewhere    error
	trafficAtOpen      traffic
	verbose, reporting bool
	explained          string // the last choice of path that was logged

	mutex          sync.Mutex
	pointer        int64
	failures       []*Request
	trafficAtClose *traffic
}

// state is what an access keeps from its start. It never changes: collective calls replace it.
type state struct {
	view   *view
	atomic bool
	hints  *hint.Settings
	// What the hints came to.
	aggregators []int
	window      int64
}

func (f *File) state() *state { return f.current.Load() }

// changeState is for blocking collectives, of which there is one at a time.
func (f *File) changeState(change func(*state)) {
	changed := *f.state()
	change(&changed)
	f.current.Store(&changed)
}

var errClosed = ErrFile.errorf("the file is closed")

// local describes the outcome of a call that involves no other rank.
func (f *File) local(c call, err error) error {
	if f.closed.Load() {
		err = errClosed
	}
	return describe(c, f.name, f.rank, err)
}

func (f *File) newHeader(c call) header { return newHeader(c, f.rank) }

// groupFor returns the file's group in the mode of the goroutine that runs op.
func (f *File) groupFor(op *operation) *group.Group {
	if op.background {
		return f.private.group.Background()
	}
	return f.private.group
}

// openCall opens a collective call on the file: see [agreement.agree].
func (f *File) openCall(ctx context.Context, h *header, invalid error, argument func() string) (err error) {
	c := h.least.call
	if f.closedElsewhere != nil {
		return describe(c, f.name, -1, f.closedElsewhere)
	}
	f.shared.fillIn(h)
	h.set(wroteAlone, f.wrote.Load() && f.wrote.Swap(false) || f.writesUnseen.Load())
	if f.group.Concurrent() {
		err = f.agree(ctx, h, invalid, argument)
	} else {
		err = f.agreeReportingFailures(ctx, h, invalid, argument)
	}
	if f.writing = h.has(wroteAlone); f.writing {
		f.writesSeen++
	}
	if h.greatest.call == callClose {
		f.closedElsewhere = ErrNotSame.errorf("rank %d has closed the file", h.greatest.rank)
	}
	if err == nil && h.has(counterFileOpened) {
		return f.agreeOnError(ctx, c, f.shared.file.join(ctx))
	}
	return err
}

// collectively runs body for a blocking collective that moves no data, once all earlier work
// is done and all ranks have agreed to it.
func (f *File) collectively(ctx context.Context, h *header, invalid error, argument func() string, body func() error) error {
	if f.closed.Load() {
		return f.local(h.least.call, nil)
	}
	if f.profile != nil {
		defer f.profileCall(h.least.call)()
	}
	if err := f.drainAll(ctx, h.least.call); err != nil {
		return err
	}
	if err := f.openCall(ctx, h, invalid, argument); err != nil {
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
	if f.profile != nil {
		defer f.profileCall(callGetSize)()
	}
	size, err := f.bytes.Size()
	return size, f.local(callGetSize, err)
}

// SetSize cuts or extends the file, and moves no file pointer. It is collective.
func (f *File) SetSize(ctx context.Context, size int64) error {
	return f.resize(ctx, callSetSize, size, driver.File.Truncate)
}

// Preallocate reserves storage for the first size bytes. It extends a shorter file, and changes
// no data. It is collective.
func (f *File) Preallocate(ctx context.Context, size int64) error {
	return f.resize(ctx, callPreallocate, size, driver.File.Allocate)
}

func (f *File) resize(ctx context.Context, c call, size int64, change func(driver.File, int64) error) error {
	invalid := f.mode.allows(c)
	if size < 0 {
		invalid = ErrArg.errorf("size %d is negative", size)
	}
	h := f.newHeader(c)
	h.same = exactly(size)
	// Writes still cached on one client would undo the change, and cached pages would outlive it.
	syncCaches := func() error {
		if f.traits.Coherent {
			return nil
		}
		return f.agreeOnError(ctx, c, f.bytes.Sync())
	}
	return f.collectively(ctx, &h, invalid, func() string { return fmt.Sprint("size ", size) }, func() error {
		err := syncCaches()
		if err != nil {
			return err
		}
		if f.rank == 0 && (size > 0 || c == callSetSize) {
			err = f.bytes.Do(c.String(), func(file driver.File) error { return change(file, size) })
		}
		if err = f.agreeOnError(ctx, c, err); err != nil {
			return err
		}
		if c == callSetSize {
			f.bytes.Resized(size)
		}
		return syncCaches()
	})
}

// Sync makes every rank's writes durable, and writes that others have synced visible.
// It is collective, and also reports failed requests that nobody has waited for.
func (f *File) Sync(ctx context.Context) error {
	h := f.newHeader(callSync)
	return f.collectively(ctx, &h, nil, nil, func() error {
		return f.agreeOnError(ctx, callSync, cmp.Or(f.takeFailure(), f.bytes.Sync()))
	})
}

// SetAtomicity turns atomic mode on or off. In atomic mode overlapping accesses take effect
// one after another, each as a whole. It is collective.
func (f *File) SetAtomicity(ctx context.Context, atomic bool) error {
	var invalid error
	if atomic && f.traits.Locking == driver.NoLocks && f.private.node == nil {
		invalid = ErrUnsupportedOperation.errorf("atomic mode across nodes needs file locks: %s", f.noLocksReason())
	}
	h := f.newHeader(callSetAtomicity)
	h.same = exactly(bit(atomic))
	return f.collectively(ctx, &h, invalid, func() string { return fmt.Sprint(atomic) }, func() error {
		f.changeState(func(s *state) { s.atomic = atomic })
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
