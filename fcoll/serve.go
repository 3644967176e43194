package fcoll

import (
	"context"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/group"
)

// serve does an aggregator's I/O for a round, once the node's ranks have all offered it.
func (c *call) serve(ctx context.Context, s *step) error {
	e := c.engine
	if e.mine < 0 {
		return nil
	}
	gates, turn := e.node.gates(s.number)
	// An aggregator without a domain only keeps the count, and need not wait to do so.
	if !c.aggregates() {
		e.group.Advance(&gates.served, 1)
		return nil
	}
	if err := c.await(ctx, &gates.offered, turn*e.node.ranks); err != nil {
		return err
	}
	slot := c.slot(e.mine, s)
	start, _ := c.domains.Bounds(e.mine, s.round)
	if !c.overlap {
		c.access(ctx, slot, start, gates)
		return nil
	}
	previous, done := c.serving, make(chan struct{})
	c.serving = done
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		c.access(ctx, slot, start, gates)
	}()
	return nil
}

// join waits for the I/O that serve left running.
func (c *call) join() {
	if c.serving != nil {
		defer c.counters.Waiting.AddSince(access.Now())
		<-c.serving
		c.serving = nil
	}
}

// access moves one window to or from the file, and empties its slot. After an error it skips
// the I/O: its later windows lie past the failure, where no byte counts any more.
func (c *call) access(ctx context.Context, s *slot, start int64, gates *stageGates) {
	defer c.engine.group.Advance(&gates.served, 1)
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

func (c *call) await(ctx context.Context, gate *group.Gate, target uint32) error {
	defer c.counters.Waiting.AddSince(access.Now())
	return c.engine.group.Await(ctx, gate, target)
}
