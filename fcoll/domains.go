package fcoll

import (
	"math"
	"math/bits"
)

// Domains deals the file to aggregators in units, and cuts each unit into windows. With one
// unit each they are even blocks; with a stripe as the unit they are stripe-cyclic.
// In each round every aggregator serves one window.
type Domains struct {
	base, start, end int64
	unit, window     int64
	aggregators      int64
	perUnit          int64 // windows in a unit
}

// Split deals the bytes [lo, hi) to at most so many aggregators.
func (g Geometry) Split(lo, hi int64, aggregators int) Domains {
	d := Domains{start: lo, end: hi, window: g.Window, aggregators: int64(aggregators)}
	if g.Stripe > 0 {
		// Starting on a whole cycle keeps stripe i with aggregator i mod n in every call.
		d.unit = g.Stripe
		d.base = lo - lo%(d.unit*d.aggregators)
	} else {
		d.base = lo - lo%g.alignment
		d.unit = roundUp(ceilDiv(hi-d.base, d.aggregators), g.alignment)
		d.aggregators = ceilDiv(hi-d.base, d.unit)
	}
	d.perUnit = ceilDiv(d.unit, d.window)
	return d
}

// Count returns how many aggregators have a domain. They are the first ones.
func (d *Domains) Count() int { return int(d.aggregators) }

// Owner returns the aggregator that serves the byte at offset.
func (d *Domains) Owner(offset int64) int { return int((offset - d.base) / d.unit % d.aggregators) }

// Grain returns the log of a power of two that divides the start of every window.
func (d *Domains) Grain() int { return bits.TrailingZeros64(uint64(d.base | d.unit | d.window)) }

// Bounds returns the bytes of an aggregator's window. They may lie past the end.
func (d *Domains) Bounds(aggregator int, round int64) (lo, hi int64) {
	start := d.base + (round/d.perUnit*d.aggregators+int64(aggregator))*d.unit
	lo = start + round%d.perUnit*d.window
	return lo, min(lo+d.window, start+d.unit)
}

// RoundAt returns the first round in which the aggregator's window ends after offset.
func (d *Domains) RoundAt(aggregator int, offset int64) int64 {
	unit, within := (offset-d.base)/d.unit, (offset-d.base)%d.unit
	cycle, owner := unit/d.aggregators, int(unit%d.aggregators)
	switch {
	case owner == aggregator:
		return cycle*d.perUnit + within/d.window
	case owner < aggregator:
		return cycle * d.perUnit
	}
	return (cycle + 1) * d.perUnit
}

// Rounds returns the first round that can hold a byte, and one past the last.
func (d *Domains) Rounds() (first, end int64) {
	first = math.MaxInt64
	for aggregator := range int(d.aggregators) {
		first = min(first, d.RoundAt(aggregator, d.start))
		last := d.RoundAt(aggregator, d.end-1)
		if start, _ := d.Bounds(aggregator, last); start < d.end {
			last++
		}
		end = max(end, last)
	}
	return first, end
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
func roundUp(a, b int64) int64 { return ceilDiv(a, b) * b }
