package group

import (
	"context"
	"sync"
	"time"

	"github.com/gompio/gompio/internal/comm/backend"
)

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

// finishBackground waits for the work that a body left running, which still needs the groups and
// their shared memory. Only the work's own context can end it.
func (m *member) finishBackground() error {
	g := m.oldest()
	if g == nil {
		return nil
	}
	return g.WaitAll(&m.background)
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
	pacer, never := g.member.policy.Start(backend.Foreground), new(Gate)
	for start := time.Now(); !isClosed(done) && ctx.Err() == nil; {
		g.Poll()
		if !pacer.Pause() {
			g.member.policy.Sleep(never, 1, g.nap(time.Since(start)), done, nil)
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
