package fcoll

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
)

// never is a round or an offset that does not come.
const never = math.MaxInt64

// sparseRatio is how many rounds an access may take for each that its bytes could fill,
// before the ranks spend a reduction per round on skipping the empty ones.
const sparseRatio = 8

// loop is the state of one collective transfer.
type loop struct {
	*Engine
	group    *group.Group
	file     File
	counters *access.Counters
	transfer access.Transfer

	domains    Domains
	grain      int
	first, end int64 // rounds
	sparse     bool
	depth      int // rounds in the pipeline
	// active is how many of the node's aggregators have a domain.
	active int

	next   []int64 // by aggregator: the round of this rank's next bytes
	steps  []step
	pieces []piece
	marks  bitmap
	remote remote
	server server
	readTo int64 // where this rank's data ends
}

// A step is one round on its way through the pipeline.
type step struct {
	round           int64
	window          int // which of each aggregator's
	offered, served barrier
	// outgoing go to aggregators on other nodes, and incoming come to this one. Both are in the
	// order of their passes, and then of their peers.
	outgoing, incoming []message
}

// plan settles what follows from the summary alone, and so is the same on all ranks.
func (l *loop) plan(all *access.Summary) capacity {
	l.domains = l.geometry.Split(all.Lo, all.Hi, len(l.aggregators), l.transfer.Write)
	l.grain = min(all.Grain, l.domains.grain())
	l.first, l.end = l.domains.rounds()
	size, rounds := l.domains.windowSize(), l.end-l.first
	l.sparse = (rounds-2)/sparseRatio > all.Bytes/size/int64(l.domains.Count())
	l.depth = 2 + int(min(int64(l.geometry.queueDepth), max(windowBudget/size-2, 1)))
	l.remote.relays = l.relaysNeeded()
	return capacity{size, l.domains.Count(), int(min(int64(l.depth), rounds)), l.remote.relays}
}

func (l *loop) run(ctx context.Context) (Result, error) {
	l.active, _ = slices.BinarySearch(l.node.local, l.domains.Count())
	l.readTo, l.next = never, l.next[:0]
	for aggregator := range l.domains.Count() {
		l.next = append(l.next, l.seek(aggregator, l.first))
	}
	for len(l.steps) < l.depth {
		l.steps = append(l.steps, step{window: len(l.steps)})
	}
	l.startRemote()
	l.startServer(ctx)
	err := l.pipeline(ctx)
	if err != nil {
		l.group.Revoke(err) // This also ends the server's waits.
	}
	if err = cmp.Or(err, l.stopServer()); err != nil {
		return Result{}, err
	}
	if l.transfer.Write {
		return l.server.result, nil
	}
	return Result{Reached: l.readTo, Err: l.server.result.Err}, nil
}

// forget drops every reference to the caller's buffer and file.
func (l *loop) forget() {
	l.transfer, l.file, l.counters = access.Transfer{}, nil, nil
	clear(l.pieces[:cap(l.pieces)])
}

// aggregates reports whether this rank has a file domain.
func (l *loop) aggregates() bool { return l.mine >= 0 && l.mine < l.domains.Count() }

// pipeline offers one round, serves the one before, and takes the oldest when it runs out of
// windows. Reads and writes differ only in the stage at which their data moves.
func (l *loop) pipeline(ctx context.Context) (err error) {
	var offered, served, taken int
	for round := l.first; err == nil && (round < l.end || taken < offered); {
		ripe, draining := offered, round >= l.end
		if !draining {
			if err = l.offer(ctx, &l.steps[offered%l.depth], round); err == nil {
				round, err = l.roundAfter(ctx, round)
			}
			offered++
		}
		if err == nil && served < ripe {
			err = l.serveUnlessQueued(ctx, &l.steps[served%l.depth])
			served++
		}
		if err == nil && (draining || offered-taken == l.depth) {
			// The closing agreement stands in for the last barriers of a write.
			if !l.transfer.Write || round < l.end {
				err = l.take(ctx, &l.steps[taken%l.depth])
			}
			taken++
		}
	}
	return err
}

