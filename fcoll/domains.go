package fcoll

import "math/bits"

// Domains deals the file to aggregators in units: an even block for each, or stripe after stripe
// if the file has several storage targets. An aggregator's domain is a row of segments, each
// a range of the file within one unit. In a round it serves one window, which is one segment, or
// several if the window is larger than a stripe.
type Domains struct {
	lo, hi        int64 // of the access
	base          int64 // where the first unit starts
	unit, segment int64
	perUnit       int64 // segments in a unit
	perWindow     int64 // segments in a window
	aggregators   int64
	cyclic        bool
}

// Split deals the bytes [lo, hi) to at most so many aggregators.
func (g Geometry) Split(lo, hi int64, aggregators int, write bool) Domains {
	if write {
		aggregators = g.writersAmong(aggregators)
	}
	d := Domains{lo: lo, hi: hi, aggregators: int64(aggregators), perWindow: 1, cyclic: g.targets > 0 && aggregators > 1}
	if !d.cyclic {
		// A small access keeps to one aggregator even across a boundary, so that no other opens the file.
		d.aggregators = min(d.aggregators, ceilDiv(hi-lo, g.smallestDomain))
	}
	d.segment = g.windowFor((hi - lo) / d.aggregators)
	if d.cyclic {
		// Starting on a whole cycle keeps stripe i with aggregator i mod n in every access.
		cycle := g.Stripe * d.aggregators
		d.unit, d.base = g.Stripe, lo-lo%cycle
		d.perWindow = min(max(d.segment/d.unit, 1), ceilDiv(hi-d.base, cycle))
	} else {
		d.base = lo - lo%g.alignment
		d.unit = roundUp(ceilDiv(hi-d.base, d.aggregators), g.alignment)
		d.aggregators = ceilDiv(hi-d.base, d.unit)
	}
	d.segment = min(d.segment, d.unit)
	d.perUnit = ceilDiv(d.unit, d.segment)
	return d
}

// Count returns how many aggregators have a domain. They are the first ones.
func (d *Domains) Count() int { return int(d.aggregators) }

// Cyclic reports whether stripes are dealt in turn. If not, each domain is one block.
func (d *Domains) Cyclic() bool { return d.cyclic }

// Owner returns the aggregator that serves the byte at offset.
func (d *Domains) Owner(offset int64) int { return int((offset - d.base) / d.unit % d.aggregators) }

// Segment returns the bytes of one of an aggregator's segments. They may lie outside the access.
func (d *Domains) Segment(aggregator int, index int64) (lo, hi int64) {
	start := d.base + (index/d.perUnit*d.aggregators+int64(aggregator))*d.unit
	lo = start + index%d.perUnit*d.segment
	return max(lo, d.firstPage()), min(lo+d.segment, start+d.unit)
}

// firstPage is where segments are cut off, so that a small access needs a small window.
func (d *Domains) firstPage() int64 { return d.lo &^ (pageSize - 1) }

// segmentAt returns the first of an aggregator's segments that ends after offset.
func (d *Domains) segmentAt(aggregator int, offset int64) int64 {
	unit, within := (offset-d.base)/d.unit, (offset-d.base)%d.unit
	cycle, owner := unit/d.aggregators, int(unit%d.aggregators)
	switch {
	case owner == aggregator:
		return cycle*d.perUnit + within/d.segment
	case owner < aggregator:
		return cycle * d.perUnit
	}
	return (cycle + 1) * d.perUnit
}

// roundsOf returns the first round in which an aggregator can have a byte, and one past the last.
// They are never and 0 if the access misses its domain.
func (d *Domains) roundsOf(aggregator int) (first, end int64) {
	first, end = d.segmentAt(aggregator, d.lo), d.segmentAt(aggregator, d.hi-1)
	if d.Owner(d.hi-1) == aggregator {
		end++
	}
	if first == end {
		return never, 0
	}
	return first / d.perWindow, ceilDiv(end, d.perWindow)
}

// rounds is roundsOf for all aggregators together.
func (d *Domains) rounds() (first, end int64) {
	first = never
	for aggregator := range d.Count() {
		from, to := d.roundsOf(aggregator)
		first, end = min(first, from), max(end, to)
	}
	return first, end
}

// pitch is the distance between the segments in a window.
func (d *Domains) pitch() int64 { return roundUp(min(d.segment, d.hi-d.firstPage()), wordBits) }

func (d *Domains) windowSize() int64 { return d.perWindow * d.pitch() }

// grain returns the log of a power of two that divides every segment's bounds. No word of a
// bitmap at that grain stands for bytes of two segments.
func (d *Domains) grain() int {
	edges := d.base | d.unit | d.segment | d.firstPage()
	if d.perWindow > 1 {
		edges |= d.pitch() / wordBits
	}
	return bits.TrailingZeros64(uint64(edges))
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
func roundUp(a, b int64) int64 { return ceilDiv(a, b) * b }
