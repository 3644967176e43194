package layout

import (
	"iter"
	"math"
	"math/bits"
	"sort"
)

// maxGrain is the log2 of the largest grain reported.
const maxGrain = 20

// Stream is Tile repeated without end: tile i is displaced by Origin+i*Extent.
// A stream with an empty tile has no bytes; asking where one lies is a caller's bug.
type Stream struct {
	Tile           *Layout
	Origin, Extent int64
}

var oneByte = Element(1)

// Dense returns the stream whose byte pos lies at origin+pos.
func Dense(origin int64) Stream { return Stream{oneByte, origin, 1} }

// start returns the offset of byte 0.
func (s Stream) start() int64 { return s.Origin + s.Tile.first }

func (s Stream) gapless() bool { return s.Tile.kind == kindRun && s.Tile.size == s.Extent }

// Order returns the order of the stream's runs, the step from tile to tile included.
func (s Stream) Order() Order {
	t := s.Tile
	if t.size == 0 {
		return Disjoint
	}
	return orderOf(t.revisits || s.Extent < t.end, t.decreases || s.Extent < t.lastRun)
}

// Grain returns the log2 of a power of two, at most 2^20, that divides the offset and length of
// every run. A stream without gaps gives 20 wherever it starts.
func (s Stream) Grain() int {
	if s.gapless() || s.Tile.size == 0 {
		return maxGrain
	}
	return bits.TrailingZeros64(uint64(s.start() | s.Tile.edges | s.Tile.end | s.Extent | 1<<maxGrain))
}

// Offset returns where byte pos lies. For an empty tile it returns Origin.
func (s Stream) Offset(pos int64) int64 {
	if s.gapless() || s.Tile.size == 0 {
		return s.start() + min(s.Tile.size, 1)*pos
	}
	offset, _ := locateInRepeat(s.Tile, s.Extent, pos)
	return s.start() + offset
}

// Span returns the least offset and one past the greatest among the n > 0 bytes from pos.
// It is not ok if they overflow an int64, or if the stream has no bytes.
func (s Stream) Span(pos, n int64) (lo, hi int64, ok bool) {
	var c Checked
	start, end := c.Add(s.Origin, s.Tile.first), c.Add(pos, n)
	switch {
	case c.overflowed || s.Tile.size == 0:
		return 0, 0, false
	case s.gapless():
		lo, hi = pos, end
	default:
		lo, hi = spanOfRepeat(&c, s.Tile, s.Extent, pos, n)
	}
	lo, hi = c.Add(start, lo), c.Add(start, hi)
	return lo, hi, !c.overflowed
}

// BytesBelow returns how many data bytes of a Disjoint stream lie at offsets below offset.
func (s Stream) BytesBelow(offset int64) int64 {
	var c Checked
	limit := c.Sub(offset, c.Add(s.Origin, s.Tile.first))
	switch {
	case limit <= 0 || s.Tile.size == 0:
		return 0
	case s.gapless():
		return limit
	case s.Extent <= 0:
		return math.MaxInt64
	}
	return c.Add(c.Mul(limit/s.Extent, s.Tile.size), s.Tile.bytesBelow(limit%s.Extent))
}

// FirstBeyond returns how many of the n bytes from pos come before the first that lies at or past
// offset. The stream may have any order.
func (s Stream) FirstBeyond(offset, pos, n int64) int64 {
	if n <= 0 || s.Tile.size == 0 {
		return 0
	}
	if s.Order() == Disjoint {
		return min(max(s.BytesBelow(offset)-pos, 0), n)
	}
	reaches := func(last int) bool {
		_, hi, _ := s.Span(pos, int64(last)+1)
		return hi > offset
	}
	if !reaches(int(n - 1)) {
		return n
	}
	return int64(sort.Search(int(n), reaches))
}

// Contiguous reports whether the n bytes from pos form one run.
func (s Stream) Contiguous(pos, n int64) bool { return s.Pieces(pos, n) == 1 }

// Pieces returns the number of runs that the n bytes from pos form, and at least 1.
func (s Stream) Pieces(pos, n int64) int64 {
	if n <= 1 || s.gapless() || s.Tile.size == 0 {
		return 1
	}
	_, first := locateInRepeat(s.Tile, s.Extent, pos)
	_, last := locateInRepeat(s.Tile, s.Extent, pos+n-1)
	return last - first + 1
}

// Runs yields the offset and length of each run among the n bytes from pos.
func (s Stream) Runs(pos, n int64) iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) { s.EachRun(pos, n, yield) }
}

// EachRun is Runs for hot paths: what yield captures stays on the stack, wherever it is called.
func (s Stream) EachRun(pos, n int64, yield func(offset, length int64) bool) {
	var start, length int64
	var b batch
	finished := walker{batch: &b, visit: func() bool {
		for row := range b.rows {
			for i := range b.runsPerRow() {
				offset, more := b.run(row, i)
				if length > 0 && offset == start+length {
					length += more
					continue
				}
				if length > 0 && !yield(start, length) {
					return false
				}
				start, length = offset, more
			}
		}
		return true
	}}.stream(&s, pos, n)
	if finished && length > 0 {
		yield(start, length)
	}
}
