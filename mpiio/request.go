package mpiio

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gompio/gompio/internal/access"
)

// handOffTime is about what it costs to pass a request to another thread and hear back.
const handOffTime = 30 * time.Microsecond

// A Request is a nonblocking access under way. Its buffer belongs to it until it is done.
// The context that started it governs it to its end.
//
// A small independent access to a local file is done when its call returns. Others run in the
// background, or in Wait if that comes first. Collectives that are queued together share their
// agreements and their exchange.
type Request struct {
	file *File
	ctx  context.Context
	op   operation
	// length is that of the transfer, for a profile, which may not look at op while it runs.
	length int64

	// These belong to the queue, and are guarded by its mutex.
	queue   *queue
	next    *Request
	started bool
	done    chan struct{}

	status   Status
	finished atomic.Bool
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
	if err := r.await(ctx); err != nil {
		return Status{}, describe(r.op.call, r.file.name, r.file.rank, classified{ErrOther, err})
	}
	r.seen.Store(true)
	return r.status, r.op.err
}

func (r *Request) await(ctx context.Context) error {
	if r.Finished() {
		return nil
	}
	if r.file.profile != nil {
		defer r.file.profileWait(r)()
	}
	return r.queue.wait(ctx, r)
}

// Test returns the result if the access is done. It never waits.
func (r *Request) Test() (status Status, done bool, err error) {
	if r == nil {
		return Status{}, true, errNoRequest
	}
	if !r.Poll() {
		return Status{}, false, nil
	}
	r.seen.Store(true)
	return r.status, true, r.op.err
}

// Poll is Test without the result, for bindings that complete several requests or none.
// Sync or Close reports a failure that neither Wait nor Test has returned.
func (r *Request) Poll() (done bool) {
	if !r.Finished() {
		r.queue.handOff()
		r.file.private.group.Poll()
	}
	return r.Finished()
}

// Finished reports whether the access is done. Unlike Poll, it does nothing to bring that about.
func (r *Request) Finished() bool { return r.finished.Load() }

var alreadyDone = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

// Done returns a channel that is closed when the access is done. On a C MPI below
// MPI_THREAD_MULTIPLE an access across nodes advances only during Wait, Test or an MPI call.
func (r *Request) Done() <-chan struct{} {
	if r.queue == nil {
		return alreadyDone
	}
	r.queue.mutex.Lock()
	defer r.queue.mutex.Unlock()
	if r.Finished() {
		return alreadyDone
	}
	if r.queue.makeDue(); r.done == nil {
		r.done = make(chan struct{})
	}
	return r.done
}

// complete publishes the result of a request that has run.
func (r *Request) complete() {
	f := r.file
	r.status, r.op.err = f.finish(&r.op)
	if f.profile != nil {
		f.profileAccess(nil, &r.op)
	}
	r.op.memory, r.op.transfer.Buffer = memory{}, nil // The file may keep the request for long.
	if r.op.err != nil {
		f.keepFailure(r)
	}
	if r.finished.Store(true); r.done != nil {
		close(r.done)
	}
}

// start is every nonblocking read and write.
func (f *File) start(ctx context.Context, c call, offset int64, b Buffer) (*Request, error) {
	if f.closed.Load() {
		return nil, f.local(c, nil)
	}
	r := &Request{file: f, ctx: ctx}
	if r.op.call = c; f.profile != nil {
		defer f.profileWait(r)()
	}
	invalid := f.checkBackground(c)
	if invalid == nil {
		invalid = f.begin(ctx, &r.op, c, offset, b)
	}
	r.length = r.op.transfer.Length
	switch invalid = f.local(c, invalid); {
	case c.is(collective):
		f.postCollective(r, invalid)
	case invalid != nil:
	case f.cheap(&r.op):
		r.op.moved, r.op.err = f.runAlone(ctx, &r.op)
		if r.complete(); r.op.err != nil {
			f.finishOnReturn()
		}
	default:
		f.finishOnReturn()
		f.independents.post(r)
	}
	if invalid != nil {
		return nil, invalid
	}
	return r, nil
}

