package fcoll

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"syscall"

	"github.com/gompio/gompio/fbtl"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
)

// never is a round or an offset that does not come.
const never = math.MaxInt64

// sparseRatio is how many rounds an access may take for each that its bytes could fill,
// before the ranks spend a reduction per round on skipping the empty ones.
const sparseRatio = 8

// A Result is one rank's part in the outcome of a collective transfer.
type Result struct {
	// Reached is the file offset below which this rank knows of no missing byte. For a write
	// the least of all ranks counts. For a read it is where this rank's data ends.
	Reached int64
	// Err is this rank's first I/O error. The loop runs to its end in spite of one.
	Err error
}

// call is the state of one collective transfer.
type call struct {
	group    *group.Group // in the mode of the caller
	engine   *Engine
	file     *fbtl.File
	counters *access.Counters
	transfer access.Transfer
	domains  Domains
	grain    int
	// readTo is where this rank's data ends. stored is this rank's work as an aggregator.
	readTo int64
	stored Result

	cursors []cursor // by aggregator
	steps   [depth]step
	marks   []uint64
	remote  remote
	server  *server // nil if the rank does its I/O between its other steps
}

// A cursor points at this rank's next bytes for one aggregator.
type cursor struct{ round, done, length int64 }

// A step is one round on its way through the pipeline.
type step struct {
	service
	local  []piece // this rank's, in windows of this node; peer is the aggregator's index
	sent   []piece // this rank's, for aggregators elsewhere
	hosted []piece // of ranks elsewhere, in this rank's window
}

// Run moves t through the aggregators. Every rank calls it with the same summary.
// An error means that the group has failed.
func (e *Engine) Run(ctx context.Context, g *group.Group, file *fbtl.File, t *access.Transfer, all *access.Summary, counters *access.Counters) (Result, error) {
	domains := e.geometry.Split(all.Lo, all.Hi, len(e.aggregators))
	if err := e.provide(ctx, g, min(e.Window(), all.Hi-domains.base)); err != nil {
		if e.group.Err() != nil {
			return Result{}, err
		}
		return Result{all.Lo, fmt.Errorf("collective windows: %w: %w", syscall.ENOMEM, err)}, nil
	}
	e.node.layOut(e.aggregators)
	if !e.cached {
		g = g.Yielding()
	}
	c := &e.call
	c.engine, c.group, c.file, c.counters, c.transfer = e, g, file, counters, *t
	c.readTo, c.stored = never, Result{Reached: never}
	c.domains = domains
	c.grain = min(all.Grain, c.domains.Grain())
	first, end := c.domains.Rounds()
	c.start(first)
	if end-first > 1 && c.aggregates() && (!e.cached || c.remote.any) {
		c.server = c.startServer(ctx)
	}

	sparse := (end-first-2)/sparseRatio > all.Bytes/(e.Window()*int64(c.domains.Count()))
	err := c.pipeline(ctx, first, end, sparse)
	if err != nil {
		e.group.Revoke(err) // This also ends the server's waits.
	}
	if c.server != nil {
		start := access.Now()
		err = cmp.Or(err, c.server.stop())
		counters.Waiting.AddSince(start)
	}
	c.forget()
	if err != nil {
		return Result{}, err
	}
	if t.Write {
		return c.stored, nil
	}
	return Result{Reached: c.readTo, Err: c.stored.Err}, nil
}

func (c *call) start(first int64) {
	c.cursors = c.cursors[:0]
	for aggregator := range c.domains.Count() {
		c.cursors = append(c.cursors, c.seek(aggregator, first))
	}
	c.remote.start(c.engine, first, c.aggregates())
}

// forget drops every reference to the caller's buffer and file.
func (c *call) forget() {
	c.transfer, c.file, c.counters, c.server = access.Transfer{}, nil, nil, nil
	for i := range c.steps {
		c.steps[i].reset()
	}
}

func (s *step) reset() {
	clear(s.local)
	clear(s.sent)
	clear(s.hosted)
	s.local, s.sent, s.hosted = s.local[:0], s.sent[:0], s.hosted[:0]
}

// aggregates reports whether this rank has a file domain in this call.
func (c *call) aggregates() bool {
	return c.engine.mine >= 0 && c.engine.mine < c.domains.Count()
}

