package fcoll

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"unsafe"
)

// A selection says which bytes of a window a message stands for. They travel packed, in order.
type selection struct {
	lo, hi, size int64
	grain        int
	// encoded is empty for a single run. Otherwise it has the words of a bitmap, or varints in
	// threes: so many times a gap and then a run, from lo on.
	encoded  []byte
	isBitmap bool
}

// bitmapPays reports whether a bitmap is shorter than a list of runs, and quicker to follow.
func bitmapPays(runs, span int64, grain int) bool {
	const bytesPerRun = 3
	return runs > 1 && bytesPerRun*runs > span>>min(grain+3, 6)
}

// appendBitmap encodes the marks of [s.lo, s.hi).
func (s *selection) appendBitmap(marks bitmap) {
	s.isBitmap = true
	for _, word := range marks.span(s.lo, s.hi) {
		s.encoded = binary.LittleEndian.AppendUint64(s.encoded, word)
		s.size += int64(bits.OnesCount64(word)) << s.grain
	}
}

// appendRuns encodes runs, given by their starts and ends, which reach from s.lo to s.hi.
func (s *selection) appendRuns(runs iter.Seq2[int64, int64]) {
	var count, gap, length int64
	flush := func() {
		for _, number := range [...]int64{count, gap, length} {
			s.encoded = binary.AppendUvarint(s.encoded, uint64(number))
		}
	}
	end := s.lo
	for from, to := range runs {
		if count > 0 && (from-end != gap || to-from != length) {
			flush()
			count = 0
		}
		count, gap, length, end = count+1, from-end, to-from, to
		s.size += length
	}
	if flush(); s.isRun() {
		s.encoded = s.encoded[:0]
	}
}

func (s *selection) isRun() bool { return s.size == s.hi-s.lo }

// origin is the offset for which the first bit of a bitmap stands.
func (s *selection) origin() int64 { return s.lo >> s.grain &^ (wordBits - 1) << s.grain }

// runs yields starts and ends. Those of a bitmap are not joined.
func (s *selection) runs(yield func(from, to int64) bool) {
	switch rest := s.encoded; {
	case len(rest) == 0:
		yield(s.lo, s.hi)
	case s.isBitmap:
		for at := s.origin(); len(rest) >= 8; at, rest = at+wordBits<<s.grain, rest[8:] {
			for word := binary.LittleEndian.Uint64(rest); word != 0; word &= word - 1 {
				if from := at + int64(bits.TrailingZeros64(word))<<s.grain; !yield(from, from+1<<s.grain) {
					return
				}
			}
		}
	default:
		for end := s.lo; len(rest) > 0; {
			var numbers [3]int64
			for i := range numbers {
				number, n := binary.Uvarint(rest)
				if n <= 0 {
					return
				}
				numbers[i], rest = int64(number), rest[n:]
			}
			count, gap, length := numbers[0], numbers[1], numbers[2]
			for range count {
				if end += gap + length; !yield(end-length, end) {
					return
				}
			}
		}
	}
}

// valid reports whether a selection from another rank is safe to use on a window of this size.
func (s *selection) valid(windowSize int64) bool {
	if s.lo < 0 || s.lo >= s.hi || s.hi > windowSize || (s.lo|s.hi)&(1<<s.grain-1) != 0 {
		return false
	}
	end, size := s.lo, int64(0)
	if !s.isBitmap {
		for from, to := range s.runs {
			if from < end || to <= from || to > s.hi {
				return false
			}
			end, size = to, size+to-from
		}
		return size == s.size
	}
	// Counting bits is much quicker than following them.
	first, last := (s.lo-s.origin())>>s.grain, (s.hi-s.origin())>>s.grain-1
	if s.grain >= len(unitMovers) || int64(len(s.encoded)) != 8*(last/wordBits+1) {
		return false
	}
	var word uint64
	for i := range len(s.encoded) / 8 {
		word = s.word(i)
		size += int64(bits.OnesCount64(word)) << s.grain
	}
	return size == s.size && int64(bits.TrailingZeros64(s.word(0))) == first && int64(bits.Len64(word)) == last%wordBits+1
}

func (s *selection) word(i int) uint64 { return binary.LittleEndian.Uint64(s.encoded[8*i:]) }

// below returns how many of the bytes lie below offset.
func (s *selection) below(offset int64) (n int64) {
	if offset >= s.hi {
		return s.size
	}
	for from, to := range s.runs {
		n += max(min(to, offset)-from, 0)
	}
	return n
}

// mark adds the bytes to a bitmap, and reports whether any was there already.
func (s *selection) mark(marks bitmap) (overlaps bool) {
	if !s.isBitmap {
		for from, to := range s.runs {
			overlaps = marks.set(from, to) || overlaps
		}
		return overlaps
	}
	words := marks.span(s.lo, s.hi)
	for i := range words {
		overlaps = overlaps || words[i]&s.word(i) != 0
		words[i] |= s.word(i)
	}
	return overlaps
}

// move packs the bytes out of a window, or unpacks them into it.
func (s *selection) move(packed, window []byte, pack bool) {
	if s.isBitmap {
		unitMovers[s.grain](packed, window[s.origin():s.hi], s.encoded, pack)
		return
	}
	for from, to := range s.runs {
		if pack {
			copy(packed, window[from:to])
		} else {
			copy(window[from:to], packed)
		}
		packed = packed[to-from:]
	}
}

// unitMovers is indexed by the grain. A bitmap never pays at a coarser one.
var unitMovers = [...]func(packed, window, words []byte, pack bool){
	moveUnits[[1]byte], moveUnits[[2]byte], moveUnits[[4]byte], moveUnits[[8]byte],
	moveUnits[[16]byte], moveUnits[[32]byte], moveUnits[[64]byte],
}

type unit interface {
	[1]byte | [2]byte | [4]byte | [8]byte | [16]byte | [32]byte | [64]byte
}

func moveUnits[U unit](packedBytes, windowBytes, words []byte, pack bool) {
	packed, window := unitsOf[U](packedBytes), unitsOf[U](windowBytes)
	for at, n := 0, 0; len(words) >= 8; at, words = at+wordBits, words[8:] {
		word := binary.LittleEndian.Uint64(words)
		for ; pack && word != 0; word, n = word&(word-1), n+1 {
			packed[n] = window[at+bits.TrailingZeros64(word)]
		}
		for ; word != 0; word, n = word&(word-1), n+1 {
			window[at+bits.TrailingZeros64(word)] = packed[n]
		}
	}
}

func unitsOf[U unit](b []byte) []U {
	var u U
	return unsafe.Slice((*U)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/len(u))
}
