package fcoll

import (
	"cmp"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
)

const scaleWindow = 64 * kib

// interleaved returns a job's transfer in which every rank has 8-byte pieces for every aggregator
// in every round. There is an aggregator on each node.
func interleaved(r *rank, write bool, nodes, rounds int) access.Transfer {
	ranks := int64(len(r.nodes))
	return strided(write, 8*int64(r.me), 8, 8*ranks, make([]byte, int64(nodes*rounds)*scaleWindow/ranks))
}

func scaleJob(nodes, ranksPerNode int) *job {
	return &job{nodes: blocks(nodes, ranksPerNode), traits: network(driver.Traits{}), hints: access.Aggregation{Window: scaleWindow}}
}

func TestMessagesGrowWithNodesAndNotRanks(t *testing.T) {
	const nodes, aggregators = 16, 16
	// Each node has a header and its bytes for each other aggregator. A reader is also told of the file's end.
	for write, each := range map[bool]int64{true: 2, false: 3} {
		var messages [4]atomic.Int64 // by the number of rounds
		j := scaleJob(nodes, 64)
		j.file = make([]byte, 3*nodes*scaleWindow)
		j.run(t, func(r *rank) error {
			for _, rounds := range []int{3, 1, 2, 3} { // The first sets the windows up.
				first := r.counters.Rounds.Load()
				if err := r.move(interleaved(r, write, nodes, rounds)); err != nil {
					return err
				}
				assert.EqualValues(t, rounds, r.counters.Rounds.Load()-first)
				if first > 0 {
					messages[rounds].Add(r.messages)
				}
			}
			return nil
		})
		for round := 1; round < len(messages); round++ {
			assert.Equal(t, each*(nodes-1)*aggregators, messages[round].Load()-messages[round-1].Load(), "round %d", round)
		}
	}
}

func TestNodesWithNothingForAnAggregatorFallSilent(t *testing.T) {
	const nodes, rounds = 4, 8
	var messages atomic.Int64
	j := scaleJob(nodes, 2)
	j.run(t, func(r *rank) error {
		const size = rounds * scaleWindow / 2
		slab := strided(true, int64(r.me)*size, size, 0, make([]byte, size))
		err := cmp.Or(r.move(slab), r.move(slab))
		messages.Add(r.messages)
		return err
	})
	assert.EqualValues(t, nodes*(nodes-1), messages.Load())
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// memoryPerRank weighs what the engines and the transport keep after a write and a read.
func memoryPerRank(t *testing.T, nodes, ranksPerNode int) (total int64) {
	j := scaleJob(nodes, ranksPerNode)
	j.file = make([]byte, 4*nodes*scaleWindow)
	j.run(t, func(r *rank) error {
		weigh := func(sign int64) error {
			err := r.group.Barrier(r.ctx)
			if r.me == 0 {
				j.requests = nil
				total += sign * liveHeap()
			}
			return cmp.Or(err, r.group.Barrier(r.ctx))
		}
		return cmp.Or(weigh(-1), r.move(interleaved(r, true, nodes, 4)), r.move(interleaved(r, false, nodes, 4)), weigh(1))
	})
	return total / int64(len(j.nodes))
}

func TestMemoryPerRankStaysFlat(t *testing.T) {
	few := memoryPerRank(t, 16, 4)
	assert.LessOrEqual(t, memoryPerRank(t, 16, 64), few, "more ranks on each node")
	assert.LessOrEqual(t, memoryPerRank(t, 64, 16), memoryPerRank(t, 16, 16)*3/2, "more nodes")
}
