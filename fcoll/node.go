package fcoll

import (
	"context"
	"unsafe"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
)

// depth is the number of windows that an aggregator has in flight: one being offered, one in
// I/O and one being taken.
const depth = 3

const pageSize = 4096

func wholePages(size int64) int64 { return (size + pageSize - 1) &^ (pageSize - 1) }

// node is the memory that the ranks of one node share, as one of them sees it.
type node struct {
	region *group.Region // nil for private windows
	nodes  []int         // nil for private windows
	self   int
	window int64

	ranks, aggregators uint32
	stages             *[depth]stageGates
	slots              [][depth]slot // by aggregator; zero for those of other nodes
	// steps counts the steps of all calls so far, from which the gates' targets follow.
	steps uint64
}

// stageGates are the two barriers of one step. Nobody waits at them in the step in which it
// arrives, so that a rank packs the next window while its neighbour writes the last.
type stageGates struct {
	offered group.Gate // one arrival from each rank
	_       [56]byte
	served  group.Gate // one arrival from each aggregator
	_       [56]byte
}

// A slot holds one window of one aggregator.
type slot struct {
	*slotHeader
	covered []uint64
	data    []byte
}

type slotHeader struct {
	// Ranks take tickets to claim their bytes one at a time, then copy side by side.
	tickets, serving, copied group.Gate
	// lo and hi bound the claimed bytes. The slot is empty while hi is 0.
	lo, hi int64
	// held is how far the file reached into the window when it was read.
	held int64
	_    [16]byte
}

const headerSize = int64(unsafe.Sizeof(slotHeader{}))

func (n *node) build(ctx context.Context, g *group.Group, aggregators []int, window int64, private bool) error {
	*n = node{self: g.Rank(), window: window}
	if !private {
		n.nodes = g.Nodes()
	}
	for rank := range g.Size() {
		if n.has(rank) {
			n.ranks++
		}
	}
	for _, rank := range aggregators {
		if n.has(rank) {
			n.aggregators++
		}
	}
	if private {
		return nil
	}
	var err error
	if n.region, err = g.Share(ctx, int(n.memorySize())); err != nil {
		*n = node{}
	}
	return err
}

// slotLayout returns the words of a slot's bitmap, where its data starts, and its size.
// The bitmap follows the header, so that a small access touches few cache lines.
func (n *node) slotLayout() (words, dataAt, size int64) {
	words = (n.window + 63) / 64
	dataAt = wholePages(headerSize + 8*words)
	return words, dataAt, dataAt + wholePages(n.window)
}

func (n *node) memorySize() int64 {
	_, _, slotSize := n.slotLayout()
	return pageSize + int64(n.aggregators)*depth*slotSize
}

// layOut finds the gates and slots in the memory. It waits for their first use, since many
// files never exchange, and windows on Go's heap have to be cleared.
func (n *node) layOut(aggregators []int) {
	if n.stages != nil {
		return
	}
	var memory []byte
	if n.region != nil {
		memory = n.region.Bytes()
	} else {
		memory = make([]byte, n.memorySize())
	}
	words, dataAt, slotSize := n.slotLayout()
	n.stages, n.slots = (*[depth]stageGates)(unsafe.Pointer(&memory[0])), make([][depth]slot, len(aggregators))
	memory = memory[pageSize:]
	for i, rank := range aggregators {
		for j := 0; j < depth && n.has(rank); j++ {
			n.slots[i][j] = slot{
				slotHeader: (*slotHeader)(unsafe.Pointer(&memory[0])),
				covered:    unsafe.Slice((*uint64)(unsafe.Pointer(&memory[headerSize])), words),
				data:       memory[dataAt : dataAt+n.window],
			}
			memory = memory[slotSize:]
		}
	}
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
func (n *node) has(rank int) bool {
	return rank == n.self || n.nodes != nil && n.nodes[rank] == n.nodes[n.self]
}

// gates returns a step's barriers, and how often each party has arrived once it is through.
func (n *node) gates(step uint64) (*stageGates, uint32) {
	return &n.stages[step%depth], uint32(step/depth + 1)
}

// A piece is the part of one rank's access that falls in one window.
type piece struct {
	peer int // the rank at the other end
	// transfer's file offsets count from the window's start.
	transfer access.Transfer
}

// claim adds a piece to the slot and, for a write, copies it in. A piece that overlaps an
// earlier one waits for those and copies alone, so that no byte has two writers at once.
func (c *call) claim(ctx context.Context, s *slot, t *access.Transfer) error {
	g := c.group
	lo, hi := t.File.Offset(t.FilePos), t.File.Offset(t.FilePos+t.Length-1)+1
	first, end := access.WordRange(lo, hi, c.grain)
	if t.Write {
		t.File.Mark(c.blankMarks(first, end), c.grain, t.FilePos, t.Length)
	}

	ticket := g.Advance(&s.tickets, 1) - 1
	if err := g.Await(ctx, &s.serving, ticket); err != nil {
		return err
	}
	if s.hi == 0 || lo < s.lo {
		s.lo = lo
	}
	s.hi = max(s.hi, hi)
	if t.Write && merge(s.covered[first:end], c.marks[first:end]) {
		if err := g.Await(ctx, &s.copied, ticket); err != nil {
			return err
		}
		defer g.Advance(&s.serving, 1)
	} else {
		g.Advance(&s.serving, 1)
	}
	if t.Write {
		t.CopyWindow(s.data, 0, 0, t.Length)
	}
	g.Advance(&s.copied, 1)
	return nil
}

// blankMarks returns this rank's own bitmap, with the words from first to end cleared.
func (c *call) blankMarks(first, end int64) []uint64 {
	if int64(len(c.marks)) < end {
		c.marks = make([]uint64, end)
	}
	clear(c.marks[first:end])
	return c.marks
}

// merge adds marks to covered, and reports whether any was there already.
func merge(covered, marks []uint64) bool {
	var common uint64
	for i, mark := range marks {
		common |= covered[i] & mark
		covered[i] |= mark
	}
	return common != 0
}
