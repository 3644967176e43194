package group

import (
	"context"
	"slices"
	"unsafe"
)

// SumBelow is Exscan of mine, right after a short Combine that added it up in the given field.
// On one node the answer is then at hand.
func SumBelow[T any](ctx context.Context, g *Group, mine int64, field func(*T) int64) (sum int64, err error) {
	if !g.treeHoldsAll() {
		return g.Exscan(ctx, mine)
	}
	g.tree.visitBelow(func(words []int64) { sum += field(as[T](words)) })
	return sum, nil
}

func (g *Group) treeHoldsAll() bool { return g.tree != nil && g.topology.NodeCount() == 1 }

// Exscan returns the sum of the values of the lower ranks.
func (g *Group) Exscan(ctx context.Context, value int64) (before int64, err error) {
	words := [1]int64{value}
	err = Scan(ctx, g, words[:], -1, func(into, from []int64) { into[0] += from[0] })
	if err != nil || g.rank == 0 {
		return 0, err
	}
	return words[0], nil
}

// Scan replaces the values by the combination of those of the lower ranks. Rank 0's are left
// undefined. The other arguments are as in Reduce.
func Scan[T any](ctx context.Context, g *Group, values []T, op int, combine func(into, from []T)) error {
	n := len(values)
	return g.scan(ctx, bytesOf(values), op, func(into, from []int64) {
		combine(unsafe.Slice(as[T](into), n), unsafe.Slice(as[T](from), n))
	})
}

// prefix is the combination of some lower ranks' words.
type prefix struct {
	words []int64
	any   bool
}

func (p *prefix) add(words []int64, combine combiner) {
	if !p.any {
		p.any, combine = true, replace
	}
	combine(p.words, words)
}

func (g *Group) scan(ctx context.Context, data []byte, op int, combine combiner) error {
	const name = "scan"
	if err := g.enter(ctx, name); err != nil {
		return err
	}
	defer g.exit()
	n, s := wordsFor(data), sign(name, len(data), op)
	if len(g.prefixes) < 2*n {
		g.prefixes = make([]int64, 2*n)
	}
	below := prefix{words: g.prefixes[:n]}
	var err error
	if g.treeHoldsAll() && n <= shortWords {
		if err = g.reduce(ctx, name, s, data, combine); err == nil {
			g.tree.visitBelow(func(words []int64) { below.add(words[:n], combine) })
		}
	} else if err = g.match(ctx, name, s); err == nil && n > 0 {
		g.vector.load(s, data)
		err = g.scanByMessages(ctx, &below, prefix{words: g.prefixes[n : 2*n]}, combine)
	}
	if err == nil && below.any {
		copy(data, bytesOf(below.words))
	}
	return err
}

// scanByMessages scans within each run of consecutive ranks on a node, and then among the runs' last ranks.
func (g *Group) scanByMessages(ctx context.Context, below *prefix, earlierRuns prefix, combine combiner) error {
	ends := g.topology.RunEnds()
	run, _ := slices.BinarySearch(ends, g.rank)
	first, last := 0, ends[run]
	if run > 0 {
		first = ends[run-1] + 1
	}
	err := g.scanAmong(ctx, g.rank-first, last-first+1, func(place int) int { return first + place }, below, combine)
	if err == nil && g.rank == last {
		err = g.scanAmong(ctx, run, len(ends), func(run int) int { return ends[run] }, &earlierRuns, combine)
	}
	if err != nil || run == 0 {
		return err
	}
	err = g.passDown(ctx, last-g.rank, last-first+1, bytesOf(earlierRuns.words), func(place int) int { return last - place })
	below.add(earlierRuns.words, combine)
	return err
}

// scanAmong has partners swap the totals of their blocks of places, which double at each step.
// The last place ends with the total of all.
func (g *Group) scanAmong(ctx context.Context, place, places int, rankAt func(int) int, below *prefix, combine combiner) error {
	total := g.vector.words
	theirs := g.vector.other[:len(total)]
	for distance := 1; distance < places; distance *= 2 {
		partner := place ^ distance
		if partner >= places {
			continue
		}
		peer := rankAt(partner)
		if err := g.transfer(ctx, Message{Peer: peer, Data: bytesOf(total)}, Message{Peer: peer, Data: bytesOf(theirs)}); err != nil {
			return err
		}
		if combine(total, theirs); partner < place {
			below.add(theirs, combine)
		}
	}
	return nil
}