func (l *loop) roundAfter(ctx context.Context, round int64) (int64, error) {
	if !l.sparse {
		return round + 1, nil
	}
	soonest := []int64{-slices.Min(l.next)}
	err := l.group.Allreduce(ctx, soonest, 0)
	return -soonest[0], err
}

// seek returns the first round, from the given one on, in which this rank has bytes for an aggregator.
func (l *loop) seek(aggregator int, round int64) int64 {
	t, d := &l.transfer, &l.domains
	for index := round * d.perWindow; ; {
		lo, hi := d.Segment(aggregator, index)
		done := t.Before(lo)
		if done == t.Length {
			return never
		}
		offset := t.File.Offset(t.FilePos + done)
		if offset < hi {
			return index / d.perWindow
		}
		index = d.segmentAt(aggregator, offset)
	}
}

// piecesOf returns this rank's pieces of an aggregator's window, which last until it is next called.
func (l *loop) piecesOf(aggregator int, round int64) []piece {
	t, d := &l.transfer, &l.domains
	l.pieces = l.pieces[:0]
	for i := range d.perWindow {
		lo, hi := d.Segment(aggregator, round*d.perWindow+i)
		if done, end := t.Before(lo), t.Before(hi); done < end {
			p := *t
			p.File = access.Rebase(t.File, lo-i*d.pitch())
			p.FilePos, p.MemoryPos, p.Length = t.FilePos+done, t.MemoryPos+done, end-done
			l.pieces = append(l.pieces, p)
		}
	}
	return l.pieces
}

// advance is piecesOf for a round that is being offered.
func (l *loop) advance(aggregator int, round int64) []piece {
	if l.next[aggregator] != round {
		return nil
	}
	l.next[aggregator] = l.seek(aggregator, round+1)
	return l.piecesOf(aggregator, round)
}

// offer tells the aggregators which bytes of a round this rank has. A write hands them over.
func (l *loop) offer(ctx context.Context, s *step, round int64) error {
	defer l.counters.ExchangeTime.AddSince(access.Now())
	n := &l.node
	n.offered[s.window].target += uint32(len(n.ranks))
	n.served[s.window].target += uint32(l.active)
	s.round, s.offered, s.served = round, n.offered[s.window], n.served[s.window]
	var bridge int64
	if !l.transfer.Write {
		bridge = l.smallestHole()
	}
	for i := range l.active {
		// Starting at different windows keeps neighbours out of each other's cache lines.
		i = (i + l.group.Rank() + 1) % l.active
		pieces := l.advance(n.local[i], round)
		for j := range pieces {
			if err := l.put(ctx, &n.windows[i][s.window], &pieces[j], bridge); err != nil {
				return err
			}
		}
	}
	if err := l.offerRemote(ctx, s); err != nil {
		return err
	}
	l.group.Advance(s.offered.gate, 1)
	l.counters.Rounds.Add(1)
	if l.server.queue != nil {
		l.server.queue <- s
	}
	return nil
}

// take waits for a round's I/O. A read then collects its bytes.
func (l *loop) take(ctx context.Context, s *step) error {
	if err := l.wait(ctx, s.served); err != nil || l.transfer.Write {
		return err
	}
	defer l.counters.ExchangeTime.AddSince(access.Now())
	if err := l.takeRemote(ctx, s); err != nil {
		return err
	}
	for i := range l.active {
		i = (i + l.group.Rank()) % l.active
		l.getAll(&l.node.windows[i][s.window], l.node.local[i], s.round)
	}
	return nil
}

func (l *loop) getAll(w *window, aggregator int, round int64) {
	pieces := l.piecesOf(aggregator, round)
	for i := range pieces {
		l.get(w, &pieces[i])
	}
}

// ownWindow returns this aggregator's window for a step.
func (l *loop) ownWindow(s *step) *window {
	i, _ := slices.BinarySearch(l.node.local, l.mine)
	return &l.node.windows[i][s.window]
}

// wait passes a barrier, and counts the time as waiting.
func (l *loop) wait(ctx context.Context, b barrier) error {
	if b.gate.Reached(b.target) {
		return nil
	}
	defer l.counters.Waiting.AddSince(access.Now())
	return l.group.Await(ctx, b.gate, b.target)
}
