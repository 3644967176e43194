package mpiio

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/gompio/gompio/internal/access"
)

// A Request is a nonblocking access under way. Its buffer belongs to it until it is done.
// The context that started it governs it to its end.
type Request struct {
	file *File
	op   operation
	done chan struct{}

	moved  int64
	status Status
	err    error
	// seen says that the user has had the result. unagreed marks a collective that ran without
	// the other ranks, whose outcome they have yet to hear.
	seen     atomic.Bool
	unagreed bool
}

var errNoRequest = ErrRequest.errorf("the request is nil: its call did not start")

// Wait waits for the access and returns its result, as often as it is asked.
// If ctx ends first, the access goes on.
func (r *Request) Wait(ctx context.Context) (Status, error) {
	if r == nil {
		return Status{}, errNoRequest
	}
	if err := r.file.wait(ctx, r); err != nil {
		return Status{}, describe(r.op.call, r.file.name, r.file.rank, classified{ErrOther, err})
	}
	r.seen.Store(true)
	return r.status, r.err
}

// Test returns the result if the access is done. It never waits.
func (r *Request) Test() (status Status, done bool, err error) {
	if r == nil {
		return Status{}, true, errNoRequest
	}
	if !r.finished() {
		r.file.group.Poll()
	}
	if !r.finished() {
		return Status{}, false, nil
	}
	r.seen.Store(true)
	return r.status, true, r.err
}

// Done returns a channel that is closed when the access is done. On a C MPI below
// MPI_THREAD_MULTIPLE an access across nodes advances only during Wait, Test or an MPI call.
func (r *Request) Done() <-chan struct{} { return r.done }

func (r *Request) finished() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// pending is a file's work in the background.
type pending struct {
	// requests are those still running, and those that failed.
	requests []*Request
	// collective is the latest collective. They run in the order in which they began.
	collective *Request
	// split is the split collective that has begun and not ended.
	split *Request
}

// start is every nonblocking read and write.
func (f *File) start(ctx context.Context, c call, offset int64, b Buffer) (*Request, error) {
	if f.closed.Load() {
		return nil, f.local(c, nil)
	}
	r := &Request{file: f, done: make(chan struct{})}
	r.op.call = c
	invalid := f.checkBackground(c)
	if invalid == nil {
		invalid = f.begin(ctx, &r.op, c, offset, b)
	}
	invalid = f.local(c, invalid)
	if invalid == nil || c.is(collective) {
		f.launch(ctx, r, invalid)
	}
	if invalid != nil {
		return nil, invalid
	}
	return r, nil
}

// checkBackground refuses a forced algorithm that the transport cannot run in the background.
func (f *File) checkBackground(c call) error {
	choice, binding := f.state().hints.Collective(c.is(writes))
	if c.is(collective) && binding && choice == access.Enable && !f.group.Concurrent() {
		return ErrUnsupportedOperation.errorf(
			"gompio_algorithm is two_phase, but over provider %s a nonblocking collective is independent", f.group.Provider())
	}
	return nil
}

// launch runs a request in the background. An invalid one runs only to tell the other ranks.
func (f *File) launch(ctx context.Context, r *Request, invalid error) {
	together := r.op.call.is(collective) && f.group.Concurrent()
	r.unagreed = r.op.call.is(collective) && !together
	r.seen.Store(invalid != nil)

	f.mutex.Lock()
	previous := f.pending.collective
	if r.op.call.is(collective) {
		f.pending.collective = r
	}
	f.pending.requests = append(f.pending.requests, r)
	f.mutex.Unlock()

	f.group.Go(func() {
		err := invalid
		r.op.background = true
		if previous != nil && r.op.call.is(collective) {
			<-previous.done
		}
		if together {
			f.inBackground.Store(true)
			r.moved, err = f.runTogether(ctx, &r.op, invalid)
			f.inBackground.Store(false)
		} else if invalid == nil {
			r.moved, err = f.runAlone(ctx, &r.op)
		}
		r.status, r.err = f.finish(&r.op, r.moved, err)
		r.op.memory, r.op.transfer.Buffer = memory{}, nil // The file may keep the request for long.
		if r.err == nil {
			f.forget(func(other *Request) bool { return other == r })
		}
		close(r.done)
	})
}

// forget drops the requests that match from the pending ones.
func (f *File) forget(matches func(*Request) bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.pending.requests = slices.DeleteFunc(f.pending.requests, matches)
}

func (f *File) wait(ctx context.Context, r *Request) error {
	if r == nil || r.finished() {
		return nil
	}
	return f.group.Wait(ctx, r.done)
}

// awaitCollectives lets a blocking collective follow those in the background.
func (f *File) awaitCollectives(ctx context.Context, c call) error {
	f.mutex.Lock()
	latest := f.pending.collective
	f.mutex.Unlock()
	return f.abandonOn(c, f.wait(f.group.Cancellable(ctx), latest))
}

// awaitAll waits for every request.
func (f *File) awaitAll(ctx context.Context, c call) error {
	f.mutex.Lock()
	requests := slices.Clone(f.pending.requests)
	f.mutex.Unlock()
	for _, r := range requests {
		if err := f.wait(f.group.Cancellable(ctx), r); err != nil {
			return f.abandonOn(c, err)
		}
	}
	return nil
}

// awaitOrdered waits for a split ordered access, which moves the shared pointer.
func (f *File) awaitOrdered(ctx context.Context) error {
	f.mutex.Lock()
	r := f.pending.split
	f.mutex.Unlock()
	if r == nil || !r.op.call.is(sharedPointer) {
		return nil
	}
	return f.wait(ctx, r)
}

// abandonOn tells the other ranks that this one gave up before it reached a collective.
func (f *File) abandonOn(c call, err error) error {
	if err != nil {
		f.group.Revoke(err)
	}
	return f.lost(c, err)
}

// unagreedFailure returns the first collective that failed without the other ranks, or nil.
func (f *File) unagreedFailure() *Request {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, r := range f.pending.requests {
		if r.finished() && r.err != nil && r.unagreed {
			return r
		}
	}
	return nil
}

// voteOwing is a vote in which a rank with no other objection reports a collective that failed
// without the others. If the verdict is another error, that failure stays for Sync or Close.
func (f *File) voteOwing(ctx context.Context, b *ballot, objection error, says func() string) error {
	owed := f.unagreedFailure()
	if owed == nil {
		return f.vote(ctx, b, objection, says)
	}
	err := f.vote(ctx, b, cmp.Or(objection, owed.err), says)
	if errors.Is(err, owed.err) {
		owed.seen.Store(true)
	}
	f.forget(func(r *Request) bool {
		r.unagreed = false
		return r.finished() && r.seen.Load()
	})
	return err
}

// takeUnseen returns a failure that the user would otherwise never hear of, and forgets all failures.
func (f *File) takeUnseen() (err error) {
	f.forget(func(r *Request) bool {
		finished := r.finished()
		if finished && (r.unagreed || !r.seen.Load()) {
			err = cmp.Or(err, r.err)
		}
		return finished
	})
	return err
}
