package group

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/backend"
)

// unheardFailureTime is how long a rank that failed works on where the others cannot learn of it.
const unheardFailureTime = time.Minute

// Go runs work in a goroutine. The application's thread calls it, so that a transport which only
// that thread may use can arrange to serve the work's calls from within the application's own.
func (g *Group) Go(work func()) {
	worker, ok := g.backend.(backend.Worker)
	if !ok {
		g.member.background.Go(work)
		return
	}
	worker.BeginWork()
	g.member.background.Go(func() {
		defer worker.EndWork()
		work()
	})
}

// OnReturn has finish called on the rank's goroutine when its body returns, before any group
// is freed. The oldest goes first, and its error becomes the rank's. It should wait with [Group.Wait]:
// ctx ends only if the body failed and the other ranks cannot be told. Any goroutine may call
// OnReturn, and cancel, which withdraws finish. Where there is no body, finish is never called.
func (g *Group) OnReturn(finish func(ctx context.Context) error) (cancel func()) {
	m := g.member
	m.mu.Lock()
	defer m.mu.Unlock()
	element := m.finishers.PushBack(finish)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.finishers.Remove(element)
	}
}

// BodyFailed reports, from the functions of OnReturn on, whether the rank's body returned an error.
func (g *Group) BodyFailed() bool { return g.member.failed.Load() }

func (m *member) nextFinisher() func(context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.finishers.Len() == 0 {
		return nil
	}
	return m.finishers.Remove(m.finishers.Front()).(func(context.Context) error)
}

// finish completes the work that a body left behind, which still needs the groups and their memory.
func (m *member) finish(ctx context.Context, world *Group, failure error) error {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	m.failed.Store(failure != nil)
	// The work may need a rank that is waiting for this one's failed body.
	if failure != nil && world.heedsContext {
		defer time.AfterFunc(backend.Grace, func() { world.Revoke(&RankError{Rank: world.rank, Err: failure}) }).Stop()
	} else if failure != nil {
		defer time.AfterFunc(unheardFailureTime, func() { cancel(errors.New("gave up on the work of a rank that failed")) }).Stop()
	}
	var errs error
	for finish := m.nextFinisher(); finish != nil; finish = m.nextFinisher() {
		errs = also(errs, finish(ctx))
	}
	if g := m.oldest(); g != nil && failure == nil {
		errs = also(errs, g.WaitAll(&m.background))
	}
	if _, namesRank := errors.AsType[*RankError](errs); namesRank && failure != nil {
		errs = errors.New(errs.Error()) // The body's failure came first, so it decides who is to blame.
	}
	return also(failure, errs)
}

// Poll lets background work use a transport that only the application's thread may call.
func (g *Group) Poll() {
	if g.progresser != nil {
		g.progresser.Progress(false)
	}
}

// Wait polls until done is closed or ctx ends. The background work goes on in either case.
func (g *Group) Wait(ctx context.Context, done <-chan struct{}) error {
	if g.progresser != nil {
		g.pollUntil(ctx, done)
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
	if isClosed(done) {
		return nil
	}
	return context.Cause(ctx)
}

// WaitAll polls until all of the work is done.
func (g *Group) WaitAll(work *sync.WaitGroup) error {
	done := make(chan struct{})
	go func() {
		work.Wait()
		close(done)
	}()
	return g.Wait(context.Background(), done)
}

func (g *Group) pollUntil(ctx context.Context, done <-chan struct{}) {
	pacer, never := g.member.policy.Start(backend.Yielding), new(Gate)
	for backoff := (await.Backoff{Longest: time.Millisecond}); !isClosed(done) && ctx.Err() == nil; {
		g.Poll()
		if !pacer.Pause() {
			g.member.policy.Sleep(never, 1, backoff.Next(), done, nil)
		}
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
