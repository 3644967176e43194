package layout

import (
	"fmt"
	"unsafe"
)

// batch is as much of a stream as one flat loop can serve: evenly spaced rows, each of them one
// run or one list of runs. The tree is descended once per batch, never per piece.
type batch struct {
	offset, stride, rows int64
	length               int64   // data bytes in a row
	list                 runList // relative to the row; nil if the row is one run
	lo, hi               int64   // bounds of a row, relative to it
}

func (b *batch) size() int64 { return b.rows * b.length }

func (b *batch) runsPerRow() int { return max(len(b.list)-1, 1) }

func (b *batch) run(row int64, i int) (offset, length int64) {
	offset = b.offset + row*b.stride
	if b.list == nil {
		return offset, b.length
	}
	return offset + b.list[i].offset, b.list.length(i)
}

func (b *batch) setRun(offset, length int64) {
	*b = batch{offset: offset, rows: 1, length: length, hi: length}
}

// batchAt sets b to the batch that starts at pos and holds at most n > 0 bytes.
func (s Stream) batchAt(b *batch, pos, n int64) {
	offset := s.start()
	if s.gapless() {
		b.setRun(offset+pos, n)
		return
	}
	child, stride := s.Tile, s.Extent
	if child.continuesAt(stride) {
		child, stride = child.child, child.stride
	}
	for {
		i, rest := divide(pos, child.size)
		offset += i * stride
		if rest == 0 && n >= child.size && (child.kind == kindRun || child.list != nil) {
			*b = batch{offset, stride, n / child.size, child.size, child.list, child.lo, child.hi}
			return
		}
		l := child
		for pos = rest; l.kind == kindSequence; {
			p := &l.parts[l.findPart(pos)]
			l, offset, pos = p.layout, offset+p.offset, pos-p.pos
		}
		n = min(n, l.size-pos)
		switch l.kind {
		case kindRepeat:
			child, stride = l.child, l.stride
		case kindList:
			b.setList(l, offset, pos, n)
			return
		default:
			b.setRun(offset+pos, n)
			return
		}
	}
}

// setList takes the whole runs from pos on, or else the part of one run.
func (b *batch) setList(l *Layout, offset, pos, n int64) {
	list := l.list[l.list.find(pos):]
	if skip := pos - list[0].pos; skip > 0 || n <= list.length(0) {
		b.setRun(offset+list[0].offset+skip, min(n, list.length(0)-skip))
		return
	}
	count := list.find(pos + n)
	list = list[:count+1]
	lo, hi := list[0].offset, list[count-1].offset+list.length(count-1)
	if l.revisits {
		for i := range count {
			lo, hi = min(lo, list[i].offset), max(hi, list[i].offset+list.length(i))
		}
	}
	*b = batch{offset, 0, 1, list[count].pos - pos, list, lo, hi}
}

// base returns the address of mem once it is sure that all of b lies inside. This is the one
// bounds check that the kernels rely on.
func (b *batch) base(mem []byte) unsafe.Pointer {
	var c Checked
	last := c.Mul(b.rows-1, b.stride)
	lo, hi := c.Add(c.Add(b.offset, b.lo), min(last, 0)), c.Add(c.Add(b.offset, b.hi), max(last, 0))
	if c.overflowed || lo < 0 || hi > int64(len(mem)) {
		panic(fmt.Sprintf("layout: bytes [%d, %d) lie outside a buffer of %d", lo, hi, len(mem)))
	}
	return unsafe.Pointer(unsafe.SliceData(mem))
}
