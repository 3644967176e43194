package fcoll

import (
	"context"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/group"
)

// A service is one round of I/O for this rank as an aggregator.
type service struct {
	number uint64
	round  int64
}

// serve does an aggregator's I/O for a round, once the node's ranks have all offered it.
func (c *call) serve(ctx context.Context, g *group.Group, s service) error {
	e := c.engine
	if e.mine < 0 {
		return nil
	}
	gates, turn := e.node.gates(s.number)
	// An aggregator without a domain only keeps the count, and need not wait to do so.
	if c.aggregates() {
		if err := c.await(ctx, g, &gates.offered, turn*e.node.ranks); err != nil {
			return err
		}
		start, _ := c.domains.Bounds(e.mine, s.round)
		c.access(ctx, c.slot(e.mine, s), start)
	}
	e.group.Advance(&gates.served, 1)
	return nil
}

// A server serves rounds beside the exchange, so that one request follows another at once.
type server struct {
	rounds chan service
	done   chan error
}

func (c *call) startServer(ctx context.Context) *server {
	s := &server{make(chan service, depth), make(chan error, 1)}
	go func() {
		if !c.engine.cached {
			defer await.WakePromptly()()
		}
		var err error
		for round := range s.rounds {
			if err == nil {
				err = c.serve(ctx, c.group.Background(), round)
			}
		}
		s.done <- err
	}()
	return s
}

// stop waits for the rounds that were submitted.
func (s *server) stop() error {
	close(s.rounds)
	return <-s.done
}

// access moves one window to or from the file, and empties its slot. After an error it skips
// the I/O: its later windows lie past the failure, where no byte counts any more.
func (c *call) access(ctx context.Context, s *slot, start int64) {
	lo, hi := s.lo, s.hi
	if hi == 0 {
		return
	}
	s.hi = 0
	if !c.transfer.Write {
		var got int64
		if c.stored.Err == nil {
			got, c.stored.Err = c.file.ReadWindow(s.data[lo:hi], start+lo)
		}
		s.held = lo + got
		return
	}
	if c.stored.Err == nil {
		covered := access.Coverage{Bits: s.covered, Grain: c.grain, Lo: lo, Hi: hi}
		if reached, err := c.file.WriteWindow(ctx, s.data, start, covered); err != nil {
			c.stored = Result{reached, err}
		}
	}
	first, end := access.WordRange(lo, hi, c.grain)
	clear(s.covered[first:end])
}

func (c *call) await(ctx context.Context, g *group.Group, gate *group.Gate, target uint32) error {
	if gate.Reached(target) {
		return nil
	}
	defer c.counters.Waiting.AddSince(access.Now())
	return g.Await(ctx, gate, target)
}
