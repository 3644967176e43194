package layout

import (
	"math"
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
	switch l.kind {
	case kindRepeat:
		return locateInRepeat(l.child, l.stride, pos)
	case kindList:
		i := l.list.find(pos)
		return l.list[i].offset + pos - l.list[i].pos, int64(i)
	case kindSequence:
		p := &l.parts[l.findPart(pos)]
		offset, runIndex = p.layout.locate(pos - p.pos)
		return p.offset + offset, p.firstRun + runIndex
	default:
		return pos, 0
	}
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
	lo, hi = math.MaxInt64, math.MinInt64
	l.eachMember(pos, n, func(member *Layout, offset, pos, n int64) bool {
		from, to := pos, pos+n
		if member != nil {
			from, to = member.span(pos, n)
		}
		lo, hi = min(lo, offset+from), max(hi, offset+to)
		return true
	})
	return lo, hi
}

// eachMember visits the parts of a sequence, or the runs of a list (as nil), that hold the n
// bytes from pos. It passes the member's offset and the bytes wanted within it.
func (l *Layout) eachMember(pos, n int64, visit func(member *Layout, offset, pos, n int64) bool) {
	end := pos + n
	if l.kind == kindList {
		for i := l.list.find(pos); pos < end; i++ {
			r, next := l.list[i], min(end, l.list[i+1].pos)
			if !visit(nil, r.offset, pos-r.pos, next-pos) {
				return
			}
			pos = next
		}
		return
	}
	for i := l.findPart(pos); pos < end; i++ {
		p := &l.parts[i]
		next := min(end, p.pos+p.layout.size)
		if !visit(p.layout, p.offset, pos-p.pos, next-pos) {
			return
		}
		pos = next
	}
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

func firstBeyondInRepeat(child *Layout, stride, limit, pos, n int64) int64 {
	var c Checked
	i, rest := divide(pos, child.size)
	head := min(n, child.size-rest)
	if before := child.firstBeyond(c.Sub(limit, c.Mul(i, stride)), rest, head); before < head || head == n {
		return before
	}
	// Skip the copies that lie wholly below the limit; the next one is sure to cross it.
	limit = c.Sub(limit, c.Mul(i+1, stride))
	var skipped int64
	if limit >= child.hi {
		if stride <= 0 {
			return n
		}
		skipped = (limit-child.hi)/stride + 1
	}
	done := c.Add(head, c.Mul(skipped, child.size))
	if done >= n {
		return n
	}
	return done + child.firstBeyond(limit-skipped*stride, 0, min(n-done, child.size))
}

func (l *Layout) firstBeyond(limit, pos, n int64) (before int64) {
	switch {
	case limit >= l.hi:
		return n
	case !l.revisits:
		return min(max(l.bytesBelow(limit)-pos, 0), n)
	case l.kind == kindRepeat:
		return firstBeyondInRepeat(l.child, l.stride, limit, pos, n)
	}
	var c Checked
	l.eachMember(pos, n, func(member *Layout, offset, pos, n int64) bool {
		below := min(max(c.Sub(limit, offset+pos), 0), n)
		if member != nil {
			below = member.firstBeyond(c.Sub(limit, offset), pos, n)
		}
		before += below
		return below == n
	})
	return before
}
