package transporttest

import (
	"errors"
	"os"
	"slices"
	"sync"
	"unsafe"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/group"
)

// concurrentCalls runs the same tags on several duplicates at once, as nonblocking I/O does.
func concurrentCalls(t *trial) {
	if !t.group.Concurrent() {
		return
	}
	var trials []*trial
	for range 3 {
		duplicate, err := t.comm.Dup(t.ctx)
		if !t.ok(err) {
			return
		}
		trials = append(trials, newTrial(t.ctx, (*comm.Comm)((*group.Group)(duplicate).Background())))
	}
	var running sync.WaitGroup
	for i, inner := range trials {
		running.Go(func() {
			steps := []func(*trial){scan, broadcast, allgather}
			for k := range steps {
				steps[(i+k)%len(steps)](inner)
			}
		})
	}
	done := make(chan struct{})
	go func() {
		running.Wait()
		close(done)
	}()
	if !t.ok(t.group.Wait(t.ctx, done)) {
		return
	}
	for _, inner := range trials {
		t.ok(inner.err)
		t.ok(inner.comm.Free())
	}
}

// sharedMemory has the ranks of each node take turns, in rank order, to write their rank to its region.
func sharedMemory(t *trial) {
	const header = 64
	var node []byte
	for rank, number := range t.group.Nodes() {
		if number == t.group.Nodes()[t.rank] {
			node = append(node, byte(rank))
		}
	}
	region, err := t.group.Share(t.ctx, header+len(node))
	if !t.ok(err) {
		return
	}
	memory := region.Bytes()
	expect(t, "the region's offset in its page", uintptr(unsafe.Pointer(&memory[0]))%uintptr(os.Getpagesize()), 0)
	turn, place := (*group.Gate)(unsafe.Pointer(&memory[0])), t.group.Topology().Place(t.rank)
	if t.ok(t.group.Await(t.ctx, turn, uint32(place))) {
		expect(t, "a fresh byte", memory[header+place], 0)
		memory[header+place] = byte(t.rank)
		expect(t, "the gate", t.group.Advance(turn, 1), uint32(place+1))
	}
	if t.ok(t.group.Await(t.ctx, turn, uint32(len(node)))) {
		t.expectBytes("the region", memory[header:], node)
	}
	t.ok(t.comm.Barrier(t.ctx))
	t.ok(region.Close())
}

// counter draws tickets on all ranks at once. Each must be drawn exactly once.
func counter(t *trial) {
	const draws, step = 10, 1 << 33
	tickets, err := t.group.NewCounter(t.ctx)
	if errors.Is(err, group.ErrNoCounter) || !t.ok(err) {
		return
	}
	drawn := make([]int64, draws*t.size)
	for range draws {
		ticket, err := tickets.Add(t.ctx, step)
		if i := ticket / step; t.ok(err) && ticket%step == 0 && i >= 0 && i < int64(len(drawn)) {
			drawn[i]++
		}
	}
	t.ok(t.comm.Allreduce(t.ctx, drawn, comm.Sum))
	expect(t, "how often each ticket was drawn", drawn, slices.Repeat([]int64{1}, len(drawn)))
	t.ok(tickets.Close())
}
