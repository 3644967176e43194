package engine

import (
	"context"
	"fmt"
	"math/bits"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

const (
	ranksPerNode = 16
	bytesPerRank = 256 << 10
	// windowBytes is what one aggregator holds: three windows and their bitmaps.
	windowBytes = 3 * remoteWindow * 9 / 8
)

// A cost is what one finely interleaved collective write takes, in which every rank has data
// for every aggregator.
type cost struct {
	aggregators int64
	// plain is the most for a rank that does not aggregate.
	plain, aggregator mpiio.Stats
	// memory is the heap that the open file holds for each rank, less the aggregators' windows.
	memory               int64
	requests, misaligned int64
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The second empties the pools.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func measure(t testing.TB, ranks int) (result cost) {
	data, s := make([]byte, bytesPerRank), new(sink)
	stats := make([]mpiio.Stats, ranks)
	require.NoError(t, comm.RunLocal(t.Context(), ranks, func(ctx context.Context, c *comm.Comm) error {
		weigh := func(sign int64) error {
			if err := c.Barrier(ctx); err != nil {
				return err
			}
			if c.Rank() == 0 {
				result.memory += sign * liveHeap()
			}
			return c.Barrier(ctx)
		}
		if err := weigh(-1); err != nil {
			return err
		}
		f, err := mpiio.Open(ctx, c, "data", mpiio.WriteOnly, mpiio.WithDriver(s))
		if err != nil {
			return err
		}
		if err := f.SetView(ctx, cyclic(c, 1024)); err != nil {
			return err
		}
		before := f.Stats()
		if _, err := f.WriteAll(ctx, mpiio.Slice(data)); err != nil {
			return err
		}
		stats[c.Rank()] = f.Stats()
		stats[c.Rank()].Messages -= before.Messages
		if err := weigh(1); err != nil {
			return err
		}
		return f.Close(ctx)
	}, comm.WithNodes(func(rank int) int { return rank / ranksPerNode })))

	runtime.KeepAlive(data) // It must weigh the same before and after.

	for _, s := range stats {
		worst := &result.plain
		if s.WriteRequests > 0 {
			worst = &result.aggregator
			result.aggregators++
		}
		worst.Messages, worst.MetadataBytes = max(worst.Messages, s.Messages), max(worst.MetadataBytes, s.MetadataBytes)
	}
	require.EqualValues(t, ranks*bytesPerRank, s.bytes.Load())
	result.memory = (result.memory - result.aggregators*windowBytes) / int64(ranks)
	result.requests, result.misaligned = s.requests.Load(), s.misaligned.Load()
	return result
}

func TestPlainRanksPayForAggregatorsAndLogOfRanks(t *testing.T) {
	for _, ranks := range []int{16, 64, 256} {
		c, log := measure(t, ranks), int64(bits.Len(uint(ranks)))
		assert.EqualValues(t, ranks/ranksPerNode, c.aggregators)
		assert.LessOrEqual(t, c.plain.Messages, 2*c.aggregators+2*log)
		assert.LessOrEqual(t, c.plain.MetadataBytes, 128*c.aggregators)
		assert.Less(t, c.memory, int64(64<<10))
		assert.EqualValues(t, ranks*bytesPerRank/remoteWindow, c.requests)
		assert.Zero(t, c.misaligned)
	}
}

func BenchmarkScale(b *testing.B) {
	for _, ranks := range []int{16, 64, 256, 1024} {
		b.Run(fmt.Sprint("ranks=", ranks), func(b *testing.B) {
			for b.Loop() {
				c := measure(b, ranks)
				for unit, value := range map[string]int64{
					"aggregators": c.aggregators, "messages": c.plain.Messages, "metadata-B": c.plain.MetadataBytes,
					"heap-B": c.memory, "requests": c.requests, "misaligned": c.misaligned, "ns/op": 0,
				} {
					b.ReportMetric(float64(value), unit)
				}
			}
		})
	}
}
