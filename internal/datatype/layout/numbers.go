package layout

import (
	"math"
	"math/bits"
	"slices"
)

// Numbers is an immutable list of displacements or block lengths. It takes four bytes for each where
// it can, and the layouts made from it share that memory.
type Numbers struct {
	// Number i is base + narrow[i]*unit, or else wide[i].
	narrow      []int32
	base, unit  int64
	wide        []int64
	least, most int64
}

// NewNumbers copies list.
func NewNumbers[T int32 | int64](list []T) *Numbers {
	n := &Numbers{unit: 1}
	if len(list) == 0 {
		return n
	}
	least, most, differences := list[0], list[0], T(0)
	for _, number := range list {
		least, most, differences = min(least, number), max(most, number), differences|(number-list[0])
	}
	n.least, n.most = int64(least), int64(most)
	if narrow, ok := any(list).([]int32); ok {
		n.narrow = slices.Clone(narrow)
		return n
	}
	shift := bits.TrailingZeros64(uint64(differences) | 1<<32)
	if reach := n.most - n.least; reach < 0 || reach>>shift > math.MaxInt32 {
		n.wide = slices.Clone(any(list).([]int64))
		return n
	}
	n.narrow, n.base, n.unit = make([]int32, len(list)), n.least, 1<<shift
	for i, number := range list {
		n.narrow[i] = int32((number - least) >> (shift & 63))
	}
	return n
}

// Len returns the length of the list.
func (n *Numbers) Len() int { return len(n.narrow) + len(n.wide) }

// At returns number i.
func (n *Numbers) At(i int) int64 {
	if n.wide != nil {
		return n.wide[i]
	}
	return n.base + int64(n.narrow[i])*n.unit
}

// Range returns the least and the greatest number; both are 0 for an empty list.
func (n *Numbers) Range() (least, most int64) { return n.least, n.most }

// AddEach appends a copy of child at scale times each of the displacements.
func (b *Builder) AddEach(displacements *Numbers, scale int64, child *Layout) {
	if displacements.Len() == 0 || child.size == 0 {
		return
	}
	if l := indexed(&b.checked, displacements, scale, child); l != nil {
		b.flushAlike()
		b.place(b.relative(b.checked.Add(b.checked.Mul(displacements.At(0), scale), child.first)), l)
		return
	}
	for i := range displacements.Len() {
		b.Add(b.checked.Mul(displacements.At(i), scale), 1, 0, child)
	}
}

// AddBlocks appends lengths[i] copies of child, stride apart, at scale times displacements[i].
func (b *Builder) AddBlocks(lengths, displacements *Numbers, scale, stride int64, child *Layout) {
	dense := child.kind == kindRun && stride == child.size && stride > 0
	if b.flushAlike(); dense {
		b.Grow(lengths.Len())
	}
	c := &b.checked
	for i := range lengths.Len() {
		switch length := lengths.At(i); {
		case length == 0:
		case dense:
			b.addRun(b.relative(c.Add(c.Mul(displacements.At(i), scale), child.first)), c.Mul(length, stride))
		default:
			b.Add(c.Mul(displacements.At(i), scale), length, stride, child)
		}
	}
}

// indexed returns a copy of the non-empty child at scale times each number. It returns nil where
// a list of runs or parts serves better, or the numbers do not suit.
func indexed(c *Checked, at *Numbers, scale int64, child *Layout) *Layout {
	index, count := at.narrow, int64(len(at.narrow))
	if count < 2 || count > math.MaxInt32 || scale <= 0 {
		return nil
	}
	reach := c.Mul(c.Sub(at.most, at.least), scale)
	if reach == 0 {
		return repeat(c, count, 0, child)
	}
	stride := at.unit * scale
	if c.overflowed {
		return nil
	}
	least, most, common := stepsOf(index)
	if least == most {
		return repeat(c, count, least*stride, child)
	}
	if count <= fewRuns {
		return nil
	}
	l := &Layout{kind: kindIndexed, count: count, stride: stride, child: child, irregular: &irregular{index: index}}
	if step := child.end / stride; child.end%stride == 0 && least <= step && step <= most {
		l.joins = joinsOf(index, step)
	}
	last := l.indexOffset(count - 1)
	l.summary = summary{
		size:        c.Mul(count, child.size),
		lo:          c.Add((at.least-at.At(0))*scale, child.lo),
		hi:          c.Add((at.most-at.At(0))*scale, child.hi),
		end:         last + child.end,
		lastRun:     last + child.lastRun,
		runs:        count*child.runs - int64(len(l.joins)),
		edges:       child.edges | child.end | common*stride,
		revisits:    child.revisits || least*stride < child.end,
		decreases:   child.decreases || least*stride < child.lastRun,
		interleaved: child.interleaved,
	}
	if l.checkRange(c) != nil || l.runs <= max(fewRuns, count/2) {
		return nil
	}
	return l
}

// stepsOf returns the least and the greatest step from one number to the next, and a power of two
// that divides them all.
func stepsOf(index []int32) (least, most, common int64) {
	least, most = math.MaxInt64, math.MinInt64
	previous := int64(index[0])
	for _, number := range index[1:] {
		step := int64(number) - previous
		least, most, common, previous = min(least, step), max(most, step), common|step, int64(number)
	}
	return least, most, common & -common
}

func joinsOf(index []int32, step int64) (joins []int32) {
	for i := 1; i < len(index); i++ {
		if int64(index[i])-int64(index[i-1]) == step {
			joins = append(joins, int32(i))
		}
	}
	return joins
}
