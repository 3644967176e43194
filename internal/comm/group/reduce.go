package group

import (
	"context"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/gompio/gompio/internal/comm/backend"
)

const (
	wordSize = 8
	// keptWords is the longest vector whose space a group holds between collectives.
	keptWords = 512
)

// A signature is a hash of a collective's name and of the arguments that all ranks must give alike.
// Every collective starts with a short reduction that compares it, so ranks in different calls meet.
type signature uint32

// mismatch is the outcome of combining different signatures.
const mismatch signature = 0

func sign(name string, arguments ...int) signature {
	hash := uint64(name[0])<<16 | uint64(name[len(name)-1])<<8 | uint64(len(name))
	for _, argument := range arguments {
		hash = bits.RotateLeft64(hash*0x9e3779b97f4a7c15, 29) ^ uint64(argument)
	}
	return signature(hash*0x9e3779b97f4a7c15>>32) | 1
}

type combiner func(into, from []int64)

func replace(into, from []int64) { copy(into, from) }

// vector is what a rank holds during a reduction.
type vector struct {
	signature signature
	words     []int64
	// As messages, a signature and then the words. Own holds words; other takes any short vector.
	own, other []int64
}

func wordsFor(data []byte) int { return (len(data) + wordSize - 1) / wordSize }

func (v *vector) load(s signature, data []byte) {
	n := wordsFor(data)
	if room := 1 + max(n, shortWords); len(v.own) < room {
		v.own, v.other = make([]int64, room), make([]int64, room)
	}
	v.own[n] = 0
	v.signature, v.words = s, v.own[1:1+n]
	copy(bytesOf(v.words), data)
}

// swap exchanges the two buffers, and returns the words that v had.
func (v *vector) swap() (old []int64) {
	old, v.words = v.words, v.other[1:1+len(v.words)]
	v.own, v.other = v.other, v.own
	return old
}

