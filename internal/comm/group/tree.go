package group

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/gompio/gompio/internal/diag"
)

const (
	// fanIn is the number of contributions that one rank reads at one level.
	fanIn = 8
	// shortWords is the longest reduction that goes through shared memory.
	shortWords = 62
	shortBytes = shortWords * wordSize
	// collectivesBeforeTree is about how many must gain from shared memory to pay for mapping it.
	// Many communicators serve one short-lived file, and never get there.
	collectivesBeforeTree = 32
)

// contribution is a rank's words, or a subtree's. The first share a cache line with their gate.
type contribution struct {
	filled    Gate
	signature signature
	arrived   atomic.Uint32 // how many of the contributions below it are filled
	words     [shortWords]int64
}

// fill writes the gate's cache line last. The others poll that line, and would take it back
// between the words and the gate. A line whose words are unchanged stays in their caches.
func (c *contribution) fill(v *vector) {
	for i, word := range slices.Backward(v.words) {
		if c.words[i] != word {
			c.words[i] = word
		}
	}
	if c.signature != v.signature {
		c.signature = v.signature
	}
}

// vertex is a place in the tree. Calls alternate between its two contributions: a rank can be only
// one call ahead of the slowest, so nobody is still reading the one that it fills.
type vertex struct {
	sides    [2]contribution
	position atomic.Uint64 // for the watchdog
	_        [120]byte
}

// tree reduces within a node, in shared memory. Up to fanIn ranks read each other's contributions.
// Among more, the last to arrive of each fanIn combines them a level up.
type tree struct {
	region *Region
	place  int
	levels [][]vertex // ranks first
	result *vertex    // where the node's leader puts the outcome across nodes
	calls  uint64
}

// openTree fails only if the group has.
func (g *Group) openTree(ctx context.Context) error {
	ranks := len(g.topology.NodeRanks(g.rank))
	widths, total := []int{ranks}, ranks+1
	for width := ranks; ranks > fanIn && width > 1; total += width {
		width = (width + fanIn - 1) / fanIn
		widths = append(widths, width)
	}
	region, err := g.Share(ctx, total*int(unsafe.Sizeof(vertex{})))
	if err != nil {
		if g.Err() == nil && g.rank == 0 {
			diag.Warn("collective calls go by messages, which is slower", slog.Any("reason", err))
		}
		return g.Err()
	}
	t := &tree{region: region, place: g.topology.Place(g.rank)}
	vertices := unsafe.Slice((*vertex)(unsafe.Pointer(&region.Bytes()[0])), total)
	for _, width := range widths {
		t.levels, vertices = append(t.levels, vertices[:width]), vertices[width:]
	}
	t.result, g.tree = &vertices[0], t
	if g.treeHoldsAll() {
		g.watchdog.useTree(t.levels[0])
	}
	return nil
}

// last says which contributions the last call used, and how often they have been filled.
func (t *tree) last() (side uint64, fills uint32) {
	return (t.calls - 1) % 2, uint32((t.calls + 1) / 2)
}

// reduceInTree is reduce for a short vector.
func (g *Group) reduceInTree(ctx context.Context, combine combiner) error {
	t, v := g.tree, &g.vector
	t.calls++
	if top := t.contribute(v, combine); top != nil {
		g.Advance(&top.filled, 1)
	}
	g.count(1, wordSize*len(v.words))
	if g.topology.NodeCount() == 1 {
		return g.collect(ctx, combine)
	}
	side, fills := t.last()
	result := &t.result.sides[side]
	if t.place != 0 {
		err := g.await(ctx, &result.filled, fills)
		if err == nil {
			v.merge(result.signature, result.words[:], replace)
		}
		return err
	}
	if err := g.collect(ctx, combine); err != nil {
		return err
	}
	if err := g.reduceAmongLeaders(ctx, combine); err != nil {
		return err
	}
	result.fill(v)
	g.Advance(&result.filled, 1)
	return nil
}

// contribute combines upwards for as long as the caller is the last to arrive. It returns the
// contribution of the top level that the caller has filled, if any.
func (t *tree) contribute(v *vector, combine combiner) *contribution {
	side, fills := t.last()
	place := t.place
	filled := &t.levels[0][place].sides[side]
	filled.fill(v)
	for height := 1; height < len(t.levels); height++ {
		place /= fanIn
		below := t.levels[height-1][place*fanIn:]
		below = below[:min(fanIn, len(below))]
		filled = &t.levels[height][place].sides[side]
		if filled.arrived.Add(1) != fills*uint32(len(below)) {
			return nil
		}
		sum, how := vector{signature: v.signature, words: filled.words[:len(v.words)]}, replace
		for i := range below {
			c := &below[i].sides[side]
			sum.merge(c.signature, c.words[:], how)
			how = combine
		}
		filled.signature = sum.signature
	}
	return filled
}

// collect combines the top level in rank order, so that every rank rounds alike.
func (g *Group) collect(ctx context.Context, combine combiner) error {
	t, v := g.tree, &g.vector
	side, fills := t.last()
	mine, top, how := v.swap(), t.levels[len(t.levels)-1], replace
	for i := range top {
		if c := &top[i].sides[side]; i == t.place && len(t.levels) == 1 {
			how(v.words, mine) // Reading its own would be a cache miss once another rank has.
		} else if err := g.await(ctx, &c.filled, fills); err != nil {
			return err
		} else {
			v.merge(c.signature, c.words[:], how)
		}
		how = combine
	}
	return nil
}

// visitBelow goes through what the node's lower ranks gave to the last call.
func (t *tree) visitBelow(visit func(words []int64)) {
	side, _ := t.last()
	place := t.place
	for _, level := range t.levels {
		for i := place - place%fanIn; i < place; i++ {
			visit(level[i].sides[side].words[:])
		}
		place /= fanIn
	}
}
