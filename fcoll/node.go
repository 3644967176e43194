package fcoll

import (
	"context"
	"math/bits"
	"unsafe"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
)

const (
	pageSize  = 4096
	cacheLine = 64
	// smallestCapacity spares a run of small accesses from growing the windows again and again.
	smallestCapacity = 64 << 10
	// An aggregator has windows in I/O, one being offered and one being taken.
	maxDepth = maxQueueDepth + 2
)

// capacity is how much of everything an exchange needs. It is the same on all ranks.
type capacity struct {
	windowSize  int64
	aggregators int // that have windows: the first ones
	depth       int // windows of each
	relays      int // on a node of several ranks
}

func (c capacity) union(d capacity) capacity {
	return capacity{max(c.windowSize, d.windowSize), max(c.aggregators, d.aggregators), max(c.depth, d.depth), max(c.relays, d.relays)}
}

// node is the memory that the ranks of one node share, as one of them sees it.
type node struct {
	capacity capacity
	region   *group.Region // nil for private windows
	topology *backend.Topology
	ranks    []int

	// local lists the aggregators of this node that have windows, and windows has theirs.
	local   []int
	windows [][]window
	relays  []window

	// For each window of an aggregator: all ranks have offered their pieces, and the I/O is done.
	offered, served [maxDepth]barrier
	// For the relays: all ranks have put in what they have, and all have taken out what they want.
	filled, drained barrier
}

// A barrier is split, so that a rank arrives, works on, and waits only when it has to.
type barrier struct {
	gate *group.Gate
	// target is the gate's count once all who are expected so far have arrived.
	target uint32
}

// provide makes sure of the memory. It is collective if that has to grow.
func (e *Engine) provide(ctx context.Context, g *group.Group, need capacity) error {
	n := &e.node
	if n.capacity.union(need) == n.capacity {
		return nil
	}
	rounded := int64(1) << bits.Len64(uint64(max(need.windowSize, smallestCapacity)-1))
	need.windowSize = max(need.windowSize, min(rounded, e.Window()))
	need = need.union(n.capacity)
	if err := n.release(); err != nil {
		g.Revoke(err)
		return err
	}
	if n.topology = g.Topology(); e.private {
		n.topology = backend.NewTopology(g.Size(), func(rank int) int { return rank })
	}
	n.ranks = n.topology.NodeRanks(g.Rank())
	for aggregator, rank := range e.aggregators[:need.aggregators] {
		if n.has(rank) {
			n.local = append(n.local, aggregator)
		}
	}
	relays := need.relays
	if len(n.ranks) == 1 || len(n.local) == need.aggregators {
		relays = 0
	}
	_, footprint := windowLayout(need.windowSize)
	size := pageSize + (len(n.local)*need.depth+relays)*int(footprint)
	if e.private {
		n.layOut(backend.HeapMemory(size).Bytes(), need, relays)
		return nil
	}
	var err error
	if n.region, err = g.Share(ctx, size); err == nil {
		n.layOut(n.region.Bytes(), need, relays)
	}
	return err
}

// layOut finds the barriers in the first page of the memory, and the windows in the rest.
func (n *node) layOut(memory []byte, c capacity, relays int) {
	gates, memory := memory[:pageSize], memory[pageSize:]
	place := func(b *barrier) { b.gate, gates = (*group.Gate)(unsafe.Pointer(&gates[0])), gates[cacheLine:] }
	place(&n.filled)
	place(&n.drained)
	for i := range c.depth {
		place(&n.offered[i])
		place(&n.served[i])
	}
	carve := func(count int) []window {
		windows := make([]window, count)
		for i := range windows {
			windows[i], memory = newWindow(memory, c.windowSize)
		}
		return windows
	}
	for range n.local {
		n.windows = append(n.windows, carve(c.depth))
	}
	n.relays, n.capacity = carve(relays), c
}

func (n *node) release() error {
	region := n.region
	*n = node{}
	if region == nil {
		return nil
	}
	return region.Close()
}

// has reports whether rank shares this rank's windows.
func (n *node) has(rank int) bool { return n.topology.Nodes()[rank] == n.topology.Nodes()[n.ranks[0]] }
