// Package layout describes which bytes a datatype covers, without ever expanding a regular type,
// and moves those bytes.
//
// An "offset" is a place in memory or in a file. A "pos" counts data bytes in the type's own order.
// A "run" is a stretch of adjacent bytes.
package layout

import "sync"

// Order says how successive runs relate.
type Order int

// The orders, from strictest to loosest.
const (
	Disjoint    Order = iota // every byte lies after the one before it
	Overlapping              // no run starts before the one before it, but some bytes repeat
	Unordered                // some run starts before the one before it
)

type kind uint8

const (
	kindRun      kind = iota // size adjacent bytes
	kindRepeat               // count copies of child, stride apart
	kindIndexed              // a copy of child at stride times each number in index
	kindList                 // the runs in list
	kindSequence             // the layouts in parts
)

// fewRuns is the most runs that a layout keeps as a list besides its tree. It bounds both the
// cost of expanding and the tree descents per piece moved.
const fewRuns = 16

// fewParts is the most parts that a parent takes over from a sequence. So a type that was grown one
// piece at a time gives a shallow tree.
const fewParts = 32

// Layout is an immutable tree of runs. Everything inside is relative to its first data byte, so
// a parent ignores the displacement of its children and one child can serve many parents.
type Layout struct {
	summary
	first int64 // displacement of the first data byte
	kind  kind

	count, stride int64
	child         *Layout
	list          runList
	// mask has a bit for each data byte of a short record: a few ascending runs within 64 bytes.
	mask uint64
	*irregular
}

// irregular is what only indexed layouts, lists and sequences have. Their copies, runs and parts
// are called members.
type irregular struct {
	index []int32
	joins []int32 // the copies whose first run continues the last run of the copy before
	parts []part

	once sync.Once
	tree boundsTree
}

// runList holds runs that do not join, then a sentinel whose pos ends the last of them.
type runList []run

type run struct{ offset, pos int64 }

type part struct {
	offset, pos int64
	firstRun    int64 // index of the parent's run that holds this part's first byte
	layout      *Layout
}

// summary is what can be known about a layout without descending into it.
type summary struct {
	size        int64
	lo, hi      int64 // least and one past greatest offset
	end         int64 // one past the offset of the last data byte
	lastRun     int64 // offset of the last run
	runs        int64
	edges       int64 // OR of numbers whose sums give every inner start and end of a run
	revisits    bool  // some byte does not lie after the one before it
	decreases   bool  // some run starts before the one before it
	interleaved bool  // it holds a repeat whose copies interleave
}

var empty = &Layout{}

// Element returns the layout of one run of size bytes at displacement 0.
func Element(size int64) *Layout {
	return &Layout{summary: runSummary(size)}
}

func runSummary(size int64) summary {
	return summary{size: size, hi: size, end: size, runs: min(size, 1)}
}

// Size returns the number of data bytes.
func (l *Layout) Size() int64 { return l.size }

// Bounds returns the least offset and one past the greatest; both are 0 for an empty layout.
func (l *Layout) Bounds() (lo, hi int64) { return l.first + l.lo, l.first + l.hi }

// Order returns the order of the layout's runs.
func (l *Layout) Order() Order { return orderOf(l.revisits, l.decreases) }

func orderOf(revisits, decreases bool) Order {
	switch {
	case !revisits:
		return Disjoint
	case !decreases:
		return Overlapping
	}
	return Unordered
}

// flat reports whether one loop can move copies of l.
func (l *Layout) flat() bool { return l.kind == kindRun || l.list != nil }

// repeated summarises count > 1 copies of s, stride apart.
func (s *summary) repeated(c *Checked, count, stride int64) summary {
	last := c.Mul(count-1, stride)
	r := summary{
		size:        c.Mul(count, s.size),
		lo:          c.Add(s.lo, min(last, 0)),
		hi:          c.Add(s.hi, max(last, 0)),
		end:         last + s.end,
		runs:        (count-1)*s.runsPerStep(stride) + s.runs,
		revisits:    s.revisits || stride < s.end,
		decreases:   s.decreases || stride < s.lastRun,
		interleaved: s.interleaved || s.interleavesAt(stride),
	}
	if r.runs > 1 {
		r.lastRun, r.edges = last+s.lastRun, s.edges|s.end|stride
	}
	return r
}

// runsPerStep returns the runs that each further copy adds: one fewer if copies join.
func (s *summary) runsPerStep(stride int64) int64 {
	if stride == s.end {
		return s.runs - 1
	}
	return s.runs
}

// extend appends next, whose first byte lies at offset, to the non-empty s.
func (s *summary) extend(c *Checked, offset int64, next *summary) {
	s.size = c.Add(s.size, next.size)
	s.lo = min(s.lo, c.Add(offset, next.lo))
	s.hi = max(s.hi, c.Add(offset, next.hi))
	s.edges |= s.end | offset | next.edges
	s.revisits = s.revisits || next.revisits || offset < s.end
	s.decreases = s.decreases || next.decreases || offset < s.lastRun
	s.interleaved = s.interleaved || next.interleaved
	added := next.runs
	if offset == s.end {
		added--
	}
	if s.runs += added; added > 0 {
		s.lastRun = offset + next.lastRun
	}
	s.end = offset + next.end
}

// find returns the index of the run that holds pos; the sentinel's if pos is at or past the end.
func (list runList) find(pos int64) int {
	i := 0
	for n := len(list); n > 1; {
		half := n / 2
		if list[i+half].pos <= pos {
			i += half
		}
		n -= half
	}
	return i
}

func (list runList) length(i int) int64 { return list[i+1].pos - list[i].pos }

// findPart returns the index of the part that holds pos.
func (l *Layout) findPart(pos int64) int {
	i, parts := 0, l.parts
	for n := len(parts); n > 1; {
		half := n / 2
		if parts[i+half].pos <= pos {
			i += half
		}
		n -= half
	}
	return i
}

// indexOffset returns the offset of copy i of an indexed layout.
func (l *Layout) indexOffset(i int64) int64 {
	return (int64(l.index[i]) - int64(l.index[0])) * l.stride
}
