// Package commtest runs goroutine ranks over transports that are hard to please, for tests.
package commtest

import (
	"context"
	"fmt"
	"sync"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/provider/local"
)

func spawn(ctx context.Context, ranks int, join func(rank int) (*backend.World, error), body func(context.Context, *comm.Comm) error) error {
	return group.Spawn(ctx, ranks, join, func(ctx context.Context, g *group.Group) error { return body(ctx, (*comm.Comm)(g)) })
}

// Faulty is comm.RunLocal with a say before each operation of the transport: an error from fail
// fails it. The operations are "send", "receive", "exchange", "allreduce", "scan", "broadcast",
// "allgather", "collective message", "share", "await", "new counter" and "add". Those that set the
// ranks up before body are not asked about. If nodes is nil, all ranks share a node.
func Faulty(ctx context.Context, ranks int, nodes func(int) int, fail func(rank int, op string) error, body func(context.Context, *comm.Comm) error) error {
	worlds := local.Worlds(max(ranks, 0), nodes)
	var ready sync.WaitGroup
	ready.Add(len(worlds))
	arrive := make([]func(), len(worlds))
	join := func(rank int) (*backend.World, error) {
		arrive[rank] = sync.OnceFunc(ready.Done)
		leave := worlds[rank].Leave
		worlds[rank].Leave = func(cause error) error {
			arrive[rank]()
			return leave(cause)
		}
		return worlds[rank], nil
	}
	return spawn(ctx, ranks, join, func(ctx context.Context, c *comm.Comm) error {
		rank := c.Rank()
		worlds[rank].Intercept = func(op string) error { return fail(rank, op) }
		arrive[rank]()
		ready.Wait() // Otherwise an early fault could keep a slow rank from ever reaching body.
		return body(ctx, c)
	})
}

// Jobs runs a provider that needs PMI on goroutines, with a store in memory. If nodes is nil, all
// ranks share a node.
func Jobs(ctx context.Context, ranks int, nodes func(int) int, join func(context.Context, *backend.Job) (*backend.World, error), body func(context.Context, *comm.Comm) error) error {
	if nodes == nil {
		nodes = func(int) int { return 0 }
	}
	topology := backend.NewTopology(max(ranks, 0), nodes)
	s := &store{ranks: ranks, values: map[string][]byte{}, released: make(chan struct{})}
	s.broken, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	return spawn(ctx, ranks, func(rank int) (*backend.World, error) {
		world, err := join(ctx, &backend.Job{Rank: rank, Topology: topology, Store: s})
		if err != nil {
			s.fail(&backend.RankError{Rank: rank, Err: err})
		}
		return world, err
	}, body)
}

type store struct {
	ranks  int
	broken context.Context
	fail   context.CancelCauseFunc

	mu       sync.Mutex
	values   map[string][]byte
	arrived  int
	released chan struct{}
}

func (s *store) Put(_ context.Context, key string, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, taken := s.values[key]; taken {
		return fmt.Errorf("key %q is put twice", key)
	}
	s.values[key] = append([]byte{}, value...)
	return nil
}

func (s *store) Get(_ context.Context, key string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, ok := s.values[key]
	if !ok {
		return nil, fmt.Errorf("key %q has not been put", key)
	}
	return append([]byte{}, value...), nil
}

func (s *store) Barrier(context.Context) error {
	s.mu.Lock()
	released := s.released
	if s.arrived++; s.arrived == s.ranks {
		close(released)
		s.arrived, s.released = 0, make(chan struct{})
	}
	s.mu.Unlock()
	select {
	case <-released:
		return nil
	case <-s.broken.Done():
		return context.Cause(s.broken)
	}
}
