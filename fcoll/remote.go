package fcoll

import (
	"cmp"
	"context"
	"slices"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
)

// A node has as many relays as its ranks' budgets pay for, within these bounds.
const (
	relayBudget          = 1 << 20
	minRelays, maxRelays = 2, 16
)

// remote is the part of the loop that talks to other nodes.
//
// A node has a few relays, however many aggregators there are, so a round goes over those in
// passes. Each node starts at another aggregator, so that all of them are busy in every pass.
type remote struct {
	relays int // aggregators in a pass
	passes int // 0 if all ranks share a node
	// due has, by aggregator, the round of the next message that this rank forwards to it.
	due []int64
	// sources are, on an aggregator, the ranks that forward to it, in the order of their messages.
	sources []source

	sends, receives []group.Message
	headers         []byte
}

type source struct {
	pass, rank int
	due        int64
}

// relaysNeeded returns how many aggregators a pass covers.
func (l *loop) relaysNeeded() int {
	nodes := l.group.Topology().NodeCount()
	if l.private || nodes == l.group.Size() {
		return l.domains.Count() // They cost no memory.
	}
	affordable := int64(l.group.Size()/nodes) * relayBudget / l.domains.windowSize()
	return min(l.domains.Count(), maxRelays, int(max(affordable, minRelays)))
}

// firstAggregator returns where the passes of rank's node start.
func (l *loop) firstAggregator(rank int) int {
	topology := l.node.topology
	return topology.Nodes()[rank] * l.domains.Count() / topology.NodeCount()
}

// forwarder returns the rank that sends a relay of a node. The last ranks are least likely to aggregate.
func forwarder(ranks []int, relay int) int { return ranks[len(ranks)-1-relay%len(ranks)] }

// startRemote expects a message from each node to each aggregator in the first round. Every
// message names the round of the next.
func (l *loop) startRemote() {
	r, topology, count := &l.remote, l.node.topology, l.domains.Count()
	r.passes, r.due, r.sources = 0, r.due[:0], r.sources[:0]
	if topology.NodeCount() == 1 {
		return
	}
	r.passes = (count + r.relays - 1) / r.relays
	for aggregator := range count {
		due := l.first
		if first, _ := l.domains.roundsOf(aggregator); first == never {
			due = never
		}
		r.due = append(r.due, due)
	}
	for node := 0; l.aggregates() && node < topology.NodeCount(); node++ {
		if rank := topology.Leader(node); !l.node.has(rank) {
			place := (l.mine - l.firstAggregator(rank) + count) % count
			r.sources = append(r.sources, source{place / r.relays, forwarder(topology.NodeRanks(rank), place%r.relays), r.due[l.mine]})
		}
	}
	slices.SortFunc(r.sources, func(a, b source) int { return cmp.Or(a.pass-b.pass, a.rank-b.rank) })
}

// inPass yields the aggregators of a pass that are on other nodes, each after its relay's index.
func (l *loop) inPass(pass int) func(yield func(relay, aggregator int) bool) {
	return func(yield func(relay, aggregator int) bool) {
		count, first := l.domains.Count(), pass*l.remote.relays
		start := l.firstAggregator(l.group.Rank()) + first
		for relay := range min(l.remote.relays, count-first) {
			if aggregator := (start + relay) % count; !l.node.has(l.aggregators[aggregator]) && !yield(relay, aggregator) {
				return
			}
		}
	}
}

// alone reports whether this rank has its node to itself, and so needs no relays.
func (l *loop) alone() bool { return len(l.node.ranks) == 1 }

func (l *loop) arrive(b *barrier) {
	b.target += uint32(len(l.node.ranks))
	l.group.Advance(b.gate, 1)
}

func (l *loop) await(ctx context.Context, b *barrier) error {
	return l.group.Await(ctx, b.gate, b.target)
}

// offerRemote merges the node's pieces for each aggregator elsewhere, and tells it of them.
func (l *loop) offerRemote(ctx context.Context, s *step) error {
	s.outgoing, s.incoming = s.outgoing[:0], s.incoming[:0]
	sources := l.remote.sources
	for pass := range l.remote.passes {
		if err := l.fillRelays(ctx, pass, s.round); err != nil {
			return err
		}
		// Past this barrier an aggregator also has its own window to itself.
		if err := l.await(ctx, &l.node.filled); err != nil {
			return err
		}
		sent, received := len(s.outgoing), len(s.incoming)
		l.forward(s, pass)
		for ; len(sources) > 0 && sources[0].pass == pass; sources = sources[1:] {
			if from := &sources[0]; from.due == s.round {
				addMessage(&s.incoming, message{pass: pass, peer: from.rank, window: l.ownWindow(s), due: &from.due})
			}
		}
		if err := l.announce(ctx, s.outgoing[sent:], s.incoming[received:]); err != nil {
			return err
		}
		if l.transfer.Write {
			if err := l.deliver(ctx, s.round, s.outgoing[sent:], s.incoming[received:]); err != nil {
				return err
			}
		}
		l.arrive(&l.node.drained)
	}
	return nil
}

