package fcoll

import (
	"math/bits"

	"github.com/gompio/gompio/internal/access"
)

const wordBits = 64

// A bitmap has one bit for every 1<<grain bytes of a window. Its methods take byte offsets.
type bitmap struct {
	words []uint64
	grain int
}

// span returns the words that stand for the bytes [lo, hi).
func (b bitmap) span(lo, hi int64) []uint64 {
	first, end := access.WordRange(lo, hi, b.grain)
	return b.words[first:end]
}

// set marks the bytes [lo, hi), and reports whether any was marked already.
func (b bitmap) set(lo, hi int64) bool {
	words, mask := b.span(lo, hi), ^uint64(0)<<(lo>>b.grain%wordBits)
	var common uint64
	for i := range words {
		if i == len(words)-1 {
			mask &= ^uint64(0) >> (wordBits - 1 - (hi-1)>>b.grain%wordBits)
		}
		common |= words[i] & mask
		words[i] |= mask
		mask = ^uint64(0)
	}
	return common != 0
}

// merge adds the marks of another bitmap in [lo, hi), and reports whether any was there already.
func (b bitmap) merge(other bitmap, lo, hi int64) bool {
	words := b.span(lo, hi)
	var common uint64
	for i, marks := range other.span(lo, hi) {
		common |= words[i] & marks
		words[i] |= marks
	}
	return common != 0
}

// coverage returns the marks in the words that stand for [lo, hi). Its Hi is 0 if there are none.
func (b bitmap) coverage(lo, hi int64) access.Coverage {
	first, end := access.WordRange(lo, hi, b.grain)
	for first < end && b.words[first] == 0 {
		first++
	}
	for first < end && b.words[end-1] == 0 {
		end--
	}
	if first >= end {
		return access.Coverage{}
	}
	return access.Coverage{
		Bits: b.words, Grain: b.grain,
		Lo: (first*wordBits + int64(bits.TrailingZeros64(b.words[first]))) << b.grain,
		Hi: (end*wordBits - int64(bits.LeadingZeros64(b.words[end-1]))) << b.grain,
	}
}
