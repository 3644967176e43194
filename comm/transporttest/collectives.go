package transporttest

import (
	"fmt"
	"math"
	"slices"

	"github.com/gompio/gompio/comm"
)

// contribution is a rank's i-th value. It has both signs, and the extreme that negation gets wrong.
func contribution(rank, i int) int64 {
	if rank == 1 && i == 1 {
		return math.MinInt64
	}
	return int64((rank*7919+i*104729)%2003-1000) << 33
}

func (t *trial) contributions(count int) []int64 {
	values := make([]int64, count)
	for i := range values {
		values[i] = contribution(t.rank, i)
	}
	return values
}

func (t *trial) reduced(count int, op func(i int) comm.Op) []int64 {
	results := make([]int64, count)
	for i := range results {
		result := contribution(0, i)
		for rank := 1; rank < t.size; rank++ {
			switch value := contribution(rank, i); op(i) {
			case comm.Sum:
				result += value
			case comm.Min:
				result = min(result, value)
			case comm.Max:
				result = max(result, value)
			}
		}
		results[i] = result
	}
	return results
}

func allreduce(t *trial) {
	for _, count := range []int{0, 1, 20, 62, 63, 5000} {
		for _, op := range []comm.Op{comm.Sum, comm.Min, comm.Max} {
			values := t.contributions(count)
			t.ok(t.comm.Allreduce(t.ctx, values, op))
			expect(t, "the result", values, t.reduced(count, func(int) comm.Op { return op }))
		}
		values, sums := t.contributions(count), count/3
		t.ok(t.group.Allreduce(t.ctx, values, sums))
		expect(t, "the result of sums and maxima", values, t.reduced(count, func(i int) comm.Op {
			if i < sums {
				return comm.Sum
			}
			return comm.Max
		}))
		t.ok(t.comm.Barrier(t.ctx))
	}
}

// floatSums adds terms of such different sizes that the order shows in the result.
func floatSums(t *trial) {
	for _, count := range []int{3, 301} {
		values := make([]float32, count)
		for i := range values {
			values[i] = float32(math.Pow(-7.3, float64((t.rank*5+i)%9)))
		}
		t.ok(comm.Allreduce(t.ctx, t.comm, values, comm.Sum))
		least := slices.Clone(values)
		t.ok(comm.Allreduce(t.ctx, t.comm, least, comm.Min))
		expect(t, "the sum, beside the least that a rank got,", values, least)
	}
}

func scan(t *trial) {
	for _, count := range []int{0, 1, 62, 63, 700} {
		sums, greatest := make([]int64, count), t.contributions(count)
		for rank := range t.rank {
			for i := range count {
				sums[i], greatest[i] = sums[i]+contribution(rank, i), max(greatest[i], contribution(rank, i))
			}
		}
		exclusive, inclusive := t.contributions(count), t.contributions(count)
		t.ok(comm.Exscan(t.ctx, t.comm, exclusive, comm.Sum))
		expect(t, "the sum over the lower ranks", exclusive, sums)
		t.ok(comm.Scan(t.ctx, t.comm, inclusive, comm.Max))
		expect(t, "the maximum up to this rank", inclusive, greatest)
	}
}

func broadcast(t *trial) {
	for i, size := range []int{0, 1, 300, 1500, 5000, 300_000} {
		root := (t.size - 1 + i*3) % t.size
		want, buf := pattern(size, root, i), make([]byte, size)
		if t.rank == root {
			copy(buf, want)
		} else {
			copy(buf, pattern(size, t.rank, 99))
		}
		t.ok(t.comm.Broadcast(t.ctx, root, buf))
		t.expectBytes(fmt.Sprint("the broadcast from rank ", root), buf, want)
	}
}

func allgather(t *trial) {
	for _, size := range []int{0, 3, 200_000 / t.size} {
		var want []byte
		for rank := range t.size {
			want = append(want, pattern(size, rank, 0)...)
		}
		all := make([]byte, len(want))
		t.ok(t.comm.Allgather(t.ctx, pattern(size, t.rank, 0), all))
		t.expectBytes("the result", all, want)
	}
}

// split deals the ranks to two parts in reverse order and leaves every third out. Then it reverses each part again.
func split(t *trial) {
	color := func(rank int) int { return []int{-1, 0, math.MaxInt}[rank%3] }
	part, err := t.comm.Split(t.ctx, color(t.size-t.rank), -t.rank)
	if !t.ok(err) {
		return
	}
	if expect(t, "being left out", part == nil, color(t.size-t.rank) < 0); part == nil {
		return
	}
	var members []int64
	for rank := t.size - 1; rank >= 0; rank-- {
		if color(t.size-rank) == color(t.size-t.rank) {
			members = append(members, int64(rank))
		}
	}
	t.expectMembers(part, members)
	again, err := part.Split(t.ctx, 0, -part.Rank())
	if t.ok(part.Free()); t.ok(err) {
		slices.Reverse(members)
		t.expectMembers(again, members)
		t.ok(again.Free())
	}
}

// expectMembers checks which of the trial's ranks a part holds, through a reduction and through messages.
func (t *trial) expectMembers(part *comm.Comm, want []int64) {
	members := make([]int64, part.Size())
	members[part.Rank()] = int64(t.rank)
	t.ok(part.Allreduce(t.ctx, members, comm.Sum))
	expect(t, "the list of members", members, want)
	inner := newTrial(t.ctx, part)
	allgather(inner)
	t.ok(inner.err)
}

// duplicates checks that a duplicate outlives its parent, and that many can be made.
func duplicates(t *trial) {
	parent, err := t.comm.Dup(t.ctx)
	for range 20 {
		if !t.ok(err) {
			return
		}
		var child *comm.Comm
		child, err = parent.Dup(t.ctx)
		t.ok(parent.Free())
		parent = child
	}
	if t.ok(err) {
		inner := newTrial(t.ctx, parent)
		expect(t, "the duplicate's rank and size", [2]int{inner.rank, inner.size}, [2]int{t.rank, t.size})
		broadcast(inner)
		t.ok(inner.agree())
		t.ok(parent.Free())
	}
}

// mismatchedCalls has every rank take itself for the root, which would go unnoticed if they only sent.
func mismatchedCalls(t *trial) {
	doomed, err := t.comm.Dup(t.ctx)
	if t.ok(err) {
		expect(t, "failing", doomed.Broadcast(t.ctx, t.rank, make([]byte, 1)) != nil, t.size > 1)
		t.ok(t.comm.Barrier(t.ctx))
		t.ok(doomed.Free())
	}
}
