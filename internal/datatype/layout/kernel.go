package layout

import "unsafe"

// The kernels trust their bounds. A piece of an odd length is moved as words that overlap each
// other but never leave the piece: other ranks may be writing the bytes next to it.

// longestInline is the longest piece that is cheaper to move in place than by a call.
const longestInline = 128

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
	copy(unsafe.Slice((*byte)(dst), length), unsafe.Slice((*byte)(src), length))
}

func (r rows) at(i int64) unsafe.Pointer { return unsafe.Add(r.first, i*r.stride) }

// moveRows moves count pieces of length bytes.
func moveRows(dst, src rows, length, count int64) {
	switch {
	case length > longestInline || count == 1:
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

// moveLists moves a batch of lists between the packed bytes and the memory they are spread over.
func moveLists(packed, mem unsafe.Pointer, b *batch, pack bool) {
	runs, ends := b.list[:len(b.list)-1], b.list[1:]
	ends = ends[:len(runs)]
	for row := range b.rows {
		offset, pos := b.offset+row*b.stride, row*b.length-runs[0].pos
		for i, r := range runs {
			d, s := unsafe.Add(mem, offset+r.offset), unsafe.Add(packed, pos+r.pos)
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
}

// clamp is min, which the compiler turns into a branch when the result forms an address.
func clamp(at, last int64) int64 {
	over := last - at
	return at + over&(over>>63)
}
