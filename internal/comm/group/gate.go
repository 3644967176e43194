package group

import (
	"context"
	"time"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/backend"
)

// Advance adds to a gate, wakes those that wait on it and returns the new value. Any goroutine may call it.
func (g *Group) Advance(gate *Gate, delta uint32) uint32 { return g.member.policy.Advance(gate, delta) }

// Await waits until int32(value-target) >= 0. It fails when g does, and when a rank of the node is
// gone, since any of them may be the one that it waits for. Any goroutine may call it.
func (g *Group) Await(ctx context.Context, gate *Gate, target uint32) error {
	if err := g.begin(ctx, "await"); err != nil {
		return err
	}
	return g.await(ctx, gate, target)
}

func (g *Group) await(ctx context.Context, gate *Gate, target uint32) error {
	pacer := g.member.policy.Start(g.mode)
	for !gate.Reached(target) {
		if !pacer.Pause() {
			return g.sleepUntil(ctx, gate, target)
		}
		if g.progresser != nil && !pacer.Spinning() {
			g.progresser.Progress(g.mode == backend.Background)
		}
	}
	return nil
}

func (g *Group) sleepUntil(ctx context.Context, gate *Gate, target uint32) error {
	var cancelled <-chan struct{}
	if g.heedsContext {
		cancelled = ctx.Done()
	}
	var graceEnds time.Time
	for backoff := (await.Backoff{Longest: time.Millisecond}); ; {
		err := g.check(ctx)
		gone := g.revoker.Departed()
		switch {
		case gate.Reached(target):
			return nil
		case err != nil:
			return err
		case gone == nil:
		case graceEnds.IsZero():
			graceEnds = time.Now().Add(backend.Grace)
		case time.Now().After(graceEnds):
			return g.fail(gone)
		}
		g.member.policy.Sleep(gate, target, g.sleepTime(&backoff), cancelled, g.revoker.Done())
		if g.progresser != nil {
			g.progresser.Progress(g.mode == backend.Background)
		}
	}
}

// sleepTime is how long to sleep before looking again for what does not wake a sleeper.
func (g *Group) sleepTime(backoff *await.Backoff) time.Duration {
	switch {
	case g.progresser != nil:
		return backoff.Next()
	case g.member.world.InProcess:
		return backend.Grace
	}
	return backend.Grace / 3
}
