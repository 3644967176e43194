package layout

import "unsafe"

// The kernels trust their bounds. A piece of an odd length is moved as words that overlap each
// other but never leave the piece: other ranks may be writing the bytes next to it.

// longestInline is the longest piece that is cheaper to move in place than by a call.
const longestInline = 128

// shortestSplit is the shortest run whose quarters are worth moving side by side. The processor then
// fetches from several pages at once.
const shortestSplit = 16 << 10

// shortRun is the longest run that is cheaper to move than to tell from its neighbours.
const shortRun = 32

// rows addresses evenly spaced pieces.
type rows struct {
	first  unsafe.Pointer
	stride int64
}

type word interface {
	[1]byte | [2]byte | [4]byte | [8]byte | [16]byte
}

func moveWord[W word](dst, src unsafe.Pointer, at int64) {
	*(*W)(unsafe.Add(dst, at)) = *(*W)(unsafe.Add(src, at))
}

func move32(dst, src unsafe.Pointer, at int64) {
	*(*[16]byte)(unsafe.Add(dst, at)) = *(*[16]byte)(unsafe.Add(src, at))
	*(*[16]byte)(unsafe.Add(dst, at+16)) = *(*[16]byte)(unsafe.Add(src, at+16))
}

func moveLong(dst, src unsafe.Pointer, length int64) {
	if length < shortestSplit || !moveLongWide(dst, src, length) {
		copy(unsafe.Slice((*byte)(dst), length), unsafe.Slice((*byte)(src), length))
	}
}

func moveRun(packed, spread unsafe.Pointer, length int64, pack bool) {
	if pack {
		moveLong(packed, spread, length)
	} else {
		moveLong(spread, packed, length)
	}
}

// move moves a flat batch in mem to packed if pack is set, and else from there.
func (b *batch) move(packed rows, mem unsafe.Pointer, pack bool) {
	switch {
	case b.list == nil:
		moveRuns(packed, mem, &b.copies, b.length, b.rows, pack)
	case b.row != nil && b.row.mask != 0 && moveRecords(packed, mem, &b.copies, b.row.mask, b.rows, pack):
	case b.suitsColumns():
		b.moveColumns(packed, mem, pack)
	default:
		for row := range b.rows {
			moveList(packed.at(row), mem, b.at(row), b.list, pack)
		}
	}
}

// suitsColumns reports whether the runs are short, and many rows stay in the cache together.
func (b *batch) suitsColumns() bool {
	runs := b.runsPerRow()
	return b.rows > fewRows && b.length <= shortRun*int64(runs) && (runs <= fewRuns || b.index == nil && b.stride <= closeStride)
}

// moveColumns moves each run of a list for many rows at a time, so that its length is no branch.
func (b *batch) moveColumns(packed rows, mem unsafe.Pointer, pack bool) {
	const rowsAtOnce = 64
	for first := int64(0); first < b.rows; first += rowsAtOnce {
		for i, r := range b.list[:len(b.list)-1] {
			var column copies
			column.setFrom(&b.copies, first)
			column.offset += r.offset
			to := rows{unsafe.Add(packed.at(first), r.pos-b.list[0].pos), packed.stride}
			moveRuns(to, mem, &column, b.list.length(i), min(rowsAtOnce, b.rows-first), pack)
		}
	}
}

// moveRuns moves count runs of length bytes.
func moveRuns(packed rows, mem unsafe.Pointer, spread *copies, length, count int64, pack bool) {
	switch {
	case count == 1:
		moveRun(packed.first, unsafe.Add(mem, spread.at(0)), length, pack)
	case moveRunsWide(packed, mem, spread, length, count, pack):
	case spread.index != nil:
		moveIndexed(packed, mem, spread, length, count, pack)
	case pack:
		moveRows(packed, rows{unsafe.Add(mem, spread.offset), spread.stride}, length, count)
	default:
		moveRows(rows{unsafe.Add(mem, spread.offset), spread.stride}, packed, length, count)
	}
}

func moveIndexed(packed rows, mem unsafe.Pointer, spread *copies, length, count int64, pack bool) {
	switch {
	case length > 32:
		for i := range count {
			moveRun(packed.at(i), unsafe.Add(mem, spread.at(i)), length, pack)
		}
	case length >= 16:
		moveIndexedWords[[16]byte](packed, mem, spread, count, length-16, pack)
	case length >= 8:
		moveIndexedWords[[8]byte](packed, mem, spread, count, length-8, pack)
	case length >= 4:
		moveIndexedWords[[4]byte](packed, mem, spread, count, length-4, pack)
	case length >= 2:
		moveIndexedWords[[2]byte](packed, mem, spread, count, length-2, pack)
	default:
		moveIndexedWords[[1]byte](packed, mem, spread, count, 0, pack)
	}
}

