// Package box has the geometry of arrays: boxes of cells, and copies between their layouts in memory.
package box

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

const (
	// MaxDimensions is NumPy's limit.
	MaxDimensions = 64
	// maxCells leaves room in 64 bits for the size of a number.
	maxCells = 1 << 56
)

// A Box is Count cells in each dimension, from index Start on. With no dimensions it is one cell.
type Box struct{ Start, Count []int }

// Whole returns the box of all the cells of an array.
func Whole(shape []int) Box { return Box{make([]int, len(shape)), shape} }

// Volume returns the cells of a box with a margin, and whether they are at most 2^56.
// No side may be negative.
func Volume(sides []int, margin int) (cells int, fits bool) {
	cells, bound := 1, 1
	for _, side := range sides {
		if side > maxCells || margin > maxCells || side+2*margin > maxCells/bound {
			return 0, false
		}
		cells, bound = cells*(side+2*margin), bound*max(side+2*margin, 1)
	}
	return cells, true
}

// Product returns the cells of a box that is known to fit.
func Product(sides []int) int {
	cells := 1
	for _, side := range sides {
		cells *= side
	}
	return cells
}

// Parts returns how many parts of some size it takes to cover a length.
func Parts(length, size int) int { return (length + size - 1) / size }

// Cells returns the number of cells.
func (b Box) Cells() int { return Product(b.Count) }

// Empty reports whether there are none.
func (b Box) Empty() bool { return slices.Contains(b.Count, 0) }

// End returns the first index past the box in a dimension.
func (b Box) End(d int) int { return b.Start[d] + b.Count[d] }

// Map returns the box whose range in each dimension is a function of b's.
func (b Box) Map(change func(d, start, end int) (newStart, newEnd int)) Box {
	n := len(b.Start)
	both := make([]int, 2*n)
	for d := range n {
		start, end := change(d, b.Start[d], b.End(d))
		both[d], both[n+d] = start, max(end-start, 0)
	}
	return Box{both[:n:n], both[n:]}
}

// Intersect returns the cells that are in both boxes.
func (b Box) Intersect(other Box) Box {
	return b.Map(func(d, start, end int) (int, int) { return max(start, other.Start[d]), min(end, other.End(d)) })
}

// Overlaps reports whether any cell is in both boxes.
func (b Box) Overlaps(other Box) bool {
	for d := range b.Start {
		if max(b.Start[d], other.Start[d]) >= min(b.End(d), other.End(d)) {
			return false
		}
	}
	return true
}

// Tile returns the box at an index of the grid of tiles with these sides.
func Tile(sides, index []int) Box {
	return Whole(sides).Map(func(d, _, side int) (int, int) { return index[d] * side, (index[d] + 1) * side })
}

// Tiles returns the indexes of the tiles that b touches.
func (b Box) Tiles(sides []int) Box {
	return b.Map(func(d, start, end int) (int, int) {
		if start == end {
			return 0, 0
		}
		return start / sides[d], Parts(end, sides[d])
	})
}

// Index returns the index of the box's cell number n, in C order.
func (b Box) Index(n int) []int {
	index := make([]int, len(b.Start))
	for d, count := range slices.Backward(b.Count) {
		index[d], n = b.Start[d]+n%count, n/count
	}
	return index
}

// Number is the inverse of Index.
func (b Box) Number(index []int) (n int) {
	for d, count := range b.Count {
		n = n*count + index[d] - b.Start[d]
	}
	return n
}

// Indexes yields the index of each cell, in C order.
func (b Box) Indexes() iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for n := range b.Cells() {
			if !yield(b.Index(n)) {
				return
			}
		}
	}
}

// String returns the box as NumPy's slices.
func (b Box) String() string {
	ranges := make([]string, len(b.Start))
	for d := range ranges {
		ranges[d] = fmt.Sprintf("%d:%d", b.Start[d], b.End(d))
	}
	return "[" + strings.Join(ranges, ", ") + "]"
}
