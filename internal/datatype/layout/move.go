package layout

import "unsafe"

const (
	// longRun is the length from which a run pays for a tree descent on the other side of a Copy.
	longRun = 2048
	// bounceSize keeps Copy's intermediate buffer in the first-level cache.
	bounceSize = 8192
)

// Pack fills dst with the stream's bytes from pos on. Offsets index mem.
func (s Stream) Pack(dst, mem []byte, pos int64) { s.move(dst, mem, pos, true) }

// Unpack stores src as the stream's bytes from pos on. It touches no other byte of mem.
func (s Stream) Unpack(mem, src []byte, pos int64) { s.move(src, mem, pos, false) }

func (s Stream) move(packed, mem []byte, pos int64, pack bool) {
	var b batch
	for len(packed) > 0 {
		s.batchAt(&b, pos, int64(len(packed)))
		spread, dense := b.base(mem), unsafe.Pointer(unsafe.SliceData(packed))
		switch {
		case b.list != nil:
			moveLists(dense, spread, &b, pack)
		case pack:
			moveRows(rows{dense, b.length}, rows{unsafe.Add(spread, b.offset), b.stride}, b.length, b.rows)
		default:
			moveRows(rows{unsafe.Add(spread, b.offset), b.stride}, rows{dense, b.length}, b.length, b.rows)
		}
		packed, pos = packed[b.size():], pos+b.size()
	}
}

// Copy moves the n bytes at fromPos of one stream, laid over src, to toPos of another, laid over dst.
func Copy(dst []byte, to Stream, toPos int64, src []byte, from Stream, fromPos, n int64) {
	var d, s batch
	for n > 0 {
		to.batchAt(&d, toPos, n)
		from.batchAt(&s, fromPos, n)
		var done int64
		switch long := min(n, longRun); {
		case d.list == nil && s.list == nil && d.length == s.length:
			count := min(d.rows, s.rows)
			moveRows(rows{unsafe.Add(d.base(dst), d.offset), d.stride}, rows{unsafe.Add(s.base(src), s.offset), s.stride}, d.length, count)
			done = count * d.length
		case d.list == nil && d.length >= long && (s.list != nil || d.length > s.length):
			done = d.length
			from.Pack(dst[d.offset:d.offset+done:len(dst)], src, fromPos)
		case s.list == nil && s.length >= long:
			done = s.length
			to.Unpack(dst, src[s.offset:s.offset+done:len(src)], toPos)
		default:
			done = min(n, 4*bounceSize)
			bounce(dst, to, toPos, src, from, fromPos, done)
		}
		toPos, fromPos, n = toPos+done, fromPos+done, n-done
	}
}

// bounce copies between short pieces that do not line up: two tight loops beat one that cuts
// every piece of each side at the ends of the other's.
func bounce(dst []byte, to Stream, toPos int64, src []byte, from Stream, fromPos, n int64) {
	var buffer [bounceSize]byte
	for done := int64(0); done < n; done += bounceSize {
		chunk := buffer[:min(n-done, bounceSize)]
		from.Pack(chunk, src, fromPos+done)
		to.Unpack(dst, chunk, toPos+done)
	}
}