// postCollective queues even an invalid call, which runs only to tell the other ranks.
func (f *File) postCollective(r *Request, invalid error) {
	r.op.err, r.unagreed = invalid, !f.private.group.Concurrent()
	r.seen.Store(invalid != nil)
	f.finishOnReturn()
	f.collectives.post(r)
}

// cheap reports whether an independent operation costs less than a hand-off, and can wait for nobody.
func (f *File) cheap(op *operation) bool {
	t := &op.transfer
	if t.Length == 0 || !f.costs.Mappable || op.atomic || op.convert != nil || t.Write && f.bytes.WritesLock() {
		return t.Length == 0
	}
	s := f.bytes.Summary(t, 0, t.Length)
	plan := f.planAlone(t.Write, s)
	// Mapping new pages has a large fixed cost, which queued requests share.
	return plan.Time() < handOffTime && (plan.Method != access.Mapped || !s.Fresh)
}

// checkBackground refuses a forced algorithm that the transport cannot run in the background.
func (f *File) checkBackground(c call) error {
	if !c.is(collective) || f.private.group.Concurrent() {
		return nil
	}
	if choice, binding := f.state().hints.Collective(c.is(writes)); binding && choice == access.Enable {
		return ErrUnsupportedOperation.errorf(
			"gompio_algorithm is two_phase, but over provider %s a nonblocking collective is independent", f.private.group.Provider())
	}
	return nil
}

// finishOnReturn has comm.Run finish the file's requests, should the rank's function return before them.
func (f *File) finishOnReturn() {
	f.registered.Do(func() { f.unregister = f.private.group.OnReturn(f.WaitAll) })
}

// WaitAll waits for this rank's requests on the file, and returns the first failure that no Wait or
// Test has returned. It is not collective, and has no counterpart in MPI.
func (f *File) WaitAll(ctx context.Context) error {
	if f.profile != nil {
		defer f.profileCall(callWaitAll)()
	}
	if err := cmp.Or(f.independents.wait(ctx, nil), f.collectives.wait(ctx, nil)); err != nil {
		return describe(callWaitAll, f.name, f.rank, classified{ErrOther, err})
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	var err error
	for _, r := range f.failures {
		if !r.seen.Swap(true) {
			err = cmp.Or(err, r.op.err)
		}
	}
	return err
}

// drain lets a blocking collective follow the requests of a queue. A rank that gives up tells the others.
func (f *File) drain(ctx context.Context, c call, q *queue) error {
	if q.outstanding.Load() == 0 {
		return nil
	}
	err := q.wait(f.private.group.Cancellable(ctx), nil)
	if err != nil {
		f.private.group.Revoke(err)
	}
	return f.lost(c, err)
}

func (f *File) drainAll(ctx context.Context, c call) error {
	if err := f.drain(ctx, c, &f.collectives); err != nil {
		return err
	}
	return f.drain(ctx, c, &f.independents)
}

// keepFailure remembers a failed request until somebody has heard of it.
func (f *File) keepFailure(r *Request) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(f.failures) == cap(f.failures) {
		f.failures = slices.DeleteFunc(f.failures, func(r *Request) bool { return r.seen.Load() && !r.unagreed })
		f.failures = slices.Grow(f.failures, len(f.failures))
	}
	f.failures = append(f.failures, r)
}

// takeFailure returns a failure that the user would otherwise never hear of, and forgets all failures.
func (f *File) takeFailure() (err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, r := range f.failures {
		if r.unagreed || !r.seen.Load() {
			err = cmp.Or(err, r.op.err)
		}
	}
	f.failures = nil
	return err
}

// agreeReportingFailures is agree for a transport on which nonblocking collectives run alone: a rank with no other
// error reports the first of them that failed. If another error wins, that one stays for Sync or Close.
func (f *File) agreeReportingFailures(ctx context.Context, h *header, invalid error, argument func() string) error {
	var failed *Request
	f.mutex.Lock()
	for _, r := range slices.Backward(f.failures) {
		if r.unagreed {
			failed, r.unagreed = r, false
		}
	}
	f.mutex.Unlock()
	if failed == nil {
		return f.agree(ctx, h, invalid, argument)
	}
	err := f.agree(ctx, h, cmp.Or(invalid, failed.op.err), argument)
	if errors.Is(err, failed.op.err) {
		failed.seen.Store(true)
	}
	return err
}
