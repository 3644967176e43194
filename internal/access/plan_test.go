package access

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/fs/driver"
)

const kib, mib = 1 << 10, 1 << 20

var (
	localDisk   = CostsOf(&driver.Traits{Mappable: true}, 2, 1)
	tmpfs       = CostsOf(&driver.Traits{Mappable: true, MappingFillsHoles: true}, 2, 1)
	cluster     = CostsOf(&driver.Traits{Latency: 400 * time.Microsecond, Bandwidth: 300 * mib, QueueDepth: 1, Alignment: 4 * mib, SmallestDomain: 32 * mib}, 2, 2)
	deepCluster = CostsOf(&driver.Traits{Latency: 400 * time.Microsecond, Bandwidth: 300 * mib, QueueDepth: 8}, 2, 2)
)

// strided is the access of ranks that each have count pieces, a stride apart. Each starts apart bytes after the one before.
func strided(ranks, count, piece, stride, apart int64) Summary {
	span := (count-1)*stride + piece
	return Summary{Hi: (ranks-1)*apart + span, Ranks: ranks, Bytes: ranks * count * piece, Pieces: ranks * count, Spans: ranks * span}
}

func alone(count, piece int64) Summary       { return strided(1, count, piece, 2*piece, 0) }
func interleaved(count, piece int64) Summary { return strided(2, count, piece, 2*piece, piece) }
func slabs(size int64) Summary               { return strided(2, 1, size, 0, size) }

func request(c *Costs, s Summary) *Request {
	r := &Request{Summary: s, Sieving: Sieving{Buffer: 4 * mib}, Aggregators: 2, Window: 4 * mib, SmallestDomain: c.SmallestDomain}
	if c.Cached {
		r.Sieving.Buffer, r.Window = 256*kib, 512*kib
	}
	return r
}

func read(c *Costs, s Summary) Plan { return c.Plan(request(c, s)) }

func overwrite(c *Costs, s Summary) Plan {
	r := request(c, s)
	r.Write, r.Sieving.Choice = true, Disable
	return c.Plan(r)
}

func write(c *Costs, s Summary) Plan {
	s.Fresh = true
	return overwrite(c, s)
}

func writeOverHoles(c *Costs, s Summary) Plan {
	r := request(c, s)
	r.Write, r.Fresh = true, true
	return c.Plan(r)
}

func TestPlan(t *testing.T) {
	for _, row := range []struct {
		name    string
		costs   *Costs
		plan    func(*Costs, Summary) Plan
		summary Summary
		want    Method
	}{
		{"one piece is one request", &localDisk, write, alone(1, mib), Direct},
		{"small pieces are mapped", &localDisk, write, alone(4096, 64), Mapped},
		{"large holes are not allocated", &localDisk, write, strided(1, 4096, 64, 64*kib, 0), Direct},
		{"a few pieces are not worth new pages", &localDisk, write, alone(2, kib), Direct},
		{"but are worth old ones", &localDisk, overwrite, alone(2, kib), Mapped},
		{"small steps to new pages are sieved, if allowed", &localDisk, writeOverHoles, alone(20, 64), Sieved},
		{"small pieces are read with their holes", &localDisk, read, alone(1024, 100), Sieved},
		{"large pieces are read one by one", &localDisk, read, alone(4, 64*kib), Direct},
		{"interleaved writes are merged", &localDisk, write, interleaved(4096, 64), TwoPhase},
		{"however small", &localDisk, overwrite, interleaved(4, 512), TwoPhase},
		{"slabs need no merging", &localDisk, write, slabs(mib), Direct},
		{"a large interleaved read is done once", &localDisk, read, interleaved(1<<16, 64), TwoPhase},
		{"a small one is not worth an exchange", &localDisk, read, interleaved(16, 512), Sieved},

		{"remote pieces are written one by one", &cluster, write, alone(4096, 64), Direct},
		{"unless holes may be rewritten", &cluster, writeOverHoles, alone(4096, 64), Sieved},
		{"remote holes are read along", &cluster, read, alone(64, 47*kib), Sieved},
		{"even if all pieces could be in flight at once", &deepCluster, read, alone(4, 8*kib), Sieved},
		{"pieces that stay apart still leave one client its cache", &cluster, write, strided(2, 4, 256, kib, 512), TwoPhase},
		{"remote interleaved writes are merged", &cluster, write, interleaved(1024, 47*kib), TwoPhase},
		{"and so are reads", &cluster, read, interleaved(4096, 8*kib), TwoPhase},
		{"small slabs share a request", &cluster, write, slabs(kib), TwoPhase},
		{"middling ones leave one client its cache", &cluster, write, slabs(4 * mib), TwoPhase},
		{"whole objects need no exchange", &cluster, write, slabs(64 * mib), Direct},
	} {
		plan := row.plan(row.costs, row.summary)
		assert.Equal(t, row.want, plan.Method, "%s: %s", row.name, plan.Reason())
	}
}

func TestOnlyShortReadsOfALocalDiskAreMapped(t *testing.T) {
	assert.True(t, localDisk.MapsRead(kib))
	assert.False(t, localDisk.MapsRead(64*kib))
	assert.False(t, tmpfs.MapsRead(kib), "that would fill holes")
	assert.False(t, cluster.MapsRead(kib))
}

func TestLossIsThatOfTheForcedPath(t *testing.T) {
	plan := write(&cluster, interleaved(1024, kib))
	assert.Zero(t, plan.Loss(true))
	assert.Greater(t, plan.Loss(false), 1024*400*time.Microsecond)
	assert.Regexp(t, `^estimated direct \S+ms, two_phase \S+ms$`, plan.Reason())
}
