package fcoll

import "math"

// never is a round that does not come.
const never = math.MaxInt64

// domains deals the file to aggregators in units, and cuts each unit into windows. With one
// unit each they are even blocks; with a stripe as the unit they are stripe-cyclic.
// In each round every aggregator serves one window.
type domains struct {
	base, end    int64
	unit, window int64
	aggregators  int64
	perUnit      int64 // windows in a unit
}

func (e *Engine) domainsFor(lo, hi int64) domains {
	d := domains{end: hi, window: e.window, aggregators: int64(len(e.aggregators))}
	if e.stripe > 0 {
		// Starting on a whole cycle keeps stripe i with aggregator i mod n in every call.
		d.unit = e.stripe
		d.base = lo - lo%(d.unit*d.aggregators)
	} else {
		d.base = lo - lo%e.alignment
		d.unit = roundUp(ceilDiv(hi-d.base, d.aggregators), e.alignment)
		d.aggregators = ceilDiv(hi-d.base, d.unit)
	}
	d.perUnit = ceilDiv(d.unit, d.window)
	return d
}

// bounds returns the bytes of an aggregator's window. They may lie past the end.
func (d *domains) bounds(aggregator int, round int64) (lo, hi int64) {
	start := d.base + (round/d.perUnit*d.aggregators+int64(aggregator))*d.unit
	lo = start + round%d.perUnit*d.window
	return lo, min(lo+d.window, start+d.unit)
}

// roundAt returns the first round in which the aggregator's window ends after offset.
func (d *domains) roundAt(aggregator int, offset int64) int64 {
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

// rounds returns the first round that can hold a byte from lo on, and one past the last.
func (d *domains) rounds(lo int64) (first, end int64) {
	first = never
	for aggregator := range int(d.aggregators) {
		first = min(first, d.roundAt(aggregator, lo))
		last := d.roundAt(aggregator, d.end-1)
		if start, _ := d.bounds(aggregator, last); start < d.end {
			last++
		}
		end = max(end, last)
	}
	return first, end
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
func roundUp(a, b int64) int64 { return ceilDiv(a, b) * b }