func (v *vector) merge(s signature, words []int64, combine combiner) {
	if s != v.signature {
		v.signature = mismatch
	} else if s != mismatch {
		combine(v.words, words[:len(v.words)])
	}
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

func as[T any](words []int64) *T { return (*T)(unsafe.Pointer(unsafe.SliceData(words))) }

// Combine is an allreduce of a value that holds no pointer, by a commutative and associative function.
// Every rank gets the same bits. Up to 496 bytes it allocates nothing and takes one step within a node.
func Combine[T any](ctx context.Context, g *Group, value *T, combine func(into, from *T)) error {
	return g.allreduce(ctx, bytesOf(unsafe.Slice(value, 1)), -1, func(into, from []int64) { combine(as[T](into), as[T](from)) })
}

// Reduce is Combine for a slice. Op stands for the function, and must be the same on all ranks.
func Reduce[T any](ctx context.Context, g *Group, values []T, op int, combine func(into, from []T)) error {
	n := len(values)
	return g.allreduce(ctx, bytesOf(values), op, func(into, from []int64) {
		combine(unsafe.Slice(as[T](into), n), unsafe.Slice(as[T](from), n))
	})
}

// Allreduce adds the first sums words of all ranks, and takes the maximum of each of the others.
func (g *Group) Allreduce(ctx context.Context, words []int64, sums int) error {
	return g.allreduce(ctx, bytesOf(words), sums, func(into, from []int64) {
		for i := range into[:sums] {
			into[i] += from[i]
		}
		for i := sums; i < len(into); i++ {
			into[i] = max(into[i], from[i])
		}
	})
}

// Barrier returns once every rank has called it.
func (g *Group) Barrier(ctx context.Context) error { return g.allreduce(ctx, nil, -2, replace) }

func (g *Group) allreduce(ctx context.Context, data []byte, op int, combine combiner) error {
	const name = "allreduce"
	if err := g.enter(ctx, name); err != nil {
		return err
	}
	defer g.exit()
	s := sign(name, len(data), op)
	if len(data) > shortBytes {
		if err := g.match(ctx, name, s); err != nil {
			return err
		}
	}
	return g.reduce(ctx, name, s, data, combine)
}

// match fails on every rank unless all have come with the same signature.
func (g *Group) match(ctx context.Context, name string, s signature) error {
	return g.reduce(ctx, name, s, nil, replace)
}

// reduce combines within each node, then among the nodes' leaders, and hands the result down.
func (g *Group) reduce(ctx context.Context, name string, s signature, data []byte, combine combiner) (err error) {
	if g.Size() == 1 {
		return nil
	}
	v := &g.vector
	v.load(s, data)
	if g.tree != nil && len(v.words) <= shortWords {
		err = g.reduceInTree(ctx, combine)
	} else {
		err = g.reduceByMessages(ctx, combine)
	}
	if err != nil {
		return err
	}
	if v.signature == mismatch {
		return g.fail(fmt.Errorf("the ranks are not in the same collective call, or give it different arguments (found in %s)", name))
	}
	copy(data, bytesOf(v.words))
	return nil
}

// reduceByMessages combines in the same order as the tree, so that floats round alike in both.
func (g *Group) reduceByMessages(ctx context.Context, combine combiner) (err error) {
	node, place := g.topology.NodeRanks(g.rank), g.topology.Place(g.rank)
	if len(node) == 2 && g.Size() == 2 {
		return g.step(ctx, 1-g.rank, 1-g.rank, combine)
	}
	stride := 1
	for ; stride < len(node) && place%(fanIn*stride) == 0; stride *= fanIn {
		for child := place + stride; child < min(place+fanIn*stride, len(node)) && err == nil; child += stride {
			err = g.step(ctx, None, node[child], combine)
		}
	}
	parent, span := parentAndSpan(place, len(node))
	switch {
	case err != nil:
	case place == 0:
		err = g.reduceAmongLeaders(ctx, combine)
	default:
		err = g.step(ctx, node[place-place%(fanIn*stride)], node[parent], nil)
	}
	for span /= 2; span > 0 && err == nil; span /= 2 {
		if place+span < len(node) {
			err = g.step(ctx, node[place+span], None, nil)
		}
	}
	return err
}

// reduceAmongLeaders is recursive doubling among a power of two of the nodes' first ranks. Each of
// the others has one of those stand in for it.
func (g *Group) reduceAmongLeaders(ctx context.Context, combine combiner) (err error) {
	node, nodes, leader := g.Nodes()[g.rank], g.topology.NodeCount(), g.topology.Leader
	core := 1 << (bits.Len(uint(nodes)) - 1)
	if node >= core {
		return g.step(ctx, leader(node-core), leader(node-core), nil)
	}
	extra := node + core
	if extra < nodes {
		err = g.step(ctx, None, leader(extra), combine)
	}
	for distance := 1; distance < core && err == nil; distance *= 2 {
		err = g.step(ctx, leader(node^distance), leader(node^distance), combine)
	}
	if extra < nodes && err == nil {
		err = g.step(ctx, leader(extra), None, nil)
	}
	return err
}

// step sends the vector to one rank and takes in another's, which replaces it if combine is nil.
// The lower rank's words are always on the left, so that two partners get the same bits.
func (g *Group) step(ctx context.Context, to, from int, combine combiner) error {
	v := &g.vector
	v.own[0] = int64(v.signature)
	out := Message{Peer: to, Data: bytesOf(v.own[:1+len(v.words)])}
	if combine == nil && to != None && from != None { // The result depends on what is sent.
		if err := g.transfer(ctx, out, nobody); err != nil {
			return err
		}
		out = nobody
	}
	if err := g.transfer(ctx, out, Message{Peer: from, Data: bytesOf(v.other)}); err != nil || from == None {
		return err
	}
	switch theirs := signature(v.other[0]); {
	case combine == nil:
		v.merge(theirs, v.other[1:], replace)
	case from < g.rank:
		v.merge(theirs, v.swap(), combine)
	default:
		v.merge(theirs, v.other[1:], combine)
	}
	return nil
}

// transfer is one step of a collective.
func (g *Group) transfer(ctx context.Context, send, receive Message) error {
	if err := g.begin(ctx, "collective message"); err != nil {
		return err
	}
	awaited := receive.Peer
	if awaited == None {
		awaited = send.Peer
	}
	g.watchdog.awaited.Store(int64(awaited))
	_, err := g.sendrecv(ctx, backend.TagCollective, send, receive)
	return g.fail(err)
}
