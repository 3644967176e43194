package layout

// AddSlice adds the n bytes from pos of a stream, at the stream's offsets. Regular parts stay compact.
func (b *Builder) AddSlice(s Stream, pos, n int64) {
	if n > 0 {
		b.addCopies(&copies{offset: s.start(), stride: s.Extent}, s.Tile, pos, n)
	}
}

func (b *Builder) addCopies(c *copies, child *Layout, pos, n int64) {
	for i, rest := divide(pos, child.size); n > 0; rest = 0 {
		count, length := int64(1), min(n, child.size-rest)
		if length < child.size {
			b.addPart(child, c.at(i), rest, length)
		} else {
			if c.index == nil {
				count = n / child.size
			}
			b.Add(c.at(i)-child.first, count, c.stride, child)
		}
		i, n = i+count, n-count*length
	}
}

// addPart adds the n bytes from pos of a layout whose first byte lies at offset.
func (b *Builder) addPart(l *Layout, offset, pos, n int64) {
	addRun := func(offset, length int64) {
		b.flushAlike()
		b.addRun(b.relative(offset), length)
	}
	switch end := pos + n; l.kind {
	case kindRun:
		addRun(offset+pos, n)
	case kindRepeat, kindIndexed:
		var c copies
		c.setOf(l, offset)
		b.addCopies(&c, l.child, pos, n)
	case kindList:
		for i, last := l.list.find(pos), l.list.find(end-1); i <= last; i++ {
			run := l.memberSpan(i, pos, end)
			addRun(offset+run.lo, run.hi-run.lo)
		}
	default:
		for i := l.findPart(pos); pos < end; i++ {
			p := &l.parts[i]
			next := min(end, p.pos+p.layout.size)
			b.addPart(p.layout, offset+p.offset, pos-p.pos, next-pos)
			pos = next
		}
	}
}
