package fcoll

import (
	"math/bits"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/datatype/layout"
)

// Over a page cache the exchange costs one more copy of each byte. It pays below these
// average piece sizes. Writes gain sooner, since they queue on the inode's lock anyway.
const (
	cachedReadPiece  = 8 << 10
	cachedWritePiece = 256 << 10
)

const triflingSpan = 16 << 10

// farthestWindow keeps window arithmetic clear of overflow.
const farthestWindow = 1 << 61

// Describe returns one rank's share of the summary from which all ranks plan.
func Describe(t *access.Transfer) access.Summary {
	if t.Length == 0 {
		return access.Idle
	}
	lo, hi, _ := t.File.Span(t.FilePos, t.Length)
	return access.Summary{
		Ranks: 1, Bytes: t.Length, Pieces: t.File.Pieces(t.FilePos, t.Length), Spans: hi - lo,
		Lo: lo, Hi: hi,
		Grain:     min(t.File.Grain(), bits.TrailingZeros64(uint64(lo|hi))),
		Unordered: t.File.Order() != layout.Disjoint,
	}
}

// Obstacle returns why the two-phase path cannot serve an access, or "".
func Obstacle(all *access.Summary) string {
	switch {
	case all.Unordered:
		return "a view repeats or reorders bytes"
	case all.Hi > farthestWindow:
		return "the access lies past byte 2^61"
	}
	return ""
}

// Trifling reports whether a rank can read t by itself in about the time of an agreement.
func (e *Engine) Trifling(t *access.Transfer) bool {
	if !e.cached || t.Length == 0 || t.Length > triflingSpan {
		return false
	}
	lo, hi, _ := t.File.Span(t.FilePos, t.Length)
	return hi-lo <= triflingSpan
}

// Pays reports whether the exchange should beat independent I/O, and why.
func (e *Engine) Pays(write bool, all *access.Summary) (bool, string) {
	span := all.Hi - all.Lo
	interleaved := all.Spans > span
	piece := all.Bytes / max(all.Pieces, 1)
	switch {
	case all.Ranks < 2:
		return false, "only one rank has data"
	case e.geometry.Stripe > 0 && interleaved:
		return true, "ranks interleave on a striped file"
	case (span-all.Bytes)/max(all.Pieces, 1) > e.requestBytes && span/2 > all.Bytes:
		return false, "the pieces lie too far apart to merge"
	case piece >= e.largePiece(write):
		return false, "the pieces are large already"
	case interleaved:
		return true, "small pieces interleave"
	case all.Spans/all.Ranks >= e.largePiece(write):
		return false, "each rank has a large stretch to itself"
	case e.cached && !write:
		return false, "small cached reads run side by side"
	}
	return true, "small neighbouring requests merge"
}

func (e *Engine) largePiece(write bool) int64 {
	switch {
	case !e.cached:
		return max(e.Window(), e.requestBytes)
	case write:
		return cachedWritePiece
	}
	return cachedReadPiece
}