// pipeline offers one round, serves the one before, and takes the one before that.
// Reads and writes differ only in the stage at which their data moves.
func (c *call) pipeline(ctx context.Context, round, end int64, sparse bool) (err error) {
	var offered, served *step
	for round < end || offered != nil || served != nil {
		var next *step
		if round < end {
			if next, err = c.offer(ctx, round); err != nil {
				return err
			}
			if c.server != nil {
				c.server.rounds <- next.service
			}
			if round, err = c.roundAfter(ctx, round, sparse); err != nil {
				return err
			}
		}
		if offered != nil && c.server == nil {
			if err := c.serve(ctx, c.group, offered.service); err != nil {
				return err
			}
		}
		// The closing agreement stands in for the last barriers of a write.
		if served != nil && (!c.transfer.Write || round < end) {
			if err := c.take(ctx, served); err != nil {
				return err
			}
		}
		offered, served = next, offered
	}
	return nil
}

func (c *call) roundAfter(ctx context.Context, round int64, sparse bool) (int64, error) {
	if !sparse {
		return round + 1, nil
	}
	soonest := []int64{-never}
	for _, cursor := range c.cursors {
		soonest[0] = max(soonest[0], -cursor.round)
	}
	err := c.group.Allreduce(ctx, soonest, 0)
	return -soonest[0], err
}

// seek finds this rank's first bytes for an aggregator, from the given round on.
func (c *call) seek(aggregator int, round int64) cursor {
	t := &c.transfer
	for {
		lo, hi := c.domains.Bounds(aggregator, round)
		done := t.Before(lo)
		if done == t.Length {
			return cursor{round: never}
		}
		offset := t.File.Offset(t.FilePos + done)
		if offset < hi {
			return cursor{round, done, t.Before(hi) - done}
		}
		round = c.domains.RoundAt(aggregator, offset)
	}
}

// offer tells the aggregators which bytes of a round this rank has. A write hands them over.
func (c *call) offer(ctx context.Context, round int64) (*step, error) {
	e, start := c.engine, access.Now()
	s := &c.steps[e.node.steps%depth]
	s.reset()
	s.number, s.round = e.node.steps, round
	e.node.steps++
	for aggregator, cursor := range c.cursors {
		if cursor.round != round {
			continue
		}
		p := c.pieceAt(aggregator, cursor)
		if rank := e.aggregators[aggregator]; e.node.has(rank) {
			s.local = append(s.local, piece{aggregator, p})
		} else {
			s.sent = append(s.sent, piece{rank, p})
		}
		c.cursors[aggregator] = c.seek(aggregator, round+1)
	}
	for i := range s.local {
		// Starting at different windows keeps neighbours out of each other's cache lines.
		p := &s.local[(i+e.node.self+1)%len(s.local)]
		if err := c.claim(ctx, c.slot(p.peer, s.service), &p.transfer); err != nil {
			return nil, err
		}
	}
	if c.remote.any {
		if err := c.offerRemote(ctx, s); err != nil {
			return nil, err
		}
	}
	gates, _ := e.node.gates(s.number)
	e.group.Advance(&gates.offered, 1)
	c.counters.Rounds.Add(1)
	c.counters.ExchangeTime.AddSince(start)
	return s, nil
}

func (c *call) pieceAt(aggregator int, at cursor) access.Transfer {
	lo, _ := c.domains.Bounds(aggregator, at.round)
	t := c.transfer
	t.File = access.Rebase(t.File, lo)
	t.FilePos, t.MemoryPos, t.Length = t.FilePos+at.done, t.MemoryPos+at.done, at.length
	return t
}

func (c *call) slot(aggregator int, s service) *slot {
	return &c.engine.node.slots[aggregator][s.number%depth]
}

// take waits for a round's I/O. A read then collects its bytes.
func (c *call) take(ctx context.Context, s *step) error {
	e := c.engine
	gates, turn := e.node.gates(s.number)
	// Ranks of a node with no aggregator never look at the gates, so they may run ahead.
	if err := c.await(ctx, c.group, &gates.served, turn*e.node.aggregators); err != nil || c.transfer.Write {
		return err
	}
	defer c.counters.ExchangeTime.AddSince(access.Now())
	for i := range s.local {
		p := &s.local[(i+e.node.self)%len(s.local)]
		slot := c.slot(p.peer, s.service)
		c.clip(&p.transfer, slot.held)
		p.transfer.CopyWindow(slot.data, 0, 0, p.transfer.Length)
	}
	if c.remote.any {
		return c.takeRemote(ctx, s)
	}
	return nil
}

// clip cuts one of this rank's pieces to the part of its window that the file holds.
func (c *call) clip(t *access.Transfer, held int64) {
	if n := t.Before(held); n < t.Length {
		c.readTo = min(c.readTo, c.transfer.File.Offset(t.FilePos+n))
		t.Length = n
	}
}
