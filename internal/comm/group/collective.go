package group

import (
	"context"
	"fmt"
	"math/bits"
	"unsafe"
)

const (
	wordSize = 8
	// keptWords is the most scratch space that a group holds between collectives.
	keptWords = 1024
)

// enter starts a collective. If it succeeds, g.watchdog.exit must follow.
func (g *Group) enter(ctx context.Context, name string) error {
	err := g.begin(ctx, name)
	if err == nil {
		g.watchdog.enter()
	}
	return err
}

// Barrier returns once every rank has called it.
func (g *Group) Barrier(ctx context.Context) error {
	var word [1]int64
	return g.Allreduce(ctx, word[:], 0)
}

// Allreduce adds the first sums words of all ranks, and takes the maximum of each of the others.
func (g *Group) Allreduce(ctx context.Context, words []int64, sums int) error {
	if err := g.enter(ctx, "allreduce"); err != nil {
		return err
	}
	defer g.watchdog.exit()
	switch {
	case g.Size() == 1 || len(words) == 0:
		return nil
	case g.board != nil && len(words) <= slotWords:
		return g.board.allreduce(ctx, words, sums)
	}
	// Working on a copy lets the caller keep words on its stack.
	mine, theirs := g.scratch(len(words))
	copy(mine, words)
	var err error
	if g.native != nil {
		err = g.ranNatively(g.native.Allreduce(ctx, mine, sums), wordSize*len(words))
	} else {
		err = g.allreduceByDoubling(ctx, mine, theirs, sums)
	}
	if err == nil {
		copy(words, mine)
	}
	return err
}

func (g *Group) ranNatively(err error, bytes int) error {
	g.count(1, bytes)
	return g.fail(err)
}

func (g *Group) scratch(n int) (mine, theirs []int64) {
	words := g.words
	if len(words) < 2*n {
		words = make([]int64, 2*n)
	}
	if len(words) <= keptWords {
		g.words = words
	}
	return words[:n], words[n : 2*n]
}

func bytesOf(words []int64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), wordSize*len(words))
}

func combine(into, from []int64, sums int) {
	from = from[:len(into)]
	for i := range into[:sums] {
		into[i] += from[i]
	}
	for i := sums; i < len(into); i++ {
		into[i] = max(into[i], from[i])
	}
}

// allreduceByDoubling is recursive doubling among a power of two of the ranks. Each of the others
// has one of those stand in for it.
func (g *Group) allreduceByDoubling(ctx context.Context, mine, theirs []int64, sums int) error {
	out, in := bytesOf(mine), bytesOf(theirs)
	core := 1 << (bits.Len(uint(g.Size())) - 1)
	if g.rank >= core {
		if err := g.swap(ctx, g.rank-core, out, nil); err != nil {
			return err
		}
		return g.swap(ctx, g.rank-core, nil, out)
	}
	extra := g.rank + core
	if extra < g.Size() {
		if err := g.swap(ctx, extra, nil, in); err != nil {
			return err
		}
		combine(mine, theirs, sums)
	}
	for distance := 1; distance < core; distance *= 2 {
		if err := g.swap(ctx, g.rank^distance, out, in); err != nil {
			return err
		}
		combine(mine, theirs, sums)
	}
	if extra < g.Size() {
		return g.swap(ctx, extra, out, nil)
	}
	return nil
}

// ExscanOfLast is Exscan right after a short Allreduce that summed value as its first word.
// On one node the answer is then at hand.
func (g *Group) ExscanOfLast(ctx context.Context, value int64) (before int64, err error) {
	if g.board != nil {
		return g.board.sumBelow(), nil
	}
	return g.Exscan(ctx, value)
}

// Exscan returns the sum of the values of the lower ranks.
func (g *Group) Exscan(ctx context.Context, value int64) (before int64, err error) {
	if err := g.enter(ctx, "exscan"); err != nil {
		return 0, err
	}
	defer g.watchdog.exit()
	switch {
	case g.Size() == 1:
		return 0, nil
	case g.board != nil:
		return g.board.exscan(ctx, value)
	case g.native != nil:
		before, err = g.native.Exscan(ctx, value)
		return before, g.ranNatively(err, wordSize)
	}
	// Partners swap the totals of their blocks of ranks, which double at each step.
	total, theirs := g.scratch(1)
	total[0] = value
	for distance := 1; distance < g.Size(); distance *= 2 {
		partner := g.rank ^ distance
		if partner >= g.Size() {
			continue
		}
		if err := g.swap(ctx, partner, bytesOf(total), bytesOf(theirs)); err != nil {
			return 0, err
		}
		if total[0] += theirs[0]; partner < g.rank {
			before += theirs[0]
		}
	}
	return before, nil
}

// Broadcast fills every rank's buf, which has the same length on all, from root's.
func (g *Group) Broadcast(ctx context.Context, root int, buf []byte) error {
	if err := g.checkRank(root); err != nil {
		return g.fail(err)
	}
	if err := g.enter(ctx, "broadcast"); err != nil {
		return err
	}
	defer g.watchdog.exit()
	size := g.Size()
	if g.native != nil && size > 1 && len(buf) > 0 {
		return g.ranNatively(g.native.Broadcast(ctx, root, buf), len(buf))
	}
	return g.passDown(ctx, (g.rank-root+size)%size, size, buf, func(place int) int { return (place + root) % size })
}

// passDown sends buf down a binomial tree from place 0, over so many places.
func (g *Group) passDown(ctx context.Context, place, places int, buf []byte, rankAt func(place int) int) error {
	span := 1 << bits.Len(uint(places-1))
	if place != 0 {
		span = place & -place
		if err := g.swap(ctx, rankAt(place-span), nil, buf); err != nil {
			return err
		}
	}
	for span /= 2; span > 0; span /= 2 {
		if place+span >= places {
			continue
		}
		if err := g.swap(ctx, rankAt(place+span), buf, nil); err != nil {
			return err
		}
	}
	return nil
}

// Allgather fills all with every rank's mine, in rank order.
func (g *Group) Allgather(ctx context.Context, mine, all []byte) error {
	size, each := g.Size(), len(mine)
	if len(all) != each*size {
		return g.fail(fmt.Errorf("allgather of %d bytes from each of %d ranks into a buffer of %d", each, size, len(all)))
	}
	if err := g.enter(ctx, "allgather"); err != nil {
		return err
	}
	defer g.watchdog.exit()
	if g.native != nil && size > 1 && each > 0 {
		return g.ranNatively(g.native.Allgather(ctx, mine, all), each)
	}
	copy(all[g.rank*each:], mine)
	blocks := func(first, count int) []byte { return all[first*each : min(first+count, size)*each] }
	for span := 1; span < size; span *= 2 {
		if g.rank&span != 0 {
			if err := g.swap(ctx, g.rank-span, blocks(g.rank, span), nil); err != nil {
				return err
			}
			break
		}
		if child := g.rank + span; child < size {
			if err := g.swap(ctx, child, nil, blocks(child, span)); err != nil {
				return err
			}
		}
	}
	return g.passDown(ctx, g.rank, size, all, func(place int) int { return place })
}
