package engine

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

const (
	overlapRanks = 2
	overlapBytes = 256 << 20 // for each rank
)

// timeWrite returns the median time of an interleaved collective write to s, from as many nodes
// as there are aggregators.
func timeWrite(b *testing.B, s *sink, nodes int, data []byte) time.Duration {
	var times []time.Duration
	require.NoError(b, comm.RunLocal(b.Context(), overlapRanks, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, "data", mpiio.WriteOnly, mpiio.WithDriver(s))
		if err != nil {
			return err
		}
		for range 5 {
			if err := f.SetView(ctx, cyclic(c, 16)); err != nil {
				return err
			}
			start := time.Now()
			if _, err := f.WriteAll(ctx, mpiio.Slice(data)); err != nil {
				return err
			}
			if c.Rank() == 0 {
				times = append(times, time.Since(start))
			}
		}
		return f.Close(ctx)
	}, comm.WithNodes(func(rank int) int { return rank % nodes })))
	slices.Sort(times)
	return times[len(times)/2]
}

// timeRequests returns how long the aggregators' requests take with no exchange.
func timeRequests(s *sink, aggregators int, data []byte) time.Duration {
	var clients sync.WaitGroup
	start := time.Now()
	for range aggregators {
		clients.Go(func() {
			for range overlapRanks * overlapBytes / aggregators / remoteWindow {
				_, _ = s.WriteAt(data[:remoteWindow], 0)
			}
		})
	}
	clients.Wait()
	return time.Since(start)
}

// BenchmarkOverlap sets a collective write on a slow driver beside its exchange alone and its I/O
// alone. The driver's speed follows the measured exchange, since equal halves are the hardest case.
func BenchmarkOverlap(b *testing.B) {
	data := bytes.Repeat([]byte{1}, overlapBytes)
	for _, nodes := range []int{1, 2} {
		for _, share := range []float64{0.5, 1, 4} {
			b.Run(fmt.Sprintf("nodes=%d/io=%gx", nodes, share), func(b *testing.B) {
				// Each rank gets a second thread for its I/O, as a process has.
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2 * overlapRanks))
				for b.Loop() {
					exchange := timeWrite(b, new(sink), nodes, data)
					perClient := float64(overlapRanks * overlapBytes / nodes)
					request := time.Duration(share * float64(exchange) * remoteWindow / perClient)
					slow := &sink{latency: request / 4, bandwidth: remoteWindow / (request * 3 / 4).Seconds()}
					io, both := timeRequests(slow, nodes, data), timeWrite(b, slow, nodes, data)
					b.ReportMetric(exchange.Seconds()*1e3, "exchange-ms")
					b.ReportMetric(io.Seconds()*1e3, "io-ms")
					b.ReportMetric(both.Seconds()*1e3, "write-ms")
					b.ReportMetric(float64(both)/float64(max(exchange, io)), "x-larger")
					b.ReportMetric(0, "ns/op")
				}
			})
		}
	}
}

// BenchmarkHugeView builds and sets a view of 2^26 one-byte blocks.
func BenchmarkHugeView(b *testing.B) {
	require.NoError(b, comm.RunLocal(b.Context(), 1, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, "data", mpiio.WriteOnly, mpiio.WithDriver(new(sink)))
		if err != nil {
			return err
		}
		b.ReportAllocs()
		for b.Loop() {
			blocks := datatype.Must(datatype.Vector(1<<26, 1, 2, datatype.Byte))
			if err := f.SetView(ctx, mpiio.View{Etype: datatype.Byte, Filetype: blocks}); err != nil {
				return err
			}
		}
		return f.Close(ctx)
	}))
}
