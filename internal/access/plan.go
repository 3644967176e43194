package access

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// A Method is a way to move the bytes of a request.
type Method uint8

// The methods. All but Sieved writes touch only the bytes that the request names.
const (
	// Direct makes a request for each piece.
	Direct Method = iota
	// Sieved reads the pieces with the holes between them. A write then puts all of it back.
	Sieved
	// Mapped copies the pieces into a mapping of the file.
	Mapped
	// TwoPhase hands the pieces to aggregators, which merge them.
	TwoPhase
	methods
)

func (m Method) String() string { return [...]string{"direct", "sieved", "mapped", "two_phase"}[m] }

// widestMappedHole keeps a mapped write from allocating much of what its pieces leave out.
const widestMappedHole = 8 << 10

// A Request is what a plan is made for: one rank's access, or that of all ranks together.
type Request struct {
	Summary
	Write bool
	// Sieving says whether holes may be read along, or for a write rewritten, and in what steps.
	Sieving Sieving
	// Aggregators would serve an exchange, in steps of Window, each at least a SmallestDomain.
	// There are none for a rank alone.
	Aggregators            int
	Window, SmallestDomain int64
}

// A Plan is the fastest Method for a request, and the estimates that make it so.
type Plan struct {
	Method Method
	// times are in nanoseconds, and infinite for a method that cannot be used.
	times [methods]float64
}

// Time is how long the request should take.
func (p *Plan) Time() time.Duration { return time.Duration(min(p.times[p.Method], 1<<62)) }

// Loss is how much longer the request should take if it must, or must not, go through the exchange.
func (p *Plan) Loss(twoPhase bool) time.Duration {
	forced := p.times[TwoPhase]
	if !twoPhase {
		forced = min(p.times[Direct], p.times[Sieved], p.times[Mapped])
	}
	if math.IsInf(forced, 1) {
		return 0
	}
	return max(time.Duration(min(forced, 1<<62))-p.Time(), 0)
}

// Reason lists the estimates.
func (p *Plan) Reason() string {
	var estimates []string
	for method, ns := range p.times {
		if !math.IsInf(ns, 1) {
			estimates = append(estimates, fmt.Sprintf("%v %.3gms", Method(method), ns/1e6))
		}
	}
	return "estimated " + strings.Join(estimates, ", ")
}

// A share is the part of a request that one rank carries to the file system.
type share struct {
	bytes, pieces, span float64
	// queued ranks wait for each other's requests, and sharing ranks divide the bandwidth.
	queued, sharing float64
	// collisions counts the other ranks that write to the same pages at the same moment.
	collisions float64
}

// Plan chooses how to carry out a request that has data. It is the engine's only such choice.
func (c *Costs) Plan(r *Request) Plan {
	ranks := float64(r.Ranks)
	p := c.alone(r, c.share(r, ranks, float64(r.Pieces), float64(r.Spans)))
	if r.Aggregators > 0 && r.Ranks > 1 {
		ns := c.twoPhase(r)
		if !r.Write {
			ns += secondAgreement
		}
		p.consider(TwoPhase, ns)
	}
	return p
}

// MapsRead reports whether a read should be copied from a mapping, with no plan, if it and the end
// of the last read lie within span bytes. Such reads share their faults.
func (c *Costs) MapsRead(span int64) bool { return c.mapsReads && span <= nearbyRead }

func (p *Plan) consider(m Method, ns float64) {
	if p.times[m] = ns; ns < p.times[p.Method] {
		p.Method = m
	}
}

// share divides a request among ranks that reach over spans bytes between them.
func (c *Costs) share(r *Request, ranks, pieces, spans float64) share {
	bytes := float64(r.Bytes)
	s := share{bytes: bytes / ranks, pieces: max(pieces/ranks, 1), span: spans / ranks, queued: 1, sharing: 1}
	switch nodes := float64(c.Nodes); {
	case !c.Cached:
		block := float64(c.Block)
		s.queued = min(max((spans/block+ranks)/(float64(r.Hi-r.Lo)/block+1), 1), ranks)
		if s.sharing = max(ranks/nodes, 1); ranks > 1 && nodes > 1 && r.Hi-r.Lo <= c.SmallestDomain {
			s.queued, s.sharing = s.queued*uncachedSlowdown, ranks*uncachedSlowdown
		}
	case r.Write:
		// Writers take turns at the inode's lock. Those who fill a lone rank's holes are among them.
		s.queued = max(ranks, min(float64(c.Ranks), spans/bytes))
		s.sharing, s.collisions = s.queued, max(spans/float64(r.Hi-r.Lo)-1, 0)
	}
	return s
}

// alone weighs the methods that need no other rank.
func (c *Costs) alone(r *Request, s share) Plan {
	rate, mapped := c.Read, mappedOverwrite
	switch {
	case r.Fresh:
		rate, mapped = c.Write, mappedWrite
	case r.Write:
		rate = c.Overwrite
	}
	requests := func(rate Rate, n, bytes float64) float64 {
		return rate.of((1+(n-1)/float64(c.Depth))*s.queued, bytes*s.sharing)
	}
	never := math.Inf(1)
	p := Plan{Direct, [methods]float64{requests(rate, s.pieces, s.bytes), never, never, never}}
	if s.pieces == 1 {
		return p
	}
	if r.Sieving.Choice != Disable {
		steps := math.Ceil(s.span / float64(r.Sieving.Buffer))
		sieved := requests(c.Read, steps, s.span)
		if r.Write {
			sieved += requests(rate, steps, s.span)
		}
		p.consider(Sieved, sieved+s.bytes*copyInCache)
	}
	if r.Sieving.Choice == Enable {
		p.Method = Sieved
	} else if r.Write && c.Mappable && (s.span-s.bytes)/s.pieces <= widestMappedHole {
		faults := mapped.of(1, s.span)
		p.consider(Mapped, faults+s.collisions*(faultCollision+faults/2)+s.bytes*copyFromMemory)
	}
	return p
}

// twoPhase estimates an exchange, whose rounds overlap the aggregators' I/O.
func (c *Costs) twoPhase(r *Request) float64 {
	bytes, span := float64(r.Bytes), float64(r.Hi-r.Lo)
	windows := math.Ceil(span / float64(r.Window))
	aggregators := min(float64(r.Aggregators), math.Ceil(span/float64(max(r.Window, r.SmallestDomain))))
	// Holes are taken to be as long as pieces, and each to end a merged run.
	runs := min(float64(r.Pieces), max(span-bytes, 0)/bytes*float64(r.Pieces)+windows)
	merged := c.share(r, aggregators, runs, span)
	io := c.alone(r, merged)

	exchange := exchangeInMemory
	if c.Nodes > 1 {
		exchange = exchangeByWire
	}
	rounds := min(math.Ceil(windows/aggregators), runs)
	moving := exchange.of(rounds, bytes/float64(r.Ranks))
	busy := io.times[io.Method]
	if r.Write {
		busy += merged.pieces * listingRun
	}
	if c.Cached { // The same cores do both, but for the time that they queue.
		return max(busy, busy/merged.queued+moving) + moving/rounds
	}
	return max(busy, moving) + min(busy, moving)/rounds
}
