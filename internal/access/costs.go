package access

import (
	"cmp"
	"time"

	"github.com/gompio/gompio/fs/driver"
)

// A Rate is the time that a transfer takes, in nanoseconds.
// The first smallRequest bytes of each request cost SmallByte more: the page cache works page by
// page for small requests, and in large folios for the others.
type Rate struct{ Request, Byte, SmallByte float64 }

const smallRequest = 32 << 10

func (r Rate) of(requests, bytes float64) float64 {
	return requests*r.Request + bytes*r.Byte + min(bytes, requests*smallRequest)*r.SmallByte
}

// The costs of a local page cache and of the engine itself. Only their ratios matter.
// They were fitted on ext4, by forcing each method on the patterns of bench/mixbench.c.
var (
	cachedRead      = Rate{Request: 800, Byte: 0.08}
	cachedOverwrite = Rate{Request: 700, Byte: 0.1}
	cachedWrite     = Rate{Request: 1000, Byte: 0.2, SmallByte: 0.4}
	// A mapping pays for every page of the span, the holes included.
	mappedOverwrite = Rate{Request: 1000, Byte: 0.15, SmallByte: 0.2}
	mappedWrite     = Rate{Request: 9000, Byte: 0.35, SmallByte: 0.9}
	// An exchange pays for each round, and for each byte that one rank hands to another.
	exchangeInMemory = Rate{Request: 1000, Byte: 0.06}
	exchangeByWire   = Rate{Request: 30000, Byte: 0.5}
)

const (
	// copyInCache is the cost of copying a byte that has just been read, and copyFromMemory of any other.
	copyInCache, copyFromMemory = 0.04, 0.08
	// nearbyRead is the span whose faults cost as much as a request.
	nearbyRead = 8 << 10
	// faultCollision is a sleep: a rank that faults on a page waits so for another who has.
	faultCollision = 15000
	// listingRun is what an aggregator spends on each run that merging leaves.
	listingRun = 30
	// secondAgreement is what a read saves if it needs no exchange.
	secondAgreement = 3000
	// uncachedSlowdown is how much longer requests take once clients stop caching.
	uncachedSlowdown = 1.5
	// assumedBandwidth stands in when a driver gives a latency but no bandwidth.
	assumedBandwidth = 500 << 20
	// assumedDepth stands in when a driver with latency does not say how many requests it can overlap.
	assumedDepth = 4
	// assumedBlock stands in when such a driver names no unit in which its servers keep the file.
	assumedBlock = 1 << 20
)

// Costs is all that a plan knows of a file system and of the ranks that use it.
type Costs struct {
	Read, Overwrite, Write Rate
	// Cached says that requests end in a local page cache, and Mappable that it can be mapped.
	Cached, Mappable bool
	// mapsReads is false where a mapping would allocate the holes that it reads.
	mapsReads bool
	// Depth is how many requests a rank keeps in flight.
	Depth int
	// Block is the stretch of the file whose requests queue behind each other.
	Block int64
	// SmallestDomain is as in [driver.Traits].
	SmallestDomain int64
	// Ranks have the file open, on so many Nodes.
	Ranks, Nodes int
}

// Cached reports whether requests end in a local page cache, and so cost only processor time.
func Cached(traits *driver.Traits) bool { return traits.Latency == 0 && traits.Bandwidth == 0 }

// CostsOf returns the costs of a file that so many ranks have open.
func CostsOf(traits *driver.Traits, ranks, nodes int) Costs {
	c := Costs{Read: cachedRead, Overwrite: cachedOverwrite, Write: cachedWrite, Cached: Cached(traits), Depth: 1, Ranks: ranks, Nodes: nodes}
	if c.Cached {
		c.Mappable, c.mapsReads = traits.Mappable, traits.Mappable && !traits.MappingFillsHoles
		return c
	}
	c.Read = Rate{Request: max(float64(traits.Latency), cachedRead.Request), Byte: 1e9 / float64(cmp.Or(traits.Bandwidth, assumedBandwidth))}
	c.Overwrite, c.Write, c.Depth = c.Read, c.Read, cmp.Or(traits.QueueDepth, assumedDepth)
	c.Block, c.SmallestDomain = cmp.Or(traits.StripeSize, max(traits.Alignment, assumedBlock)), traits.SmallestDomain
	return c
}

// CopyTime is the cost of taking bytes through a buffer.
func CopyTime(bytes int64) time.Duration { return time.Duration(float64(bytes) * copyFromMemory) }

// RequestBytes is the fixed cost of a read, as the bytes that could be read instead.
func RequestBytes(traits *driver.Traits) int64 {
	read := CostsOf(traits, 1, 1).Read
	return int64(read.Request / read.Byte)
}