// moveIndexedWords moves pieces of one word and extra bytes, at most a second word.
func moveIndexedWords[W word](packed rows, mem unsafe.Pointer, spread *copies, count, extra int64, pack bool) {
	for i, number := range spread.index[:count] {
		d, s := unsafe.Add(mem, spread.offset+int64(number)*spread.stride), packed.at(int64(i))
		if pack {
			d, s = s, d
		}
		*(*W)(d) = *(*W)(s)
		if extra > 0 {
			*(*W)(unsafe.Add(d, extra)) = *(*W)(unsafe.Add(s, extra))
		}
	}
}

func (r rows) at(i int64) unsafe.Pointer { return unsafe.Add(r.first, i*r.stride) }

// moveRows moves count pieces of length bytes.
func moveRows(dst, src rows, length, count int64) {
	switch {
	case length > longestInline:
		for i := range count {
			moveLong(dst.at(i), src.at(i), length)
		}
	case length > 32:
		moveWideRows(dst, src, length, count)
	case length >= 16:
		moveWordRows[[16]byte](dst, src, length-16, count)
	case length >= 8:
		moveWordRows[[8]byte](dst, src, length-8, count)
	case length >= 4:
		moveWordRows[[4]byte](dst, src, length-4, count)
	case length >= 2:
		moveWordRows[[2]byte](dst, src, length-2, count)
	default:
		moveWordRows[[1]byte](dst, src, 0, count)
	}
}

// moveWordRows moves pieces of one word and extra bytes, at most a second word.
func moveWordRows[W word](dst, src rows, extra, count int64) {
	var d, s int64
	if extra == 0 {
		for ; count >= 4; count -= 4 {
			*(*W)(unsafe.Add(dst.first, d)) = *(*W)(unsafe.Add(src.first, s))
			*(*W)(unsafe.Add(dst.first, d+dst.stride)) = *(*W)(unsafe.Add(src.first, s+src.stride))
			d, s = d+2*dst.stride, s+2*src.stride
			*(*W)(unsafe.Add(dst.first, d)) = *(*W)(unsafe.Add(src.first, s))
			*(*W)(unsafe.Add(dst.first, d+dst.stride)) = *(*W)(unsafe.Add(src.first, s+src.stride))
			d, s = d+2*dst.stride, s+2*src.stride
		}
	}
	for ; count > 0; count-- {
		*(*W)(unsafe.Add(dst.first, d)) = *(*W)(unsafe.Add(src.first, s))
		*(*W)(unsafe.Add(dst.first, d+extra)) = *(*W)(unsafe.Add(src.first, s+extra))
		d, s = d+dst.stride, s+src.stride
	}
}

// moveWideRows moves pieces of 33 to 128 bytes.
func moveWideRows(dst, src rows, length, count int64) {
	for i := range count {
		d, s := dst.at(i), src.at(i)
		move32(d, s, 0)
		if length > 64 {
			move32(d, s, 32)
			move32(d, s, length-64)
		}
		move32(d, s, length-32)
	}
}

// moveList moves the runs of a list that lies at offset in mem.
func moveList(packed, mem unsafe.Pointer, offset int64, list runList, pack bool) {
	if moveListWide(packed, mem, offset, list, pack) {
		return
	}
	runs, ends := list[:len(list)-1], list[1:]
	ends = ends[:len(runs)]
	for i, r := range runs {
		d, s := unsafe.Add(mem, offset+r.offset), unsafe.Add(packed, r.pos-runs[0].pos)
		if pack {
			d, s = s, d
		}
		switch n := ends[i].pos - r.pos; {
		case n > longestInline:
			moveLong(d, s, n)
		case n >= 32:
			// Clamping instead of branching: the lengths in a list defeat the predictor.
			last := n - 32
			move32(d, s, 0)
			move32(d, s, clamp(32, last))
			move32(d, s, clamp(64, last))
			move32(d, s, last)
		case n >= 8:
			last := n - 8
			moveWord[[8]byte](d, s, 0)
			moveWord[[8]byte](d, s, clamp(8, last))
			moveWord[[8]byte](d, s, clamp(16, last))
			moveWord[[8]byte](d, s, last)
		case n >= 4:
			moveWord[[4]byte](d, s, 0)
			moveWord[[4]byte](d, s, n-4)
		default:
			moveWord[[1]byte](d, s, 0)
			moveWord[[1]byte](d, s, n>>1)
			moveWord[[1]byte](d, s, n-1)
		}
	}
}

// clamp is min, which the compiler turns into a branch when the result forms an address.
func clamp(at, last int64) int64 {
	over := last - at
	return at + over&(over>>63)
}
