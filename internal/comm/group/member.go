package group

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/backend"
)

// member is one rank's place in a job, which all its groups share.
type member struct {
	world     *backend.World
	policy    await.Policy
	stallTime time.Duration
	lastID    atomic.Uint32
	// failed is set when the body has returned an error. It may have left background work behind,
	// so regions then stay mapped.
	failed     atomic.Bool
	background sync.WaitGroup

	mu        sync.Mutex
	groups    []*Group // the live ones, oldest first
	finishers list.List
	served    bool // the rank leaves when its body returns, not when its last group is freed
}

// Body is a rank's work.
type Body func(ctx context.Context, g *Group) error

// New returns the group of all the world's ranks. It is collective. The rank leaves the world when
// this group and all derived from it have been freed.
func New(ctx context.Context, world *backend.World) (*Group, error) {
	m := &member{world: world}
	return m.join(ctx)
}

func (m *member) join(ctx context.Context) (g *Group, err error) {
	w := m.world
	ranks := len(w.Topology.NodeRanks(w.Rank))
	if w.InProcess {
		ranks = w.Topology.Size()
	}
	m.policy = await.NewPolicy(ranks, w.InProcess)
	if m.stallTime, err = backend.StallTime(); err != nil {
		return nil, err
	}
	return m.newGroup(ctx, w.Backend, w.Rank, w.Topology, backend.Foreground, m.served)
}

// proposeID returns a number that no rank of the world proposes again.
func (m *member) proposeID() int64 { return int64(m.world.Rank)<<32 | int64(m.lastID.Add(1)) }

func (m *member) add(g *Group) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.groups = append(m.groups, g)
}

func (m *member) remove(c *communicator) error {
	m.mu.Lock()
	m.groups = slices.DeleteFunc(m.groups, func(other *Group) bool { return other.communicator == c })
	last := len(m.groups) == 0 && !m.served
	m.mu.Unlock()
	if last {
		return m.leave(nil)
	}
	return nil
}

func (m *member) oldest() *Group {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.groups) == 0 {
		return nil
	}
	return m.groups[0]
}

// leave frees the groups that are left and ends the rank's part in the job.
func (m *member) leave(cause error) error {
	m.failed.Store(cause != nil)
	if cause != nil && m.world.Abandon != nil {
		m.world.Abandon()
	}
	var errs []error
	for g := m.oldest(); g != nil; g = m.oldest() {
		errs = append(errs, g.Free())
	}
	if m.world.Leave != nil {
		errs = append(errs, m.world.Leave(cause))
	}
	return errors.Join(errs...)
}

func (m *member) work(ctx context.Context, body Body) error {
	g, err := m.join(ctx)
	if err != nil {
		return err
	}
	return m.finish(ctx, g, body(ctx, g))
}

// recovering turns a body's panic into its error.
func recovering(body Body) Body {
	return func(ctx context.Context, g *Group) (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("panic: %v\n\n%s", value, debug.Stack())
			}
		}()
		return body(ctx, g)
	}
}

// Serve runs a process's rank and then leaves the world.
func Serve(ctx context.Context, world *backend.World, body Body) error {
	m := &member{world: world, served: true}
	err := m.work(ctx, body)
	return also(err, m.leave(err))
}

// also joins two errors, but keeps a lone one as it is.
func also(err, other error) error {
	switch {
	case other == nil:
		return err
	case err == nil:
		return other
	}
	return errors.Join(err, other)
}

// Spawn runs each rank on a goroutine of its own and waits for all. It returns the error of the
// first rank that failed by itself, rather than because another did.
func Spawn(ctx context.Context, ranks int, join func(rank int) (*backend.World, error), body Body) error {
	if ranks < 1 {
		return fmt.Errorf("cannot start %d ranks: at least 1 is needed", ranks)
	}
	var (
		running  sync.WaitGroup
		outcomes outcomes
	)
	for rank := range ranks {
		running.Go(func() {
			world, err := join(rank)
			if err != nil {
				outcomes.record(rank, err)
				return
			}
			m := &member{world: world, served: true}
			err = errors.New("its goroutine exited without returning")
			defer func() {
				outcomes.record(rank, err)
				outcomes.record(rank, m.leave(err))
			}()
			err = m.work(ctx, recovering(body))
		})
	}
	running.Wait()
	if outcomes.own != nil {
		return outcomes.own
	}
	return outcomes.blaming
}

// outcomes keeps the first error that is a rank's own, and the first that names another rank.
type outcomes struct {
	mu           sync.Mutex
	own, blaming error
}

func (o *outcomes) record(rank int, err error) {
	if err == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	first := &o.own
	if named, ok := errors.AsType[*RankError](err); !ok {
		err = &RankError{Rank: rank, Err: err}
	} else if named.Rank != rank {
		first = &o.blaming
	}
	if *first == nil {
		*first = err
	}
}
