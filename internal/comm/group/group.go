// Package group is the communicator that the I/O engine uses: collectives, shared memory and the
// failure rules, over any backend. A Group takes one collective at a time.
package group

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/backend"
)

type (
	// Message is one buffer to send to a rank or to fill from it.
	Message = backend.Message
	// RankError says which rank died, left, was cancelled or failed.
	RankError = backend.RankError
	// Gate is a counter in a Region. It takes 8 bytes and its zero is valid.
	Gate = await.Gate
)

// errFreed is the error for a call on a group that has been freed.
var errFreed = errors.New("the communicator has been freed")

// Group is one rank's end of a communicator, and the mode of the calls made through it.
type Group struct {
	*communicator
	mode backend.Mode
}

// Background returns the same communicator, for calls that are made off the application's thread.
func (g *Group) Background() *Group { return &g.views[backend.Background] }

// Yielding returns the same communicator, for waits that soon give up the core because remote I/O
// needs it. Those of a Background group already do.
func (g *Group) Yielding() *Group { return &g.views[max(g.mode, backend.Yielding)] }

type communicator struct {
	views [backend.Background + 1]Group

	member   *member
	backend  backend.Backend
	rank     int
	topology *backend.Topology

	revoker      backend.Revoker
	heedsContext bool               // whether other ranks would hear of a cancellation
	progresser   backend.Progresser // may be nil
	tree         *tree              // nil while reductions go by messages alone
	collectives  int

	watchdog        watchdog
	messages, bytes atomic.Int64
	freed           atomic.Bool

	// Scratch space for the collective in progress.
	sends, receives []Message
	vector          vector
	prefixes        []int64

	mu          sync.Mutex
	attachments []*attachment
}

type attachment struct {
	key   any
	once  sync.Once
	value io.Closer
}

func (m *member) newGroup(ctx context.Context, b backend.Backend, rank int, topology *backend.Topology, mode backend.Mode, eager bool) (*Group, error) {
	c := &communicator{member: m, backend: b, rank: rank, topology: topology}
	for mode := range c.views {
		c.views[mode] = Group{c, backend.Mode(mode)}
	}
	g := &c.views[backend.Foreground]
	if g.revoker, g.heedsContext = b.(backend.Revoker); !g.heedsContext {
		g.revoker = &localRevoker{done: make(chan struct{})}
	}
	g.progresser, _ = b.(backend.Progresser)
	g.watchdog.start(g)
	m.add(g)
	// The tree waits until it pays, except among goroutines, where it costs no system call, and in a
	// backend's own memory, whose making may block the application's thread.
	if topology.NodeCount() < topology.Size() && (eager || m.world.InProcess || m.world.Segments == nil) {
		c.collectives = collectivesBeforeTree + 1
		err := c.views[mode].openTree(ctx)
		if err == nil { // Otherwise a quick rank could revoke the group while a slow one is still making it.
			err = c.views[mode].Barrier(ctx)
		}
		if err != nil {
			return nil, errors.Join(err, g.Free())
		}
	}
	return g, nil
}

// Rank returns the caller's rank.
func (g *Group) Rank() int { return g.rank }

// Size returns the number of ranks.
func (g *Group) Size() int { return g.topology.Size() }

// Provider returns the name of the provider.
func (g *Group) Provider() string { return g.member.world.Provider }

// Concurrent reports whether calls may come from a background goroutine.
func (g *Group) Concurrent() bool { return g.member.world.Concurrent }

// Funneled reports whether background calls are only queued for the application's thread.
func (g *Group) Funneled() bool { return g.member.world.Funneled }

// Nodes returns each rank's node, numbered by first appearance. The caller must not change it.
func (g *Group) Nodes() []int { return g.topology.Nodes() }

// Topology gives the same facts as Nodes, and the ranks of each node, without a search.
func (g *Group) Topology() *backend.Topology { return g.topology }

// Traffic returns what this rank has sent on g. A step in shared memory counts as a message.
func (g *Group) Traffic() (messages, bytes int64) { return g.messages.Load(), g.bytes.Load() }

func (g *Group) count(messages, bytes int) {
	g.messages.Add(int64(messages))
	g.bytes.Add(int64(bytes))
}

// Attach returns the value kept under key, creating it on first use. Free closes the values in
// the order of their creation.
func (g *Group) Attach(key any, create func() io.Closer) io.Closer {
	g.mu.Lock()
	i := slices.IndexFunc(g.attachments, func(a *attachment) bool { return a.key == key })
	if i < 0 {
		i, g.attachments = len(g.attachments), append(g.attachments, &attachment{key: key})
	}
	a := g.attachments[i]
	g.mu.Unlock()
	a.once.Do(func() { a.value = create() })
	return a.value
}

// Free closes the attachments and releases the group. A second call does nothing.
func (g *Group) Free() error {
	g.mu.Lock()
	attachments := g.attachments
	g.attachments = nil
	g.mu.Unlock()
	var errs []error
	for _, a := range attachments {
		if a.value != nil {
			errs = append(errs, a.value.Close())
		}
	}
	if !g.freed.Swap(true) {
		g.watchdog.stop()
		if g.tree != nil {
			errs = append(errs, g.tree.region.Close())
		}
		errs = append(errs, g.backend.Free(), g.member.remove(g.communicator))
	}
	return errors.Join(errs...)
}

func (g *Group) checkRank(rank int) error {
	if rank < 0 || rank >= g.Size() {
		return fmt.Errorf("there is no rank %d among %d", rank, g.Size())
	}
	return nil
}
