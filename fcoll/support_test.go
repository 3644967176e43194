package fcoll

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/provider/local"
	"github.com/gompio/gompio/internal/datatype/layout"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// network has the costs of a cluster file system. Its cost of a request is 32 KiB or less.
func network(traits driver.Traits) driver.Traits {
	traits.Latency, traits.Bandwidth = 100*time.Microsecond, 100*mib
	return traits
}

func striped(size int64, count int) driver.Traits {
	return network(driver.Traits{StripeSize: size, StripeCount: count, Alignment: size})
}

// A request is one that reached the file.
type request struct {
	rank   int
	lo, hi int64
}

// A job is ranks on pretended nodes, and a file in memory.
type job struct {
	nodes  []int // of each rank
	traits driver.Traits
	hints  access.Aggregation
	// prepare may change a rank's transport, and during is called in each request.
	prepare func(*backend.World)
	during  func()

	mutex    sync.Mutex
	file     []byte
	failAt   int64 // if not 0, no request gets past it
	requests []request
}

func blocks(nodes, ranksPerNode int) (nodeOf []int) {
	for rank := range nodes * ranksPerNode {
		nodeOf = append(nodeOf, rank/ranksPerNode)
	}
	return nodeOf
}

// A rank is one member of a job. It is also its own File.
type rank struct {
	*job
	ctx      context.Context
	group    *group.Group
	engine   *Engine
	counters access.Counters
	me       int
	// messages counts what the rank sent in its last exchange.
	messages int64
}

func (j *job) run(t *testing.T, body func(r *rank) error) {
	t.Helper()
	require.NoError(t, j.try(t, body))
}

func (j *job) try(t *testing.T, body func(r *rank) error) error {
	worlds := local.Worlds(len(j.nodes), func(rank int) int { return j.nodes[rank] })
	join := func(rank int) (*backend.World, error) {
		if j.prepare != nil {
			j.prepare(worlds[rank])
		}
		return worlds[rank], nil
	}
	return group.Spawn(t.Context(), len(worlds), join, func(ctx context.Context, g *group.Group) error {
		r := &rank{job: j, ctx: ctx, group: g, engine: New(g), me: g.Rank()}
		r.engine.Configure(&j.traits, &j.hints)
		return cmp.Or(body(r), g.Barrier(ctx), r.engine.Close())
	})
}

// exchange runs the loop between two agreements.
func (r *rank) exchange(t access.Transfer) (Result, error) {
	all := t.Summary(0, t.Length)
	err := group.Combine(r.ctx, r.group, &all, (*access.Summary).Add)
	if err != nil || all.Bytes == 0 {
		return Result{Reached: never}, err
	}
	before, _ := r.group.Traffic()
	result, err := r.engine.Run(r.ctx, r.group, r, &t, &all, &r.counters)
	after, _ := r.group.Traffic()
	r.messages = after - before
	return result, cmp.Or(err, r.group.Barrier(r.ctx))
}

// move is exchange for one that must succeed.
func (r *rank) move(t access.Transfer) error {
	result, err := r.exchange(t)
	return cmp.Or(err, result.Err)
}

func (r *rank) request(lo, hi int64, do func(hi int64)) error {
	if r.during != nil {
		r.during()
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.requests = append(r.requests, request{rank: r.me, lo: lo, hi: hi})
	if r.failAt == 0 || hi <= r.failAt {
		do(hi)
		return nil
	}
	do(max(lo, r.failAt))
	return syscall.EIO
}

func (r *rank) ReadWindow(window []byte, offset int64) (got int64, err error) {
	err = r.request(offset, offset+int64(len(window)), func(hi int64) {
		got = int64(copy(window[:hi-offset], r.file[min(offset, int64(len(r.file))):]))
	})
	return got, err
}

func (r *rank) WriteWindow(_ context.Context, window []byte, start int64, covered access.Coverage) (reached int64, err error) {
	for from, to := range covered.Runs() {
		err = r.request(start+from, start+to, func(hi int64) {
			if reached = hi; hi > start+from {
				r.file = append(r.file, make([]byte, max(hi-int64(len(r.file)), 0))...)
				copy(r.file[start+from:hi], window[from:])
			}
		})
		if err != nil {
			break
		}
	}
	return reached, err
}

// requestsByRank lists each aggregator's requests in the file's order, in the given unit.
func (j *job) requestsByRank(unit int64) (lines []string) {
	slices.SortFunc(j.requests, func(a, b request) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.lo, b.lo)) })
	for i, r := range j.requests {
		if i == 0 || r.rank != j.requests[i-1].rank {
			lines = append(lines, fmt.Sprintf("rank %d:", r.rank))
		}
		lines[len(lines)-1] += fmt.Sprintf(" %g-%g", float64(r.lo)/float64(unit), float64(r.hi)/float64(unit))
	}
	return lines
}

// transferOf returns a transfer between a dense buffer and the bytes at the given ascending offsets.
func transferOf(write bool, offsets []int64, buffer []byte) access.Transfer {
	var b layout.Builder
	for _, offset := range offsets {
		b.Add(offset, 1, 0, layout.Element(1))
	}
	return transferThrough(write, &b, buffer)
}

// strided returns a transfer of pieces of the given length, stride apart, that fill the buffer.
func strided(write bool, offset, length, stride int64, buffer []byte) access.Transfer {
	var b layout.Builder
	b.Add(offset, int64(len(buffer))/length, stride, layout.Element(length))
	return transferThrough(write, &b, buffer)
}

func transferThrough(write bool, b *layout.Builder, buffer []byte) access.Transfer {
	tile, err := b.Layout()
	if err != nil {
		panic(err)
	}
	return access.Transfer{
		Write: write, Buffer: buffer, Memory: layout.Dense(0), File: layout.Stream{Tile: tile, Extent: 1 << 50}, Length: tile.Size(),
	}
}

// drawn returns a rank's transfer from a picture of the file, in which its bytes are a, b and so on.
func drawn(write bool, picture string, me int) access.Transfer {
	var offsets []int64
	for offset, owner := range picture {
		if int(owner-'a') == me {
			offsets = append(offsets, int64(offset))
		}
	}
	return transferOf(write, offsets, []byte(strings.Repeat(string(rune('a'+me)), len(offsets))))
}
