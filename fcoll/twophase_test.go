package fcoll

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/backend"
)

// In a picture of the file, a is a byte of rank 0, b one of rank 1, and a dot one of nobody.
func TestWrites(t *testing.T) {
	for _, c := range []struct {
		name   string
		nodes  []int
		traits driver.Traits
		hints  access.Aggregation

		request string
		domains string // the rank that serves each byte
		rounds  string // the round in which it does
		writes  []string
	}{
		{
			name: "interleaved bytes become whole windows", nodes: []int{0, 0}, hints: access.Aggregation{Window: 4},
			request: "abababababababab",
			domains: "0000000011111111",
			rounds:  "0000111100001111",
			writes:  []string{"rank 0: 0-4 4-8", "rank 1: 8-12 12-16"},
		},
		{
			name: "holes are left alone", nodes: []int{0, 0}, hints: access.Aggregation{Window: 8, Aggregators: 1},
			request: "..ab..aabb.....b",
			domains: "..00000000000000",
			rounds:  "..00000011111111",
			writes:  []string{"rank 0: 2-4 6-8 8-10 15-16"},
		},
		{
			name: "each node has an aggregator", nodes: []int{0, 0, 1, 1}, traits: network(driver.Traits{}), hints: access.Aggregation{Window: 4},
			request: "abcdabcdabcdabcd",
			domains: "0000000022222222",
			rounds:  "0000111100001111",
			writes:  []string{"rank 0: 0-4 4-8", "rank 2: 8-12 12-16"},
		},
		{
			name: "domains meet on the alignment", nodes: []int{0, 1}, traits: network(driver.Traits{Alignment: 6}), hints: access.Aggregation{Window: 3},
			request: "..ababababababab",
			domains: "..00000000001111",
			rounds:  "..01112223330001",
			writes:  []string{"rank 0: 2-3 3-6 6-9 9-12", "rank 1: 12-15 15-16"},
		},
		{
			name: "a small access has one aggregator even across a boundary", nodes: []int{0, 1},
			traits: network(driver.Traits{Alignment: 8}), hints: access.Aggregation{Window: 8},
			request: "......abab",
			domains: "......0000",
			rounds:  "......0011",
			writes:  []string{"rank 0: 6-8 8-10"},
		},
		{
			name: "stripes are dealt in turn", nodes: []int{0, 1}, traits: striped(4, 2), hints: access.Aggregation{Window: 4},
			request: "....abababababababab",
			domains: "....1111000011110000",
			rounds:  "....0000111111112222",
			writes:  []string{"rank 0: 8-12 16-20", "rank 1: 4-8 12-16"},
		},
		{
			name: "a window holds several stripes", nodes: []int{0, 1}, traits: striped(2, 2), hints: access.Aggregation{Window: 6},
			request: "abababababababab",
			domains: "0011001100110011",
			rounds:  "0000000000001111",
			writes:  []string{"rank 0: 0-2 4-6 8-10 12-14", "rank 1: 2-4 6-8 10-12 14-16"},
		},
		{
			name: "a stripe holds several windows", nodes: []int{0, 1}, traits: striped(4, 2), hints: access.Aggregation{Window: 2},
			request: "abababababab",
			domains: "000011110000",
			rounds:  "001100112233",
			writes:  []string{"rank 0: 0-2 2-4 8-10 10-12", "rank 1: 4-6 6-8"},
		},
		{
			name: "a stripe count of 1 gives blocks of whole stripes", nodes: []int{0, 1, 2}, traits: striped(4, 1), hints: access.Aggregation{Window: 8},
			request: "..abcabcabcabcabcabcab",
			domains: "..00000011111111222222",
			rounds:  "..00000000000000000000",
			writes:  []string{"rank 0: 2-8", "rank 1: 8-16", "rank 2: 16-22"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			j := &job{nodes: c.nodes, traits: c.traits, hints: c.hints, file: bytes.Repeat([]byte{'.'}, len(c.request))}
			j.run(t, func(r *rank) error {
				err := r.move(drawn(true, c.request, r.me))
				domains, rounds := drawDomains(r.engine)
				assert.Equal(t, c.domains, domains)
				assert.Equal(t, c.rounds, rounds)
				return err
			})
			assert.Equal(t, c.writes, j.requestsByRank(1))
			assert.Equal(t, c.request, string(j.file))
		})
	}
}

