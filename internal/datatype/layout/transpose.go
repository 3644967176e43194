package layout

import (
	"sync"
	"unsafe"
)

// Copies interleave when each begins just after the one before and reaches far past it, as the
// columns of a matrix do. Moving one copy at a time would fetch each cache line again for every
// copy, so they are moved in tiles: a band of copies, and a strip of each copy's bytes.
const (
	closeStride = 128
	bandRows    = 64
	stripSize   = 2048
	// cacheLine pads the rows of a tile. Rows a power of two apart compete for a few cache sets.
	cacheLine = 64
	// fewRows is the most rows that are too few to be a kernel's loop.
	fewRows = 7
	// columnsAhead is how far ahead of the kernel the memory is prefetched.
	columnsAhead = 4
)

type tile [bandRows * (stripSize + cacheLine)]byte

var tiles = sync.Pool{New: func() any { return new(tile) }}

func (s *summary) interleavesAt(stride int64) bool {
	return s.runs > fewRuns && 0 < stride && stride <= closeStride && stride < s.hi-s.lo
}

func (s *Stream) interleaved() bool { return s.Tile.interleaved || s.Tile.interleavesAt(s.Extent) }

// transpose moves a batch of interleaved copies in mem to the bytes of other from pos on if pack is
// set, and else from there.
func (b *batch) transpose(mem unsafe.Pointer, other *region, pos int64, pack bool) {
	buffer := tiles.Get().(*tile)
	for first := int64(0); first < b.rows; first += bandRows {
		count := min(bandRows, b.rows-first)
		for from := int64(0); from < b.length; from += stripSize {
			width := min(stripSize, b.length-from)
			packed, otherPos := rows{unsafe.Pointer(buffer), width}, pos+first*b.length+from
			if width < b.length || width%(8*cacheLine) == 0 {
				packed.stride += cacheLine
			}
			if !pack {
				other.moveRows(packed, otherPos, b.length, width, count, true)
			}
			b.moveTile(packed, mem, b.at(first), count, from, width, pack)
			if pack {
				other.moveRows(packed, otherPos, b.length, width, count, false)
			}
		}
	}
	tiles.Put(buffer)
}

// moveRows moves count stretches of width bytes, which lie step apart from pos on.
func (r *region) moveRows(packed rows, pos, step, width, count int64, pack bool) {
	if packed.stride == step && width == step {
		width, count = width*count, 1
	}
	for i := range count {
		r.move(packed.at(i), pos+i*step, width, pack)
	}
}

// moveTile moves the width bytes from pos of count copies, of which the first lies at offset.
func (b *batch) moveTile(packed rows, mem unsafe.Pointer, offset, count, pos, width int64, pack bool) {
	var done int64
	var strip batch
	walker{batch: &strip, visit: func() bool {
		first := unsafe.Add(packed.first, done)
		done += strip.size()
		if count <= fewRows {
			for i := range count {
				strip.move(rows{unsafe.Add(first, i*packed.stride), strip.length}, mem, pack)
				strip.offset += b.stride
			}
			return true
		}
		column := batch{copies{stride: b.stride}, count, strip.length, strip.list, strip.row}
		for i := range strip.rows {
			if i+columnsAhead < strip.rows {
				prefetch(mem, strip.at(i+columnsAhead), count*b.stride)
			}
			column.offset = strip.at(i)
			column.move(rows{unsafe.Add(first, i*strip.length), packed.stride}, mem, pack)
		}
		return true
	}}.layout(b.row, offset, pos, width)
}
