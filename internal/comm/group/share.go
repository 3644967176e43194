package group

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"

	"github.com/gompio/gompio/internal/comm/backend"
)

// Region is memory that the ranks of one node share.
type Region struct {
	memory backend.Memory
	size   int
	close  func() error
}

// Bytes returns the memory, which is valid until Close.
func (r *Region) Bytes() []byte { return r.memory.Bytes()[:r.size:r.size] }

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
	return &Region{memory: memory, size: size, close: sync.OnceValue(release)}, nil
}

func (g *Group) share(ctx context.Context, size int) (backend.Memory, error) {
	if g.topology.NodeCount() == g.Size() {
		return backend.HeapMemory(size), nil
	}
	if segments := g.member.world.Segments; segments != nil {
		memory, err := g.shareSegment(ctx, segments.Create, size)
		if fileless, ok := segments.(backend.FilelessSegments); ok && g.Err() == nil && errors.Is(err, syscall.EMFILE) {
			return g.shareSegment(ctx, func(size int) (backend.Memory, backend.Handle, func(), error) {
				memory, handle, err := fileless.CreateWithoutFile(size)
				return memory, handle, func() {}, err
			}, size)
		}
		return memory, err
	}
	if sharer, ok := g.backend.(backend.Sharer); ok {
		memory, err := sharer.Share(ctx, g.mode, size)
		return memory, g.fail(err)
	}
	return nil, fmt.Errorf("provider %s puts ranks on one node but cannot share memory", g.Provider())
}

// shareSegment has each node's first rank create a segment and the others open it.
func (g *Group) shareSegment(ctx context.Context, create func(int) (backend.Memory, backend.Handle, func(), error), size int) (backend.Memory, error) {
	var (
		memory  backend.Memory
		handle  backend.Handle
		refusal error
	)
	node, place := g.topology.NodeRanks(g.rank), g.topology.Place(g.rank)
	if len(node) == 1 {
		memory = backend.HeapMemory(size)
	} else if place == 0 {
		var withdraw func()
		if memory, handle, withdraw, refusal = create(size); refusal == nil {
			defer withdraw()
		}
	}
	err := g.broadcastInNode(ctx, bytesOf(handle[:]))
	if err == nil && place != 0 && handle != (backend.Handle{}) {
		memory, refusal = g.member.world.Segments.Open(handle, size)
	}
	if err == nil {
		err = g.agreeOnRefusal(ctx, refusal)
	}
	if err != nil && memory != nil {
		return nil, also(err, memory.Close())
	}
	return memory, err
}

func (g *Group) broadcastInNode(ctx context.Context, buf []byte) error {
	if g.topology.NodeCount() == 1 {
		return g.Broadcast(ctx, 0, buf)
	}
	g.watchdog.enter()
	defer g.watchdog.exit()
	node := g.topology.NodeRanks(g.rank)
	return g.passDown(ctx, g.topology.Place(g.rank), len(node), buf, func(place int) int { return node[place] })
}

func (g *Group) agreeOnRefusal(ctx context.Context, refusal error) error {
	const errnoBits = 16
	var refused [1]int64
	if refusal != nil {
		errno, _ := errors.AsType[syscall.Errno](refusal)
		refused[0] = int64(g.rank+1)<<errnoBits | int64(errno)
	}
	if err := g.Allreduce(ctx, refused[:], 0); err != nil || refused[0] == 0 {
		return err
	}
	// The memory may be gone because its creator failed after the allreduce. That is then the cause.
	if err := g.Barrier(ctx); err != nil {
		return err
	}
	rank, errno := int(refused[0]>>errnoBits)-1, syscall.Errno(refused[0]&(1<<errnoBits-1))
	switch {
	case rank == g.rank:
		return fmt.Errorf("rank %d cannot share memory: %w", rank, refusal)
	case errno != 0:
		return fmt.Errorf("rank %d cannot share memory: %w", rank, errno)
	}
	return fmt.Errorf("rank %d cannot share memory", rank)
}
