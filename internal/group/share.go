package group

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/gompio/gompio/internal/backend"
)

// Region is memory that the ranks of one node share.
type Region struct {
	bytes []byte
	close func() error
}

// Bytes returns the memory, which is valid until Close.
func (r *Region) Bytes() []byte { return r.bytes }

// Close releases this rank's view. All the node's ranks call it at the same point.
func (r *Region) Close() error { return r.close() }

// Share gives each node one zeroed, page-aligned region. It is collective, and size is the same
// within a node. If any rank cannot have the memory, all get an error and g stays usable.
func (g *Group) Share(ctx context.Context, size int) (*Region, error) {
	if size < 0 {
		return nil, g.fail(fmt.Errorf("cannot share %d bytes", size))
	}
	if err := g.begin(ctx, "share"); err != nil {
		return nil, err
	}
	memory, err := g.share(ctx, max(size, 1))
	if err != nil {
		return nil, err
	}
	release := func() error {
		if g.member.failed.Load() {
			return nil
		}
		return memory.Close()
	}
	return &Region{bytes: memory.Bytes()[:size:size], close: sync.OnceValue(release)}, nil
}

func (g *Group) share(ctx context.Context, size int) (backend.Memory, error) {
	if g.topology.NodeCount() == g.Size() {
		return backend.HeapMemory(size), nil
	}
	if segments := g.member.world.Segments; segments != nil {
		return g.shareSegment(ctx, segments, size)
	}
	if sharer, ok := g.backend.(backend.Sharer); ok {
		memory, err := sharer.Share(ctx, size)
		return memory, g.fail(err)
	}
	return nil, fmt.Errorf("provider %s puts ranks on one node but cannot share memory", g.Provider())
}

// shareSegment has each node's first rank create a segment and the others open it.
func (g *Group) shareSegment(ctx context.Context, segments backend.Segments, size int) (backend.Memory, error) {
	var (
		memory  backend.Memory
		handle  backend.Handle
		refusal error
	)
	mates, place := g.topology.Mates(g.rank), g.topology.Place(g.rank)
	if place == 0 {
		var withdraw func()
		if memory, handle, withdraw, refusal = segments.Create(size); refusal == nil {
			defer withdraw()
		}
	}
	g.watchdog.enter()
	err := g.passDown(ctx, place, len(mates), bytesOf(handle[:]), func(place int) int { return mates[place] })
	g.watchdog.exit()
	if err == nil && place != 0 && handle != (backend.Handle{}) {
		memory, refusal = segments.Open(handle, size)
	}
	if err == nil {
		err = g.agreeOnRefusal(ctx, refusal)
	}
	if err != nil && memory != nil {
		return nil, also(err, memory.Close())
	}
	return memory, err
}

func (g *Group) agreeOnRefusal(ctx context.Context, refusal error) error {
	const errnoBits = 16
	var verdict [1]int64
	if refusal != nil {
		errno, _ := errors.AsType[syscall.Errno](refusal)
		verdict[0] = int64(g.rank+1)<<errnoBits | int64(errno)
	}
	if err := g.Allreduce(ctx, verdict[:], 0); err != nil || verdict[0] == 0 {
		return err
	}
	rank, errno := int(verdict[0]>>errnoBits)-1, syscall.Errno(verdict[0]&(1<<errnoBits-1))
	switch {
	case rank == g.rank:
		return fmt.Errorf("rank %d cannot share memory: %w", rank, refusal)
	case errno != 0:
		return fmt.Errorf("rank %d cannot share memory: %w", rank, errno)
	}
	return fmt.Errorf("rank %d cannot share memory", rank)
}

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
	pacer := g.member.policy.StartFor(ctx)
	for !gate.Reached(target) {
		if !pacer.Pause() {
			return g.sleepUntil(ctx, gate, target)
		}
		if g.progresser != nil && !pacer.Spinning() {
			g.progresser.Progress(backend.IsBackground(ctx))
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
	for start := time.Now(); ; {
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
		g.member.policy.Sleep(gate, target, g.nap(time.Since(start)), cancelled, g.revoker.Done())
		if g.progresser != nil {
			g.progresser.Progress(backend.IsBackground(ctx))
		}
	}
}

// nap is how long to sleep before looking again for what does not wake a sleeper.
func (g *Group) nap(waited time.Duration) time.Duration {
	switch {
	case g.progresser != nil:
		return min(max(waited/16, 20*time.Microsecond), time.Millisecond)
	case g.member.world.InProcess:
		return backend.Grace
	}
	return min(max(waited/2, 10*time.Millisecond), 200*time.Millisecond)
}

// Background marks calls that are made off the application's thread.
func Background(ctx context.Context) context.Context { return backend.Background(ctx) }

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

func (g *Group) pollUntil(ctx context.Context, done <-chan struct{}) {
	pacer, never := g.member.policy.Start(), new(Gate)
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
