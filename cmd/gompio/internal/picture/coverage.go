package picture

import "slices"

const (
	// coverageParts is how many parts a span is examined in, and so how many samples a huge one gets.
	coverageParts = 1024
	// samplePieces is how many pieces are looked at in a range when there are too many in all.
	samplePieces = 128
	// listed is how many places of holes and of overlaps are kept.
	listed = 4
)

// Findings are the bytes of a range that no rank accesses, and those accessed more than once.
type Findings struct {
	Holes    Places `json:"holes"`
	Overlaps Places `json:"overlaps"`
	// Sampled says that there were too many pieces to compare all. What was found is real,
	// but there may be more.
	Sampled bool `json:"sampled"`
}

// Places counts bytes, and lists the first few ranges of them.
type Places struct {
	Bytes int64   `json:"bytes"`
	First []Range `json:"first"`
}

func (p *Places) add(r Range) {
	p.Bytes += r.size()
	p.First = extend(p.First, r)
	p.First = p.First[:min(len(p.First), listed)]
}

// totals are what arithmetic alone tells of a range.
type totals struct {
	present       tracks
	bytes, pieces int64
}

func (all tracks) totals(r Range) (c totals) {
	for i := range all {
		if pos, n := all[i].within(r); n > 0 {
			c.present = append(c.present, all[i])
			c.bytes = min(c.bytes+n, 4*MaxOffset)
			c.pieces = min(c.pieces+all[i].stream.Pieces(pos, n), 4*MaxOffset)
		}
	}
	return c
}

func (c totals) ranks() []int {
	ranks := make([]int, len(c.present))
	for i := range c.present {
		ranks[i] = c.present[i].rank
	}
	return slices.Compact(ranks)
}

// allowance returns how many pieces may be looked at in each part of a range.
func (c totals) allowance() int64 {
	if c.pieces <= MaxPieces {
		return 4 * MaxOffset
	}
	return samplePieces
}

func (all tracks) coverage(span Range) Findings {
	f := Findings{Holes: Places{First: []Range{}}, Overlaps: Places{First: []Range{}}}
	allowance, step := all.totals(span).allowance(), ceilDiv(span.size(), coverageParts)
	for start := span.Start; start < span.End; start += step {
		part := Range{start, start + step}.clip(span)
		f.examine(part, all.totals(part), allowance)
	}
	return f
}

// examine compares the pieces at the start of r, as many as allowed, and only counts the rest.
func (f *Findings) examine(r Range, c totals, allowance int64) {
	head, inHead := r, c
	// Each track may put one piece in any range, however short.
	for enough := allowance + int64(len(c.present)); inHead.pieces > enough; inHead = inHead.present.totals(head) {
		head.End = head.Start + max(head.size()/ceilDiv(inHead.pieces, enough), 1)
	}
	f.compare(head, inHead)
	if rest := (Range{head.End, r.End}); rest.size() > 0 {
		f.estimate(rest, c.present.totals(rest))
	}
}

func (f *Findings) compare(r Range, c totals) {
	runs := make([]Range, 0, c.pieces)
	for _, t := range c.present {
		for offset, length := range t.stream.Runs(t.within(r)) {
			runs = append(runs, Range{offset, offset + length})
		}
	}
	once, again := merge(runs)
	for _, overlap := range again {
		f.Overlaps.add(overlap)
	}
	for _, run := range once {
		f.Holes.add(Range{r.Start, run.Start})
		r.Start = run.End
	}
	f.Holes.add(r)
}

// estimate adds the least that the count of bytes proves. For one track that is the truth.
func (f *Findings) estimate(r Range, c totals) {
	f.Sampled = f.Sampled || len(c.present) > 1
	if excess := c.bytes - r.size(); excess > 0 {
		f.Overlaps.Bytes += ceilDiv(excess, int64(len(c.present)-1))
	} else {
		f.Holes.Bytes -= excess
	}
}
