// Package fabricbench measures the messages between ranks in the manner of the OSU
// micro-benchmarks, and points out what a healthy fabric would not show.
package fabricbench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/group"
)

// MostBytes is the largest message that can be measured.
const MostBytes = 1 << 30

// Twice the size should at worst double the latency and keep the bandwidth. A cliff is well
// beyond that, to leave room for noise and for falling out of a cache.
const (
	cliffLatencyRise   = 3.0
	cliffBandwidthFall = 2.5
)

// Options say what to measure.
type Options struct {
	Largest  int           // bytes in the largest message
	Budget   time.Duration // roughly what one figure may take
	AllPairs bool          // every pair of ranks at two sizes, instead of one pair at every size
}

// A Report holds Sizes or Pairs.
type Report struct {
	Version  int    `json:"version"`
	Provider string `json:"provider"`
	Ranks    int    `json:"ranks"`
	Between  []int  `json:"between,omitempty"` // the ranks that Sizes were measured between
	Sizes    []Size `json:"sizes,omitempty"`
	Pairs    []Pair `json:"pairs,omitempty"`
}

// A Speed is the one-way latency and the streaming bandwidth of a link.
type Speed struct {
	Microseconds float64 `json:"latency_us"`
	MBPerSecond  float64 `json:"bandwidth_mb_s"`
}

// A Size is the speed of one message size.
type Size struct {
	Bytes int `json:"bytes"`
	Speed
	Cliff string `json:"cliff,omitempty"` // how it differs from half the size, if it is a cliff
}

// Run is collective. The report is complete on rank 0.
func Run(ctx context.Context, c *comm.Comm, options Options) (*Report, error) {
	if c.Size() < 2 {
		return nil, errors.New("measuring a fabric takes at least 2 ranks")
	}
	report := &Report{Version: 1, Provider: c.Provider(), Ranks: c.Size()}
	l := newLink(c, options.Largest, options.Budget)
	var err error
	if options.AllPairs {
		report.Pairs, err = measurePairs(ctx, l)
		return report, err
	}
	// The first rank of another node, if there is one: the network is what users ask about.
	far := max(1, slices.Index((*group.Group)(c).Nodes(), 1))
	report.Between = []int{0, far}
	if c.Rank() == 0 || c.Rank() == far {
		l.peer = far - c.Rank()
		if report.Sizes, err = measureSizes(ctx, l); err != nil {
			return nil, err
		}
	}
	return report, c.Barrier(ctx)
}

func measureSizes(ctx context.Context, l *link) ([]Size, error) {
	var sizes []Size
	for bytes := 1; bytes <= len(l.out); bytes *= 2 {
		speed, err := l.speed(ctx, bytes, bytes, windowDepth)
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, Size{Bytes: bytes, Speed: speed})
	}
	markCliffs(sizes)
	return sizes, nil
}

func (l *link) speed(ctx context.Context, latencyBytes, bandwidthBytes, depth int) (speed Speed, err error) {
	if speed.Microseconds, err = l.latency(ctx, latencyBytes); err == nil {
		speed.MBPerSecond, err = l.bandwidth(ctx, bandwidthBytes, depth)
	}
	return speed, err
}

func markCliffs(sizes []Size) {
	for i := 1; i < len(sizes); i++ {
		half, size := sizes[i-1], &sizes[i]
		if rise := size.Microseconds / half.Microseconds; rise > cliffLatencyRise {
			size.Cliff = fmt.Sprintf("%.1fx the latency of half the size", rise)
		} else if fall := half.MBPerSecond / size.MBPerSecond; fall > cliffBandwidthFall {
			size.Cliff = fmt.Sprintf("1/%.1f of the bandwidth of half the size", fall)
		}
	}
}

// fillWithNoise makes data that wire compression cannot flatter.
func fillWithNoise(data []byte) { _, _ = rand.NewChaCha8([32]byte{}).Read(data) }
