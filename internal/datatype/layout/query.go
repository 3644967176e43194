package layout

import (
	"math"
	"slices"
	"sort"
)

// The functions "in repeat" work on endless copies of a child, so they serve a repeat and a stream alike.

// divide splits pos into whole children and a rest. Most requests stay in the first tile.
func divide(pos, size int64) (whole, rest int64) {
	if pos < size {
		return 0, pos
	}
	return pos / size, pos % size
}

// locateInRepeat returns the offset of byte pos and the index of its run.
func locateInRepeat(child *Layout, stride, pos int64) (offset, runIndex int64) {
	i, rest := divide(pos, child.size)
	offset, runIndex = rest, 0
	if child.kind != kindRun {
		offset, runIndex = child.locate(rest)
	}
	return i*stride + offset, i*child.runsPerStep(stride) + runIndex
}

func (l *Layout) locate(pos int64) (offset, runIndex int64) {
	switch {
	case pos == 0 || l.kind == kindRun:
		return pos, 0
	case pos == l.size-1:
		return l.end - 1, l.runs - 1
	case l.kind == kindRepeat:
		return locateInRepeat(l.child, l.stride, pos)
	case l.kind == kindIndexed:
		i, rest := divide(pos, l.child.size)
		offset, runIndex = l.child.locate(rest)
		joined, _ := slices.BinarySearch(l.joins, int32(i+1))
		return l.indexOffset(i) + offset, i*l.child.runs - int64(joined) + runIndex
	case l.kind == kindList:
		i := l.list.find(pos)
		return l.list[i].offset + pos - l.list[i].pos, int64(i)
	}
	p := &l.parts[l.findPart(pos)]
	offset, runIndex = p.layout.locate(pos - p.pos)
	return p.offset + offset, p.firstRun + runIndex
}

func spanOfRepeat(c *Checked, child *Layout, stride, pos, n int64) (lo, hi int64) {
	i, rest := divide(pos, child.size)
	head, base := min(n, child.size-rest), c.Mul(i, stride)
	lo, hi = child.span(rest, head)
	lo, hi = c.Add(base, lo), c.Add(base, hi)
	whole, tail := divide(n-head, child.size)
	if whole > 0 {
		near, far := c.Mul(i+1, stride), c.Mul(i+whole, stride)
		lo, hi = min(lo, c.Add(min(near, far), child.lo)), max(hi, c.Add(max(near, far), child.hi))
	}
	if tail > 0 {
		base = c.Mul(i+whole+1, stride)
		tailLo, tailHi := child.span(0, tail)
		lo, hi = min(lo, c.Add(base, tailLo)), max(hi, c.Add(base, tailHi))
	}
	return lo, hi
}

func (l *Layout) span(pos, n int64) (lo, hi int64) {
	switch {
	case l.kind == kindRun:
		return pos, pos + n
	case n == l.size:
		return l.lo, l.hi
	case !l.revisits:
		lo, _ = l.locate(pos)
		hi, _ = l.locate(pos + n - 1)
		return lo, hi + 1
	case l.kind == kindRepeat:
		return spanOfRepeat(new(Checked), l.child, l.stride, pos, n)
	}
	first, last := l.memberAt(pos), l.memberAt(pos+n-1)
	b := l.memberSpan(first, pos, pos+n)
	if last > first {
		b = b.union(l.boundsOfMembers(first+1, last)).union(l.memberSpan(last, pos, pos+n))
	}
	return b.lo, b.hi
}

func (l *Layout) memberAt(pos int64) int {
	switch l.kind {
	case kindIndexed:
		return int(pos / l.child.size)
	case kindList:
		return l.list.find(pos)
	}
	return l.findPart(pos)
}

// memberSpan returns the bounds of those of member i's bytes that lie in [pos, end).
func (l *Layout) memberSpan(i int, pos, end int64) bounds {
	var p part
	switch l.kind {
	case kindList:
		r := l.list[i]
		return bounds{r.offset + max(pos-r.pos, 0), r.offset + min(end, l.list[i+1].pos) - r.pos}
	case kindIndexed:
		p = part{offset: l.indexOffset(int64(i)), pos: int64(i) * l.child.size, layout: l.child}
	default:
		p = l.parts[i]
	}
	skip := max(pos-p.pos, 0)
	lo, hi := p.layout.span(skip, min(end-p.pos, p.layout.size)-skip)
	return bounds{p.offset + lo, p.offset + hi}
}

type bounds struct{ lo, hi int64 }

var noBounds = bounds{math.MaxInt64, math.MinInt64}

func (b bounds) union(other bounds) bounds { return bounds{min(b.lo, other.lo), max(b.hi, other.hi)} }

// A boundsTree is a segment tree. Its second half has the bounds of each membersPerLeaf members.
type boundsTree []bounds

const membersPerLeaf = 32

// boundsOfMembers takes logarithmic time, so that a caller may ask about each window in turn.
func (l *Layout) boundsOfMembers(first, end int) bounds {
	left, right := (first+membersPerLeaf-1)/membersPerLeaf, end/membersPerLeaf
	if left >= right {
		return l.scanMembers(first, end)
	}
	l.once.Do(l.buildTree)
	b := l.scanMembers(first, left*membersPerLeaf).union(l.scanMembers(right*membersPerLeaf, end))
	for left, right = left+len(l.tree)/2, right+len(l.tree)/2; left < right; left, right = (left+1)/2, right/2 {
		if left%2 == 1 {
			b = b.union(l.tree[left])
		}
		if right%2 == 1 {
			b = b.union(l.tree[right-1])
		}
	}
	return b
}

func (l *Layout) buildTree() {
	leaves := l.memberAt(l.size-1) / membersPerLeaf
	l.tree = make(boundsTree, 2*leaves)
	for i := range leaves {
		l.tree[leaves+i] = l.scanMembers(i*membersPerLeaf, (i+1)*membersPerLeaf)
	}
	for i := leaves - 1; i > 0; i-- {
		l.tree[i] = l.tree[2*i].union(l.tree[2*i+1])
	}
}

func (l *Layout) scanMembers(first, end int) bounds {
	b := noBounds
	if l.kind == kindIndexed && first < end {
		index, base := l.index[first:end], int64(l.index[0])
		least, most := int64(slices.Min(index))-base, int64(slices.Max(index))-base
		return bounds{least*l.stride + l.child.lo, most*l.stride + l.child.hi}
	}
	for i := first; i < end; i++ {
		b = b.union(l.memberSpan(i, 0, l.size))
	}
	return b
}

// bytesBelow is the inverse of locate for a disjoint layout.
func (l *Layout) bytesBelow(limit int64) int64 {
	switch {
	case limit <= 0:
		return 0
	case limit >= l.hi:
		return l.size
	}
	switch l.kind {
	case kindRepeat:
		if l.stride <= 0 {
			return l.size
		}
		return min(limit/l.stride, l.count-1)*l.child.size + l.child.bytesBelow(limit%l.stride)
	case kindIndexed:
		i := int64(sort.Search(len(l.index)-1, func(i int) bool { return l.indexOffset(int64(i+1)) >= limit }))
		return i*l.child.size + l.child.bytesBelow(limit-l.indexOffset(i))
	case kindList:
		i := sort.Search(len(l.list)-2, func(i int) bool { return l.list[i+1].offset >= limit })
		return l.list[i].pos + min(limit-l.list[i].offset, l.list.length(i))
	case kindSequence:
		p := &l.parts[sort.Search(len(l.parts)-1, func(i int) bool { return l.parts[i+1].offset >= limit })]
		return p.pos + p.layout.bytesBelow(limit-p.offset)
	default:
		return limit
	}
}