func (l *loop) fillRelays(ctx context.Context, pass int, round int64) error {
	if err := l.await(ctx, &l.node.drained); err != nil {
		return err
	}
	for relay, aggregator := range l.inPass(pass) {
		if l.alone() {
			break
		}
		w, pieces := &l.node.relays[relay], l.advance(aggregator, round)
		for i := range pieces {
			if err := l.put(ctx, w, &pieces[i], 0); err != nil {
				return err
			}
		}
		for mine, theirs := never-l.next[aggregator], w.soonest.Load(); mine > theirs; theirs = w.soonest.Load() {
			w.soonest.CompareAndSwap(theirs, mine)
		}
	}
	l.arrive(&l.node.filled)
	return nil
}

// forward adds the messages that this rank owes in a pass.
func (l *loop) forward(s *step, pass int) {
	sent := len(s.outgoing)
	for relay, aggregator := range l.inPass(pass) {
		if forwarder(l.node.ranks, relay) != l.group.Rank() {
			continue
		}
		due := &l.remote.due[aggregator]
		m := message{pass: pass, peer: l.aggregators[aggregator], aggregator: aggregator, due: due}
		var next int64
		if !l.alone() {
			m.window = &l.node.relays[relay]
			next = never - m.window.soonest.Swap(0)
		}
		if *due != s.round {
			continue
		}
		if added := addMessage(&s.outgoing, m); l.alone() {
			l.selectPieces(&added.selection, l.advance(aggregator, s.round))
			*due = l.next[aggregator]
		} else {
			l.selectRelay(&added.selection, m.window)
			*due = next
		}
	}
	slices.SortFunc(s.outgoing[sent:], func(a, b message) int { return a.peer - b.peer })
}

// selectRelay selects the marked bytes of a relay, and empties it.
func (l *loop) selectRelay(s *selection, w *window) {
	if w.hi == 0 {
		return
	}
	s.lo, s.hi, s.grain = w.lo, w.hi, l.grain
	covered := access.Coverage{Bits: w.marks, Grain: l.grain, Lo: w.lo, Hi: w.hi}
	if bitmapPays(covered.Count(), s.hi-s.lo, l.grain) {
		s.appendBitmap(bitmap{w.marks, l.grain})
	} else {
		s.appendRuns(covered.Runs())
	}
	w.empty(l.grain)
}

// selectPieces selects the bytes of this rank's own pieces.
func (l *loop) selectPieces(s *selection, pieces []piece) {
	if len(pieces) == 0 {
		return
	}
	s.lo, _ = bounds(&pieces[0])
	_, s.hi = bounds(&pieces[len(pieces)-1])
	s.grain = l.grain
	var runs int64
	for _, p := range pieces {
		runs += p.File.Pieces(p.FilePos, p.Length)
	}
	if l.grain < len(unitMovers) && bitmapPays(runs, s.hi-s.lo, l.grain) {
		marks := l.blankMarks(s.lo, s.hi)
		for _, p := range pieces {
			p.File.Mark(marks.words, l.grain, p.FilePos, p.Length)
		}
		s.appendBitmap(marks)
		return
	}
	s.appendRuns(func(yield func(from, to int64) bool) {
		for _, p := range pieces {
			p.File.EachRun(p.FilePos, p.Length, func(offset, length int64) bool { return yield(offset, offset+length) })
		}
	})
}

// takeRemote sends the bytes that other nodes asked for, and collects this rank's from them.
func (l *loop) takeRemote(ctx context.Context, s *step) error {
	n, outgoing, incoming := &l.node, s.outgoing, s.incoming
	for pass := range l.remote.passes {
		if err := l.await(ctx, &n.drained); err != nil {
			return err
		}
		asked, owed := cutPass(&outgoing, pass), cutPass(&incoming, pass)
		if err := l.answer(ctx, owed, asked); err != nil {
			return err
		}
		if err := l.deliver(ctx, s.round, owed, asked); err != nil {
			return err
		}
		l.arrive(&n.filled)
		if err := l.await(ctx, &n.filled); err != nil {
			return err
		}
		for relay, aggregator := range l.inPass(pass) {
			if !l.alone() {
				l.getAll(&n.relays[relay], aggregator, s.round)
			}
		}
		l.arrive(&n.drained)
	}
	return nil
}

// cutPass removes the messages of a pass from the front of a list, and returns them.
func cutPass(list *[]message, pass int) (cut []message) {
	n := 0
	for n < len(*list) && (*list)[n].pass == pass {
		n++
	}
	cut, *list = (*list)[:n], (*list)[n:]
	return cut
}