func drawDomains(e *Engine) (domains, rounds string) {
	d := &e.loop.domains
	domains = strings.Repeat(".", int(d.lo))
	rounds = domains
	for offset := d.lo; offset < d.hi; offset++ {
		domains += fmt.Sprint(e.aggregators[d.Owner(offset)])
		rounds += fmt.Sprint(d.segmentAt(d.Owner(offset), offset) / d.perWindow)
	}
	return domains, rounds
}

// Each rank has 1 KiB in turn, and the requests are in MiB.
func TestRequestsWithoutHints(t *testing.T) {
	for _, c := range []struct {
		name          string
		nodes         []int
		traits        driver.Traits
		size          int64
		writes, reads []string // the same if reads is nil
	}{
		{
			name: "a small access has one aggregator", nodes: blocks(2, 2), traits: network(driver.Traits{}), size: mib / 2,
			writes: []string{"rank 0: 0-0.5"},
		},
		{
			name: "small domains are cut so that requests overlap", nodes: blocks(2, 1), size: 16 * mib,
			traits: network(driver.Traits{Alignment: 4 * mib, QueueDepth: 2}),
			writes: []string{"rank 0: 0-2 2-4 4-6 6-8", "rank 1: 8-10 10-12 12-14 14-16"},
		},
		{
			name: "each target has one writer, but each node reads", nodes: blocks(4, 1), traits: striped(mib, 2), size: 8 * mib,
			writes: []string{"rank 0: 0-1 2-3 4-5 6-7", "rank 1: 1-2 3-4 5-6 7-8"},
			reads:  []string{"rank 0: 0-1 4-5", "rank 1: 1-2 5-6", "rank 2: 2-3 6-7", "rank 3: 3-4 7-8"},
		},
		{
			name: "a stripe count of 1 keeps every node busy", nodes: blocks(4, 2), traits: striped(mib, 1), size: 4 * mib,
			writes: []string{"rank 0: 0-1", "rank 2: 1-2", "rank 4: 2-3", "rank 6: 3-4"},
		},
	} {
		for _, write := range []bool{true, false} {
			t.Run(fmt.Sprint(c.name, ", write ", write), func(t *testing.T) {
				j, ranks := &job{nodes: c.nodes, traits: c.traits, file: make([]byte, c.size)}, int64(len(c.nodes))
				j.run(t, func(r *rank) error {
					return r.move(strided(write, int64(r.me)*kib, kib, ranks*kib, make([]byte, c.size/ranks)))
				})
				want := c.writes
				if !write && c.reads != nil {
					want = c.reads
				}
				assert.Equal(t, want, j.requestsByRank(mib))
			})
		}
	}
}

func TestReadsSkipLargeHolesOnly(t *testing.T) {
	for _, nodes := range [][]int{{0, 0, 0}, {0, 1, 1}, {0, 1, 2}} {
		j := &job{nodes: nodes, traits: network(driver.Traits{}), hints: access.Aggregation{Aggregators: 1}, file: make([]byte, mib)}
		j.run(t, func(r *rank) error {
			return r.move(strided(false, int64(r.me)*4*kib, kib, 300*kib, make([]byte, 3*kib)))
		})
		assert.Equal(t, []string{"rank 0: 0-9 300-309 600-609"}, j.requestsByRank(kib))
	}
}

func TestEmptyRoundsAreSkipped(t *testing.T) {
	j := &job{nodes: blocks(2, 2), hints: access.Aggregation{Window: 16, Aggregators: 2}}
	j.run(t, func(r *rank) error {
		err := r.move(strided(false, int64(r.me), 1, 1<<40, make([]byte, 4)))
		assert.LessOrEqual(t, r.counters.Rounds.Load(), int64(4))
		return err
	})
	assert.NotEmpty(t, j.requests)
}

