package layout

import "slices"

// Repeat returns count copies of child, stride apart, the first of them displaced by displacement.
func Repeat(displacement, count, stride int64, child *Layout) (*Layout, error) {
	switch {
	case count == 0 || child.size == 0:
		return empty, nil
	case count == 1 && displacement == 0:
		return child, nil
	}
	var c Checked
	l := repeat(&c, count, stride, child)
	if l == child {
		l = new(*child)
	}
	l.first = c.Add(displacement, child.first)
	return l, l.checkRange(&c)
}

// repeat returns count > 0 copies of the non-empty child, each stride bytes after the one before.
// The caller sets the displacement.
func repeat(c *Checked, count, stride int64, child *Layout) *Layout {
	if count == 1 {
		return child
	}
	l := &Layout{summary: child.repeated(c, count, stride)}
	if l.checkRange(c) != nil || l.runs == 1 {
		return l
	}
	if child.continuesAt(stride) {
		count, stride, child = count*child.count, child.stride, child.child
	}
	l.kind, l.count, l.stride, l.child = kindRepeat, count, stride, child
	if l.runs <= fewRuns {
		flat := Builder{list: make(runList, 0, l.runs+1)}
		for i := range count {
			flat.addFew(i*stride, child)
		}
		l.setList(append(flat.list, run{pos: l.size}))
	}
	return l
}

func (l *Layout) setList(list runList) {
	l.list = list
	if l.revisits || l.hi > 64 {
		return
	}
	for i := range len(list) - 1 {
		l.mask |= (1<<list.length(i) - 1) << list[i].offset
	}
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

// sameShape reports whether l and other plainly cover the same bytes.
func (l *Layout) sameShape(other *Layout) bool {
	switch {
	case l == other || l.irregular != nil && l.irregular == other.irregular:
		return true
	case l.kind != other.kind || l.size != other.size:
		return false
	case l.kind == kindRepeat:
		return l.count == other.count && l.stride == other.stride && l.child.sameShape(other.child)
	}
	return l.kind == kindRun || l.runs <= fewRuns && slices.Equal(l.list, other.list)
}

// Builder concatenates layouts. The zero value is empty.
type Builder struct {
	checked Checked
	started bool
	first   int64 // displacement of the first byte; the offsets below are relative to it

	// What was added is the parts, then the runs of list (without a sentinel), then copies of alike.
	parts             []part
	list              runList
	listSize, listEnd int64
	alike             *Layout
	alikeAt           []int64

	repeats map[repeatKey]*Layout
}

type repeatKey struct {
	count, stride int64
	child         *Layout
}

// Grow makes room for n more runs.
func (b *Builder) Grow(n int) { b.list = slices.Grow(b.list, n+1) }

// Add appends count copies of child, stride apart, the first of them displaced by displacement.
func (b *Builder) Add(displacement, count, stride int64, child *Layout) {
	if count == 0 || child.size == 0 {
		return
	}
	offset := b.relative(b.checked.Add(displacement, child.first))
	if child.kind == kindRun && (count == 1 || stride == child.size) {
		b.flushAlike()
		b.addRun(offset, b.checked.Mul(count, child.size))
		return
	}
	l := b.repeat(count, stride, child)
	if b.checked.overflowed {
		return
	}
	if b.alike == nil || !b.alike.sameShape(l) {
		b.flushAlike()
		b.alike = l
	}
	b.alikeAt = append(b.alikeAt, offset)
}

// repeat makes equal blocks of a long list only once.
func (b *Builder) repeat(count, stride int64, child *Layout) *Layout {
	if count == 1 || len(b.parts)+len(b.list)+len(b.alikeAt) < fewRuns {
		return repeat(&b.checked, count, stride, child)
	}
	if b.repeats == nil {
		b.repeats = map[repeatKey]*Layout{}
	}
	key := repeatKey{count, stride, child}
	l := b.repeats[key]
	if l == nil {
		l = repeat(&b.checked, count, stride, child)
		b.repeats[key] = l
	}
	return l
}

func (b *Builder) relative(displacement int64) int64 {
	if !b.started {
		b.started, b.first = true, displacement
	}
	return b.checked.Sub(displacement, b.first)
}

// flushAlike turns the pending copies into one part if that is more compact.
func (b *Builder) flushAlike() {
	if b.alike == nil {
		return
	}
	l, offsets := b.alike, b.alikeAt
	if len(offsets) > 1 && b.checked.Mul(l.runs, int64(len(offsets))) > fewRuns {
		if all := indexed(&b.checked, NewNumbers(offsets), 1, l); all != nil {
			l, offsets = all, offsets[:1]
		}
	}
	for _, offset := range offsets {
		b.place(offset, l)
	}
	b.alike, b.alikeAt = nil, b.alikeAt[:0]
}

func (b *Builder) place(offset int64, l *Layout) {
	switch {
	case b.checked.overflowed:
	case l.runs <= fewRuns:
		b.addFew(offset, l)
	case l.kind == kindSequence && len(l.parts) <= fewParts:
		for _, p := range l.parts {
			b.place(b.checked.Add(offset, p.offset), p.layout)
		}
	default:
		b.flushList()
		b.parts = append(b.parts, part{offset: offset, layout: l})
	}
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

// flushList turns the pending runs into a part.
func (b *Builder) flushList() {
	if len(b.list) == 0 || b.checked.overflowed {
		return
	}
	offset := b.list[0].offset
	l := fromRuns(&b.checked, append(b.list, run{pos: b.listSize}))
	b.parts = append(b.parts, part{offset: offset, layout: l})
	b.list, b.listSize = nil, 0
}

// Layout returns what was added. The builder must not be used again.
func (b *Builder) Layout() (*Layout, error) {
	b.flushAlike()
	b.flushList()
	if err := b.checked.Err(); err != nil {
		return nil, err
	}
	if len(b.parts) == 0 {
		return empty, nil
	}
	l := fromParts(&b.checked, b.parts)
	if l.first != b.first {
		l = new(*l)
		l.first = b.first
	}
	return l, l.checkRange(&b.checked)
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
		regular = regular && list.length(i) == length && offset-s.lastRun == stride
		if offset < s.end {
			s.revisits, s.decreases = true, s.decreases || offset < s.lastRun
		}
		s.edges |= s.end | offset
		s.lastRun, s.end = offset, c.Add(offset, list.length(i))
		s.lo, s.hi = min(s.lo, offset), max(s.hi, s.end)
	}
	if regular {
		return repeat(c, int64(count), stride, Element(length))
	}
	if cap(list) > 2*len(list) {
		list = slices.Clone(list)
	}
	l := &Layout{summary: s, kind: kindList}
	if count > fewRuns {
		l.irregular = new(irregular)
	}
	l.setList(list)
	return l
}

// fromParts takes over parts, of which the first lies at offset 0.
func fromParts(c *Checked, parts []part) *Layout {
	if len(parts) == 1 {
		return parts[0].layout
	}
	s := parts[0].layout.summary
	for i := 1; i < len(parts); i++ {
		p := &parts[i]
		p.pos = s.size
		s.extend(c, p.offset, &p.layout.summary)
		p.firstRun = s.runs - p.layout.runs
	}
	return &Layout{summary: s, kind: kindSequence, irregular: &irregular{parts: parts}}
}
