package layout

// copies places the copies of something: number i lies at offset plus stride times index[i], or
// times i if there is no index.
type copies struct {
	offset, stride int64
	index          []int32
}

func (c *copies) at(i int64) int64 {
	if c.index != nil {
		i = int64(c.index[i])
	}
	return c.offset + i*c.stride
}

// setFrom makes c the copies of all from number i on.
func (c *copies) setFrom(all *copies, i int64) {
	if c.offset, c.stride, c.index = all.offset, all.stride, all.index; c.index != nil {
		c.index = c.index[i:]
	} else {
		c.offset += i * c.stride
	}
}

// setOf makes c the copies in a repeat or an indexed layout that lies at offset.
func (c *copies) setOf(l *Layout, offset int64) {
	if c.offset, c.stride = offset, l.stride; l.kind == kindIndexed {
		c.offset, c.index = offset-int64(l.index[0])*l.stride, l.index
	}
}

// A batch is as much of a stream as one loop can serve: rows that are each one run, one list of
// runs, or one of a set of interleaved copies.
type batch struct {
	copies
	rows   int64
	length int64   // data bytes in a row
	list   runList // relative to the row; nil if the row is not a list
	row    *Layout // nil if the only row is part of a layout
}

func (b *batch) size() int64 { return b.rows * b.length }

func (b *batch) ofRuns() bool { return b.list == nil && (b.row == nil || b.row.kind == kindRun) }

func (b *batch) interleaved() bool {
	return b.rows > 1 && b.index == nil && b.row.interleavesAt(b.stride)
}

func (b *batch) runsPerRow() int { return max(len(b.list)-1, 1) }

func (b *batch) run(row int64, i int) (offset, length int64) {
	if b.list == nil {
		return b.at(row), b.length
	}
	return b.at(row) + b.list[i].offset, b.list.length(i)
}

// A walker descends a layout once, and visits its batches in order until visit returns false.
type walker struct {
	// batch is set before each visit. As an argument of visit it would escape to the heap.
	batch *batch
	visit func() bool
	// interleaved asks for interleaved copies as one batch, though they are not flat.
	interleaved bool
}

// stream visits the n bytes from pos.
func (w walker) stream(s *Stream, pos, n int64) bool {
	switch tile := s.Tile; {
	case n <= 0:
		return true
	case s.gapless():
		return w.run(s.start()+pos, n)
	case tile.continuesAt(s.Extent):
		return w.copies(&copies{offset: s.start(), stride: tile.stride}, tile.child, pos, n)
	}
	return w.copies(&copies{offset: s.start(), stride: s.Extent}, s.Tile, pos, n)
}

func (w walker) run(offset, length int64) bool { return w.row(offset, length, nil) }

func (w walker) row(offset, length int64, list runList) bool {
	b := w.batch
	b.offset, b.stride, b.index, b.rows, b.length, b.list, b.row = offset, 0, nil, 1, length, list, nil
	return w.visit()
}

func (w walker) layout(l *Layout, offset, pos, n int64) bool {
	switch l.kind {
	case kindRun:
		return w.run(offset+pos, n)
	case kindList:
		return w.list(l.list, offset, pos, n)
	case kindRepeat, kindIndexed:
		var c copies
		c.setOf(l, offset)
		return w.copies(&c, l.child, pos, n)
	}
	for i, end := l.findPart(pos), pos+n; pos < end; i++ {
		p := &l.parts[i]
		next := min(end, p.pos+p.layout.size)
		if !w.layout(p.layout, offset+p.offset, pos-p.pos, next-pos) {
			return false
		}
		pos = next
	}
	return true
}

func (w walker) copies(c *copies, child *Layout, pos, n int64) bool {
	i, rest := divide(pos, child.size)
	if rest > 0 {
		head := min(n, child.size-rest)
		if !w.layout(child, c.at(i), rest, head) {
			return false
		}
		i, n = i+1, n-head
	}
	whole, tail := divide(n, child.size)
	if whole > 1 && (child.flat() || w.interleaved && c.index == nil && child.interleavesAt(c.stride)) {
		b := w.batch
		b.setFrom(c, i)
		if b.rows, b.length, b.list, b.row = whole, child.size, child.list, child; !w.visit() {
			return false
		}
	} else {
		for k := range whole {
			if !w.layout(child, c.at(i+k), 0, child.size) {
				return false
			}
		}
	}
	return tail == 0 || w.layout(child, c.at(i+whole), 0, tail)
}

func (w walker) list(list runList, offset, pos, n int64) bool {
	if pos > 0 {
		list = list[list.find(pos):]
	}
	if skip := pos - list[0].pos; skip > 0 || n <= list.length(0) {
		head := min(n, list.length(0)-skip)
		if more := w.run(offset+list[0].offset+skip, head); !more || head == n {
			return more
		}
		list, pos, n = list[1:], pos+head, n-head
	}
	count := len(list) - 1
	if pos+n < list[count].pos {
		count = list[:min(int64(count), n)+1].find(pos + n)
	}
	whole := list[count].pos - pos
	if count > 0 && !w.row(offset, whole, list[:count+1]) {
		return false
	}
	return whole == n || w.run(offset+list[count].offset, n-whole)
}
