package group

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"unsafe"
)

const (
	// fanIn is the number of slots that one rank reads at one level.
	fanIn     = 8
	slotWords = 62
)

// slot holds one contribution. Its first words share a cache line with the gate that announces them.
type slot struct {
	filled  Gate
	shape   uint32        // what kind of call filled it
	arrived atomic.Uint32 // how many of the slots below it are filled
	words   [slotWords]int64
}

// fill writes the gate's cache line last. The others poll that line, and would take it back
// between the words and the gate. A line whose words are unchanged stays in their caches.
func (s *slot) fill(words []int64, shape uint32) {
	for i, word := range slices.Backward(words) {
		if s.words[i] != word {
			s.words[i] = word
		}
	}
	s.shape = shape
}

// station is a rank's slots, or a subtree's. Calls alternate between the two: a rank can be only one
// call ahead of the slowest, so nobody is still reading the slot that it fills.
type station struct {
	slots    [2]slot
	position atomic.Uint64 // for the watchdog
	_        [120]byte
}

// board does small collectives in shared memory. Up to fanIn ranks read each other's slots. More
// form a tree, in which the last to arrive of each fanIn carries their sum a level up, and all wait at the top.
type board struct {
	group  *Group
	region *Region
	levels [][]station // ranks first
	calls  uint64
}

const (
	exscanShape   = 1 << 30
	mismatchShape = 1 << 31
)

var errMismatch = errors.New("the ranks are not in the same collective call")

func levelWidths(ranks int) []int {
	widths := []int{ranks}
	for width := ranks; ranks > fanIn && width > 1; {
		width = (width + fanIn - 1) / fanIn
		widths = append(widths, width)
	}
	return widths
}

func (g *Group) openBoard(ctx context.Context) error {
	widths, total := levelWidths(g.Size()), 0
	for _, width := range widths {
		total += width
	}
	region, err := g.Share(ctx, total*int(unsafe.Sizeof(station{})))
	if err != nil {
		return err
	}
	b := &board{group: g, region: region}
	stations := unsafe.Slice((*station)(unsafe.Pointer(&region.Bytes()[0])), total)
	for _, width := range widths {
		b.levels, stations = append(b.levels, stations[:width]), stations[width:]
	}
	g.board = b
	g.watchdog.useBoard(b.levels[0])
	// Otherwise a quick rank could revoke the group while a slow one is still making it.
	return g.Barrier(ctx)
}

// round is one call on the board.
type round struct {
	side   uint64
	target uint32
	shape  uint32
	sums   int
}

func (b *board) allreduce(ctx context.Context, words []int64, sums int) error {
	return b.reduce(ctx, words, sums, uint32(len(words)<<8|sums))
}

func (b *board) exscan(ctx context.Context, value int64) (before int64, err error) {
	words := [1]int64{value}
	if err := b.reduce(ctx, words[:], 1, exscanShape); err != nil {
		return 0, err
	}
	return b.sumBelow(), nil
}

// sumBelow adds up the first words that the lower ranks gave to the last call.
func (b *board) sumBelow() (before int64) {
	place, side := b.group.rank, (b.calls-1)%2
	for _, level := range b.levels {
		for i := place - place%fanIn; i < place; i++ {
			before += level[i].slots[side].words[0]
		}
		place /= fanIn
	}
	return before
}

// reduce contributes words and replaces them by the result.
func (b *board) reduce(ctx context.Context, words []int64, sums int, shape uint32) error {
	g := b.group
	r := round{side: b.calls % 2, target: uint32(b.calls/2 + 1), shape: shape, sums: sums}
	b.calls++
	own := &b.levels[0][g.rank].slots[r.side]
	own.fill(words, shape)
	if top := b.climb(r, own, len(words)); top != nil {
		g.Advance(&top.filled, 1)
	}
	g.count(1, wordSize*len(words))
	top, flat := b.levels[len(b.levels)-1], len(b.levels) == 1
	for i := range top {
		s := &top[i].slots[r.side]
		if s == own {
			continue // Reading it would be a cache miss once another rank has.
		}
		if err := g.await(ctx, &s.filled, r.target); err != nil {
			return err
		}
		switch {
		case s.shape != r.shape:
			return g.fail(errMismatch)
		case flat:
			combine(words, s.words[:], sums)
		default:
			copy(words, s.words[:])
		}
	}
	return nil
}

// climb carries sums up for as long as the caller is the last to arrive. It returns the slot of the
// top level that the caller has filled, if any.
func (b *board) climb(r round, filled *slot, words int) *slot {
	place := b.group.rank
	for height := 1; height < len(b.levels); height++ {
		place /= fanIn
		below := b.levels[height-1][place*fanIn:]
		below = below[:min(fanIn, len(below))]
		filled = &b.levels[height][place].slots[r.side]
		if filled.arrived.Add(1) != r.target*uint32(len(below)) {
			return nil
		}
		filled.shape = r.gather(filled.words[:words], below)
	}
	return filled
}

// gather combines the stations' slots, and returns their shape if it is the round's.
func (r round) gather(into []int64, stations []station) uint32 {
	for i := range stations {
		switch s := &stations[i].slots[r.side]; {
		case s.shape != r.shape:
			return mismatchShape
		case i == 0:
			copy(into, s.words[:])
		default:
			combine(into, s.words[:], r.sums)
		}
	}
	return r.shape
}