// The test hangs unless that many requests are in the file at once.
func TestAggregatorsKeepTheirQueuesFull(t *testing.T) {
	const nodes, queueDepth = 2, 4
	var (
		arrived atomic.Int64
		all     sync.WaitGroup
	)
	all.Add(nodes * queueDepth)
	j := &job{nodes: blocks(nodes, 1), traits: network(driver.Traits{QueueDepth: queueDepth}), during: func() {
		if arrived.Add(1) <= nodes*queueDepth {
			all.Done()
			all.Wait()
		}
	}}
	j.run(t, func(r *rank) error { return r.move(strided(true, int64(r.me)*kib, kib, 2*kib, make([]byte, 8*mib))) })
	assert.Len(t, j.file, 16*mib)
}

func TestWindowsOutliveAChangeOfQueueDepth(t *testing.T) {
	j := &job{nodes: blocks(1, 2), traits: network(driver.Traits{QueueDepth: 1})}
	j.run(t, func(r *rank) error {
		transfer, reading := strided(true, int64(r.me), 1, 2, make([]byte, 100)), network(driver.Traits{QueueDepth: 4})
		first := r.move(transfer)
		region := r.engine.node.region
		r.engine.Configure(&reading, &r.hints)
		err := cmp.Or(first, r.move(transfer))
		assert.Same(t, region, r.engine.node.region)
		return err
	})
}

// scarce refuses large segments.
type scarce struct{ backend.Segments }

func (s scarce) Create(size int) (backend.Memory, backend.Handle, func(), error) {
	if size > mib {
		return nil, backend.Handle{}, nil, syscall.EFBIG
	}
	return s.Segments.Create(size)
}

func TestWindowsAreSizedToNeedAndMayBeRefused(t *testing.T) {
	j := &job{nodes: blocks(2, 2), traits: network(driver.Traits{}), prepare: func(w *backend.World) {
		if w.Rank == 2 {
			w.Segments = scarce{w.Segments}
		}
	}}
	j.run(t, func(r *rank) error {
		assert.Nil(t, r.engine.node.region)
		small := strided(true, 3*mib+int64(r.me), 1, 4, make([]byte, kib))
		first := r.move(small)
		result, err := r.exchange(strided(true, int64(r.me)*mib, mib, 0, make([]byte, mib)))
		assert.ErrorIs(t, result.Err, syscall.ENOMEM)
		assert.Zero(t, result.Reached)
		return cmp.Or(first, err, r.move(small))
	})
	assert.Equal(t, []string{"rank 0: 3072-3076 3072-3076"}, j.requestsByRank(kib))
}

// Rank 1's transport fails at its first operation, then at its second, and so on.
func TestAFailedTransportEndsEveryRank(t *testing.T) {
	broken := errors.New("broken")
	for _, write := range []bool{true, false} {
		for at, struck := int64(1), true; struck; at++ {
			var operations atomic.Int64
			var armed atomic.Bool
			j := &job{nodes: blocks(2, 2), traits: network(driver.Traits{}), file: make([]byte, 4*kib)}
			j.hints = access.Aggregation{Window: 256, Aggregators: 4}
			j.prepare = func(w *backend.World) {
				w.Intercept = func(string) error {
					if w.Rank == 1 && armed.Load() && operations.Add(1) == at {
						return broken
					}
					return nil
				}
			}
			err := j.try(t, func(r *rank) error {
				if r.me == 1 {
					armed.Store(true)
				}
				return r.move(strided(write, int64(r.me), 1, 4, make([]byte, kib)))
			})
			if struck = operations.Load() >= at; struck {
				assert.ErrorIs(t, err, broken)
			} else {
				assert.NoError(t, err)
				assert.Greater(t, at, int64(20))
			}
		}
	}
}
