package layout

import (
	"fmt"
	"sync"
	"unsafe"
)

const (
	// longRun is the length from which a run pays for a tree descent on the other side of a Copy.
	longRun = 1024
	// bounceSize keeps Copy's intermediate buffer in the first-level cache.
	bounceSize = 16 << 10
)

// A pool, because a buffer on the stack is cleared for every call.
var bounceBuffers = sync.Pool{New: func() any { return new([bounceSize]byte) }}

// Pack fills dst with the stream's bytes from pos on. Offsets index mem.
func (s Stream) Pack(dst, mem []byte, pos int64) {
	if n := int64(len(dst)); n > 0 {
		r := region{s, s.within(mem, pos, n)}
		r.move(unsafe.Pointer(&dst[0]), pos, n, true)
	}
}

// Unpack stores src as the stream's bytes from pos on. It touches no other byte of mem.
// Where the stream covers a byte twice, either value may stay.
func (s Stream) Unpack(mem, src []byte, pos int64) {
	if n := int64(len(src)); n > 0 {
		r := region{s, s.within(mem, pos, n)}
		r.move(unsafe.Pointer(&src[0]), pos, n, false)
	}
}

// Copy moves the n bytes at fromPos of one stream, laid over src, to toPos of another, laid over dst.
// It is Pack and Unpack in one.
func Copy(dst []byte, to Stream, toPos int64, src []byte, from Stream, fromPos, n int64) {
	if n <= 0 {
		return
	}
	target, source := region{to, to.within(dst, toPos, n)}, region{from, from.within(src, fromPos, n)}
	switch {
	case from.plainRun(fromPos, n):
		target.move(unsafe.Add(source.mem, from.Offset(fromPos)), toPos, n, false)
	case to.plainRun(toPos, n):
		source.move(unsafe.Add(target.mem, to.Offset(toPos)), fromPos, n, true)
	case from.leads(&to):
		(&copier{source, target, fromPos, toPos, true}).copy(n)
	default:
		(&copier{target, source, toPos, fromPos, false}).copy(n)
	}
}

// CopyRows copies count > 0 runs of length bytes, which lie a stride apart on each side.
func CopyRows(dst []byte, dstStride int64, src []byte, srcStride, length, count int64) {
	dst, src = dst[:(count-1)*dstStride+length], src[:(count-1)*srcStride+length]
	moveRuns(rows{unsafe.Pointer(&dst[0]), dstStride}, unsafe.Pointer(&src[0]), &copies{stride: srcStride}, length, count, true)
}

// A region is a stream laid over memory that is known to hold the bytes in question.
type region struct {
	Stream
	mem unsafe.Pointer
}

// within returns the address of mem, after the one bounds check that the kernels rely on.
func (s *Stream) within(mem []byte, pos, n int64) unsafe.Pointer {
	if s.gapless() && s.Tile.first == 0 && min(pos, s.Origin) >= 0 && s.Origin <= int64(len(mem)) && pos <= int64(len(mem))-s.Origin-n {
		return unsafe.Pointer(&mem[0])
	}
	if lo, hi, ok := s.spanOfTiles(pos, n); !ok || lo < 0 || hi > int64(len(mem)) {
		if lo, hi, ok = s.Span(pos, n); !ok || lo < 0 || hi > int64(len(mem)) {
			panic(fmt.Sprintf("layout: bytes [%d, %d) lie outside a buffer of %d", lo, hi, len(mem)))
		}
	}
	return unsafe.Pointer(&mem[0])
}

// spanOfTiles bounds Span without a descent.
func (s *Stream) spanOfTiles(pos, n int64) (lo, hi int64, ok bool) {
	var c Checked
	start, last := c.Add(s.Origin, s.Tile.first), c.Add(pos, n-1)
	if s.gapless() {
		lo, hi = pos, c.Add(last, 1)
	} else if s.Tile.size > 0 {
		near, _ := divide(pos, s.Tile.size)
		far, _ := divide(last, s.Tile.size)
		near, far = c.Mul(near, s.Extent), c.Mul(far, s.Extent)
		lo, hi = c.Add(min(near, far), s.Tile.lo), c.Add(max(near, far), s.Tile.hi)
	}
	lo, hi = c.Add(start, lo), c.Add(start, hi)
	return lo, hi, !c.overflowed && s.Tile.size > 0
}

