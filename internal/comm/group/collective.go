package group

import (
	"context"
	"fmt"
	"math/bits"
)

// enter starts a collective. If it succeeds, exit must follow.
func (g *Group) enter(ctx context.Context, name string) error {
	err := g.begin(ctx, name)
	if g.collectives++; err == nil && g.collectives == collectivesBeforeTree && g.topology.NodeCount() < g.Size() {
		err = g.openTree(ctx)
	}
	if err == nil {
		g.watchdog.enter()
	}
	return err
}

func (g *Group) exit() {
	g.watchdog.exit()
	if len(g.vector.own) > keptWords || len(g.prefixes) > keptWords {
		g.vector, g.prefixes = vector{}, nil
	}
}

// broadcastsInTree is how many short reductions a broadcast may take, so that an error's text needs no message.
const broadcastsInTree = 8

func or(into, from []int64) {
	for i, word := range from {
		into[i] |= word
	}
}

// Broadcast fills every rank's buf, which has the same length on all, from root's.
func (g *Group) Broadcast(ctx context.Context, root int, buf []byte) error {
	const name = "broadcast"
	if err := g.checkRank(root); err != nil {
		return g.fail(err)
	}
	if err := g.enter(ctx, name); err != nil {
		return err
	}
	defer g.exit()
	size, s := g.Size(), sign(name, root, len(buf))
	if len(buf) <= shortBytes || g.treeHoldsAll() && len(buf) <= broadcastsInTree*shortBytes {
		if g.rank != root {
			clear(buf)
		}
		for {
			part := buf[:min(len(buf), shortBytes)]
			if err := g.reduce(ctx, name, s, part, or); err != nil || len(part) == len(buf) {
				return err
			}
			buf = buf[len(part):]
		}
	}
	if err := g.match(ctx, name, s); err != nil {
		return err
	}
	return g.passDown(ctx, (g.rank-root+size)%size, size, buf, func(place int) int { return (place + root) % size })
}

// parentAndSpan locates a place in a binomial tree. Its children lie at the powers of two below span.
func parentAndSpan(place, places int) (parent, span int) {
	if place == 0 {
		return None, 1 << bits.Len(uint(places-1))
	}
	return place & (place - 1), place & -place
}

// passDown sends buf down a binomial tree from place 0, over so many places.
func (g *Group) passDown(ctx context.Context, place, places int, buf []byte, rankAt func(place int) int) (err error) {
	parent, span := parentAndSpan(place, places)
	if place != 0 {
		err = g.transfer(ctx, nobody, Message{Peer: rankAt(parent), Data: buf})
	}
	for span /= 2; span > 0 && err == nil; span /= 2 {
		if place+span < places {
			err = g.transfer(ctx, Message{Peer: rankAt(place + span), Data: buf}, nobody)
		}
	}
	return err
}

// Allgather fills all with every rank's mine, in rank order.
func (g *Group) Allgather(ctx context.Context, mine, all []byte) error {
	const name = "allgather"
	size, each := g.Size(), len(mine)
	if len(all) != each*size {
		return g.fail(fmt.Errorf("allgather of %d bytes from each of %d ranks into a buffer of %d", each, size, len(all)))
	}
	if err := g.enter(ctx, name); err != nil {
		return err
	}
	defer g.exit()
	if err := g.match(ctx, name, sign(name, each)); err != nil || each == 0 {
		return err
	}
	copy(all[g.rank*each:], mine)
	blocks := func(first, count int) []byte { return all[first*each : min(first+count, size)*each] }
	parent, span := parentAndSpan(g.rank, size)
	for distance := 1; distance < span && g.rank+distance < size; distance *= 2 {
		if err := g.transfer(ctx, nobody, Message{Peer: g.rank + distance, Data: blocks(g.rank+distance, distance)}); err != nil {
			return err
		}
	}
	if g.rank != 0 {
		if err := g.transfer(ctx, Message{Peer: parent, Data: blocks(g.rank, span)}, nobody); err != nil {
			return err
		}
	}
	return g.passDown(ctx, g.rank, size, all, func(place int) int { return place })
}
