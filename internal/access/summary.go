package access

import (
	"math"
	"math/bits"

	"github.com/gompio/gompio/internal/datatype/layout"
)

// A Summary describes the file bytes of an access: one rank's, or those of all.
type Summary struct {
	Lo, Hi int64
	// Ranks counts those with data. Spans adds up the distance from each one's first byte to its last.
	Ranks, Bytes, Pieces, Spans int64
	// Grain is the log of a power of two that divides every piece's offset and length.
	Grain int
	// Unordered says that some view does not move strictly forward through the file.
	Unordered bool
	// Fresh says that a write reaches past what the file held, so that its pages must be made.
	Fresh bool
}

// Idle is the Summary of a rank with no data.
var Idle = Summary{Lo: math.MaxInt64, Grain: 62}

// Summary describes n bytes, from done bytes into the transfer.
func (t *Transfer) Summary(done, n int64) Summary {
	if n == 0 {
		return Idle
	}
	lo, hi, _ := t.File.Span(t.FilePos+done, n)
	return Summary{
		Lo: lo, Hi: hi, Ranks: 1, Bytes: n, Pieces: t.File.Pieces(t.FilePos+done, n), Spans: hi - lo,
		Grain:     min(t.File.Grain(), bits.TrailingZeros64(uint64(lo|hi))),
		Unordered: t.File.Order() != layout.Disjoint,
	}
}

// Add takes in another rank's access.
func (s *Summary) Add(other *Summary) {
	s.Lo, s.Hi = min(s.Lo, other.Lo), max(s.Hi, other.Hi)
	s.Ranks, s.Bytes, s.Pieces, s.Spans = s.Ranks+other.Ranks, s.Bytes+other.Bytes, s.Pieces+other.Pieces, s.Spans+other.Spans
	s.Grain, s.Unordered = min(s.Grain, other.Grain), s.Unordered || other.Unordered
	s.Fresh = s.Fresh || other.Fresh
}

// Extend takes in the same rank's next access, which lies after those before.
func (s *Summary) Extend(next *Summary) {
	joined := s.Hi == next.Lo && s.Ranks > 0
	if s.Add(next); s.Ranks > 0 {
		s.Ranks, s.Spans = 1, s.Hi-s.Lo
	}
	if joined {
		s.Pieces--
	}
}