// move moves the n bytes from pos to packed if pack is set, and else from there.
func (r *region) move(packed unsafe.Pointer, pos, n int64, pack bool) {
	if r.gapless() {
		moveRun(packed, unsafe.Add(r.mem, r.start()+pos), n, pack)
		return
	}
	dense := region{Dense(0), packed}
	var done int64
	var b batch
	walker{interleaved: true, batch: &b, visit: func() bool {
		if b.interleaved() {
			b.transpose(r.mem, &dense, done, pack)
		} else {
			b.move(rows{unsafe.Add(packed, done), b.length}, r.mem, pack)
		}
		done += b.size()
		return true
	}}.stream(&r.Stream, pos, n)
}

// plainRun is Contiguous for the cases that need no descent.
func (s *Stream) plainRun(pos, n int64) bool {
	return s.Tile.kind == kindRun && (s.Tile.size == s.Extent || n <= s.Tile.size-pos%s.Tile.size)
}

// leads reports whether a copy should be cut at the batches of s, rather than at those of other.
func (s *Stream) leads(other *Stream) bool {
	if s.interleaved() != other.interleaved() {
		return s.interleaved()
	}
	return float64(s.Tile.size)*float64(other.Tile.runs) > float64(other.Tile.size)*float64(s.Tile.runs)
}

// A copier walks the leader once, and finds the follower's place anew for each long step.
type copier struct {
	leader, follower       region
	leaderPos, followerPos int64
	fromLeader             bool
}

func (c *copier) copy(n int64) {
	// Bytes from the positions on that are in short batches, and not yet copied.
	var pending int64
	var b batch
	walker{interleaved: true, batch: &b, visit: func() bool {
		done := c.direct(&b, c.followerPos+pending, b.size() == n)
		if done > 0 {
			c.bounce(pending)
			c.leaderPos, c.followerPos, pending = c.leaderPos+done, c.followerPos+done, 0
		}
		pending += b.size() - done
		return true
	}}.stream(&c.leader.Stream, c.leaderPos, n)
	c.bounce(pending)
}

// direct copies as much of b as needs no buffer, and returns its size. The follower's bytes are
// those from pos. Only a batch that is the whole copy is worth a descent however short it is.
func (c *copier) direct(b *batch, pos int64, whole bool) int64 {
	var row int64
	switch {
	case b.size() < longRun && !whole:
		return 0
	case b.interleaved():
		b.transpose(c.leader.mem, &c.follower, pos, c.fromLeader)
		return b.size()
	case b.ofRuns() && b.rows > 1:
		row = c.equalRows(b, pos)
	}
	if runs := b.runsPerRow(); b.length < longRun*int64(runs) && (b.rows > 1 || runs > 1) {
		return row * b.length
	}
	for pos += row * b.length; row < b.rows; row++ {
		for i := range b.runsPerRow() {
			offset, length := b.run(row, i)
			c.follower.move(unsafe.Add(c.leader.mem, offset), pos, length, !c.fromLeader)
			pos += length
		}
	}
	return b.size()
}

// equalRows copies the runs of b for as long as the follower has evenly spaced runs of that length,
// and returns their number.
func (c *copier) equalRows(b *batch, pos int64) int64 {
	var row int64
	var f batch
	walker{batch: &f, visit: func() bool {
		if !f.ofRuns() || f.length != b.length || f.index != nil {
			return false
		}
		var rest copies
		rest.setFrom(&b.copies, row)
		moveRuns(rows{unsafe.Add(c.follower.mem, f.offset), f.stride}, c.leader.mem, &rest, b.length, f.rows, c.fromLeader)
		row += f.rows
		return true
	}}.stream(&c.follower.Stream, pos, b.size())
	return row
}

// bounce copies the next n bytes, whose short pieces do not line up: two tight loops beat one
// that cuts every piece of each side at the ends of the other's.
func (c *copier) bounce(n int64) {
	if n == 0 {
		return
	}
	buffer := bounceBuffers.Get().(*[bounceSize]byte)
	for packed := unsafe.Pointer(buffer); n > 0; {
		step := min(n, bounceSize)
		if c.fromLeader {
			c.leader.move(packed, c.leaderPos, step, true)
			c.follower.move(packed, c.followerPos, step, false)
		} else {
			c.follower.move(packed, c.followerPos, step, true)
			c.leader.move(packed, c.leaderPos, step, false)
		}
		c.leaderPos, c.followerPos, n = c.leaderPos+step, c.followerPos+step, n-step
	}
	bounceBuffers.Put(buffer)
}
