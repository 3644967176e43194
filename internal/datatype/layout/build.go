package layout

import "slices"

// repeat returns count > 0 copies of the non-empty child, each stride bytes after the one before.
func repeat(count, stride int64, child *Layout) (*Layout, error) {
	if count == 1 {
		return child, nil
	}
	var c Checked
	l := &Layout{summary: child.repeated(&c, count, stride), first: child.first}
	if err := l.checkRange(&c); err != nil {
		return nil, err
	}
	if l.runs == 1 {
		return l, nil
	}
	if child.continuesAt(stride) {
		count, stride, child = count*child.count, child.stride, child.child
	}
	l.kind, l.count, l.stride, l.child = kindRepeat, count, stride, child
	if l.runs <= fewRuns {
		var flat Builder
		for i := range count {
			flat.addFew(i*stride, child)
		}
		l.list = append(flat.list, run{pos: l.size})
	}
	return l, nil
}

// continuesAt reports whether l is a repeat that a copy of l at offset would simply prolong.
func (l *Layout) continuesAt(offset int64) bool {
	return l.kind == kindRepeat && offset-l.stride == (l.count-1)*l.stride && (offset < 0) == (l.stride < 0)
}

// checkRange makes sure that every offset, and the distance between any two, fits in an int64.
func (l *Layout) checkRange(c *Checked) error {
	c.Sub(c.Add(l.first, l.hi), c.Add(l.first, l.lo))
	return c.Err()
}

// Builder concatenates layouts. The zero value is empty.
type Builder struct {
	checked Checked
	started bool
	first   int64 // displacement of the first byte; the offsets below are relative to it

	lastElement int64
	decreases   bool

	parts []part
	// The runs added since the last part, without their sentinel.
	list              runList
	listSize, listEnd int64
}

// Grow makes room for n more runs.
func (b *Builder) Grow(n int) { b.list = slices.Grow(b.list, n+1) }

// Add appends count copies of child, stride apart, the first of them displaced by displacement.
func (b *Builder) Add(displacement, count, stride int64, child *Layout) {
	if count == 0 || child.size == 0 {
		return
	}
	offset := b.relative(b.checked.Add(displacement, child.first))
	if child.kind == kindRun && stride == child.size {
		size := b.checked.Mul(count, stride)
		b.noteElements(offset, size-stride+child.lastElement, false)
		b.addRun(offset, size)
		return
	}
	l, err := repeat(count, stride, child)
	if err != nil {
		b.checked.overflowed = true
		return
	}
	b.noteElements(offset, l.lastElement, l.decreases)
	if l.runs <= fewRuns {
		b.addFew(offset, l)
		return
	}
	b.flush()
	b.parts = append(b.parts, part{offset: offset, layout: l})
}

func (b *Builder) relative(displacement int64) int64 {
	if !b.started {
		b.started, b.first = true, displacement
	}
	return b.checked.Sub(displacement, b.first)
}

// noteElements follows the order of basic elements, which merged runs no longer show.
func (b *Builder) noteElements(offset, lastElement int64, decreases bool) {
	b.decreases = b.decreases || decreases || offset < b.lastElement
	b.lastElement = offset + lastElement
}

func (b *Builder) addFew(offset int64, l *Layout) {
	if l.kind == kindRun {
		b.addRun(offset, l.size)
		return
	}
	for i := range len(l.list) - 1 {
		b.addRun(b.checked.Add(offset, l.list[i].offset), l.list.length(i))
	}
}

func (b *Builder) addRun(offset, length int64) {
	if offset != b.listEnd || len(b.list) == 0 {
		b.list = append(b.list, run{offset, b.listSize})
	}
	b.listSize = b.checked.Add(b.listSize, length)
	b.listEnd = b.checked.Add(offset, length)
}

// flush turns the pending runs into a part.
func (b *Builder) flush() {
	if len(b.list) == 0 {
		return
	}
	offset := b.list[0].offset
	l := fromRuns(&b.checked, append(b.list, run{pos: b.listSize}))
	b.parts = append(b.parts, part{offset: offset, layout: l})
	b.list, b.listSize = nil, 0
}

// Layout returns what was added. The builder must not be used again.
func (b *Builder) Layout() (*Layout, error) {
	b.flush()
	if err := b.checked.Err(); err != nil {
		return nil, err
	}
	if len(b.parts) == 0 {
		return empty, nil
	}
	l := *fromParts(&b.checked, b.parts)
	l.first, l.lastElement, l.decreases = b.first, b.lastElement, b.decreases
	return &l, l.checkRange(&b.checked)
}

// fromRuns takes over list, and returns a repeat if its runs are evenly spaced and equally long.
func fromRuns(c *Checked, list runList) *Layout {
	count, base, length := len(list)-1, list[0].offset, list.length(0)
	if count == 1 {
		return Element(length)
	}
	s := runSummary(length)
	s.size, s.runs = list[count].pos, int64(count)
	stride, regular := list[1].offset-base, true
	list[0].offset = 0
	for i := 1; i < count; i++ {
		offset := c.Sub(list[i].offset, base)
		list[i].offset = offset
		regular = regular && list.length(i) == length && offset-list[i-1].offset == stride
		s.revisits = s.revisits || offset < s.end
		s.edges |= s.end | offset
		s.end = c.Add(offset, list.length(i))
		s.lo, s.hi = min(s.lo, offset), max(s.hi, s.end)
	}
	if regular {
		return foldedRepeat(c, int64(count), stride, Element(length))
	}
	if cap(list) > 2*len(list) {
		list = slices.Clone(list)
	}
	return &Layout{summary: s, kind: kindList, list: list}
}

// fromParts takes over parts, of which the first lies at offset 0.
func fromParts(c *Checked, parts []part) *Layout {
	head := parts[0].layout
	if len(parts) == 1 {
		return head
	}
	s, regular := head.summary, true
	for i := 1; i < len(parts); i++ {
		p := &parts[i]
		regular = regular && p.layout.sameShape(head) && p.offset-parts[i-1].offset == parts[1].offset
		p.pos = s.size
		s.extend(c, p.offset, &p.layout.summary)
		p.firstRun = s.runs - p.layout.runs
	}
	if regular {
		return foldedRepeat(c, int64(len(parts)), parts[1].offset, head)
	}
	return &Layout{summary: s, kind: kindSequence, parts: parts}
}

// sameShape reports whether l and other plainly cover the same bytes; it never descends.
func (l *Layout) sameShape(other *Layout) bool {
	return l == other || l.kind == kindRepeat && other.kind == kindRepeat &&
		l.child == other.child && l.count == other.count && l.stride == other.stride
}

func foldedRepeat(c *Checked, count, stride int64, child *Layout) *Layout {
	atZero := *child
	atZero.first = 0
	l, err := repeat(count, stride, &atZero)
	if err != nil {
		c.overflowed = true
		return child
	}
	return l
}
