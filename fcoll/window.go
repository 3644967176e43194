package fcoll

import (
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
)

// A window mirrors the segments that one aggregator serves in one round. It lies in a node's
// memory, and is the aggregator's own or a relay.
type window struct {
	*windowHeader
	marks []uint64
	data  []byte
}

type windowHeader struct {
	// Pieces are marked one at a time, in the order in which they queued, and copied side by side.
	queued, marked, copied group.Gate
	// lo and hi bound the marked bytes. The window is empty while hi is 0.
	lo, hi int64
	// held is how far the file reached into the window when it was read.
	held int64
	// soonest, in a relay, is never less the next round in which any rank has bytes for it.
	soonest atomic.Int64
}

// windowLayout returns where a window's data starts, and the memory that it takes. The marks
// follow the header, so that a small access touches few cache lines.
func windowLayout(size int64) (dataAt, footprint int64) {
	dataAt = roundUp(cacheLine+8*ceilDiv(size, wordBits), pageSize)
	return dataAt, dataAt + roundUp(size, pageSize)
}

func newWindow(memory []byte, size int64) (w window, rest []byte) {
	dataAt, footprint := windowLayout(size)
	return window{
		windowHeader: (*windowHeader)(unsafe.Pointer(&memory[0])),
		marks:        unsafe.Slice((*uint64)(unsafe.Pointer(&memory[cacheLine])), ceilDiv(size, wordBits)),
		data:         memory[dataAt : dataAt+size],
	}, memory[footprint:]
}

func (w *window) extend(lo, hi int64) {
	if w.hi == 0 || lo < w.lo {
		w.lo = lo
	}
	w.hi = max(w.hi, hi)
}

// empty forgets the marks. The data stays.
func (w *window) empty(grain int) {
	if w.hi > 0 {
		clear(bitmap{w.marks, grain}.span(w.lo, w.hi))
		w.hi = 0
	}
}

// A piece is the part of this rank's transfer that falls in one segment. Its file offsets count
// from the start of the window.
type piece = access.Transfer

func bounds(p *piece) (lo, hi int64) {
	return p.File.Offset(p.FilePos), p.File.Offset(p.FilePos+p.Length-1) + 1
}

// bitsPerRun is the density from which marking a whole bitmap beats marking run by run.
const bitsPerRun = 256

// put marks a piece in a window and, for a write, copies it in. Holes shorter than bridge may be
// marked too. A piece that overlaps an earlier one waits for those and copies alone, so that no
// byte has two writers at once.
func (l *loop) put(ctx context.Context, w *window, p *piece, bridge int64) error {
	g, marks := l.group, bitmap{w.marks, l.grain}
	lo, hi := bounds(p)
	dense := bridge == 0 && p.File.Pieces(p.FilePos, p.Length) > 1+(hi-lo)>>l.grain/bitsPerRun
	if dense {
		p.File.Mark(l.blankMarks(lo, hi).words, l.grain, p.FilePos, p.Length)
	}

	turn := g.Advance(&w.queued, 1) - 1
	if err := g.Await(ctx, &w.marked, turn); err != nil {
		return err
	}
	w.extend(lo, hi)
	var overlaps bool
	switch {
	case dense:
		overlaps = marks.merge(l.marks, lo, hi)
	case bridge > 0:
		markBridging(marks, p, bridge)
	default:
		p.File.EachRun(p.FilePos, p.Length, func(offset, length int64) bool {
			overlaps = marks.set(offset, offset+length) || overlaps
			return true
		})
	}
	if p.Write && overlaps {
		if err := g.Await(ctx, &w.copied, turn); err != nil {
			return err
		}
		defer g.Advance(&w.marked, 1)
	} else {
		g.Advance(&w.marked, 1)
	}
	if p.Write {
		// Ranks that all started at the front would take each cache line from each other again and again.
		var from int64
		if p.Length >= 2*pageSize {
			from = p.Before(lo + (hi-lo)/int64(len(l.node.ranks))*int64(l.node.topology.Place(g.Rank())))
		}
		p.CopyWindow(w.data, 0, from, p.Length-from)
		p.CopyWindow(w.data, 0, 0, from)
	}
	g.Advance(&w.copied, 1)
	return nil
}

// markBridging marks a piece in strides of bridge bytes, however many runs each of them holds.
func markBridging(marks bitmap, p *piece, bridge int64) {
	for done := int64(0); done < p.Length; {
		lo := p.File.Offset(p.FilePos + done)
		done = p.Before(lo + bridge)
		marks.set(lo, p.File.Offset(p.FilePos+done-1)+1)
	}
}

// blankMarks returns this rank's own bitmap, cleared for the bytes [lo, hi).
func (l *loop) blankMarks(lo, hi int64) bitmap {
	if _, end := access.WordRange(lo, hi, l.grain); int64(len(l.marks.words)) < end {
		l.marks.words = make([]uint64, ceilDiv(l.domains.windowSize()>>l.grain+1, wordBits))
	}
	l.marks.grain = l.grain
	clear(l.marks.span(lo, hi))
	return l.marks
}

// get copies a piece that was read out of a window.
func (l *loop) get(w *window, p *piece) {
	p.CopyWindow(w.data, 0, 0, l.clip(p, w.held))
}

// clip returns how much of a piece lies in the part of its window that the file holds.
func (l *loop) clip(p *piece, held int64) int64 {
	n := p.Before(held)
	if n < p.Length {
		l.readTo = min(l.readTo, l.transfer.File.Offset(p.FilePos+n))
	}
	return n
}
