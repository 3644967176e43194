package access

import (
	"iter"
	"math/bits"
)

// Coverage records which bytes of a window hold data: one bit for every 1<<Grain bytes.
// Every covered byte lies in [Lo, Hi), whose own first and last bytes are covered.
type Coverage struct {
	Bits   []uint64
	Grain  int
	Lo, Hi int64
}

// WordRange returns the words of a bitmap that stand for the bytes [lo, hi).
func WordRange(lo, hi int64, grain int) (first, end int64) {
	return lo >> grain >> 6, (hi-1)>>grain>>6 + 1
}

// Runs yields the start and end of each covered run.
func (c Coverage) Runs() iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		for start := c.Lo; start < c.Hi; {
			end := c.next(start, ^uint64(0))
			if !yield(start, end) {
				return
			}
			start = c.next(end, 0)
		}
	}
}

// Whole reports whether there is no hole.
func (c Coverage) Whole() bool { return c.next(c.Lo, ^uint64(0)) == c.Hi }

// Count returns the number of runs.
func (c Coverage) Count() (runs int64) {
	first, end := WordRange(c.Lo, c.Hi, c.Grain)
	var carry uint64
	for _, word := range c.Bits[first:end] {
		runs += int64(bits.OnesCount64(word &^ (word<<1 | carry)))
		carry = word >> 63
	}
	return runs
}

// next returns the first offset from start on whose bit differs from those of skip, or Hi.
func (c Coverage) next(start int64, skip uint64) int64 {
	for bit, end := start>>c.Grain, c.Hi>>c.Grain; bit < end; bit = (bit | 63) + 1 {
		if differing := (c.Bits[bit>>6] ^ skip) >> (bit & 63); differing != 0 {
			return min((bit+int64(bits.TrailingZeros64(differing)))<<c.Grain, c.Hi)
		}
	}
	return c.Hi
}
