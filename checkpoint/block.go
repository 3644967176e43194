package checkpoint

import (
	"fmt"
	"iter"
	"slices"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/comm"
)

// A Block is one rank's part of an array. The rank holds it in a slice in C order, with Ghost
// more cells before and after it in every dimension. Ghost cells are neither saved nor loaded.
//
// Get one from [Decompose], or fill in your own. The zero Block is an array of no dimensions:
// one value that every rank holds, of which rank 0's is saved.
type Block struct {
	Shape []int // of the whole array
	Start []int // index in the whole array of the block's first cell
	Count []int // the block's cells in each dimension; a 0 makes the rank idle
	Ghost int
}

// Decompose cuts an array into one block for each rank of c, and returns this rank's. Blocks are
// as near to cubes as the number of ranks allows, and their sides differ by at most one cell.
// It does not communicate. A bad shape or ghost width is reported by the call that takes the block.
func Decompose(c *comm.Comm, shape []int, ghost int) Block {
	return cut(shape, grid(shape, c.Size()), c.Rank(), ghost)
}

// cut returns a rank's block of a grid with so many parts in each dimension.
func cut(shape, grid []int, rank, ghost int) Block {
	b := Block{Shape: slices.Clone(shape), Start: make([]int, len(shape)), Count: make([]int, len(shape)), Ghost: ghost}
	rest := rank
	for d, parts := range slices.Backward(grid) {
		part, least, longer := rest%parts, shape[d]/parts, shape[d]%parts
		b.Start[d], b.Count[d] = part*least+min(part, longer), least
		if part < longer {
			b.Count[d]++
		}
		rest /= parts
	}
	return b
}

// grid gives each prime factor of ranks, largest first, to the dimension whose parts are longest.
func grid(shape []int, ranks int) []int {
	var factors []int
	for factor := 2; ranks > 1 && len(shape) > 0; factor++ {
		for ; ranks%factor == 0; ranks /= factor {
			factors = append(factors, factor)
		}
	}
	parts := slices.Repeat([]int{1}, len(shape))
	for _, factor := range slices.Backward(factors) {
		longest := 0
		for d := range shape {
			if shape[d]/parts[d] > shape[longest]/parts[longest] {
				longest = d
			}
		}
		parts[longest] *= factor
	}
	return parts
}

// Len returns the length of the slice that holds the block and its ghost cells, or 0 if the
// block is not valid.
func (b Block) Len() int {
	if b.check() != nil {
		return 0
	}
	cells, _ := box.Volume(b.Count, b.Ghost)
	return cells
}

// Cells yields each cell that is not a ghost, in C order: its place in the slice, and its index
// in the whole array. The index is overwritten by the next step.
func (b Block) Cells() iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		if b.check() != nil || slices.Contains(b.Count, 0) {
			return
		}
		strides, place := b.strides()
		for index := slices.Clone(b.Start); yield(place, index); {
			d := len(index) - 1
			for ; d >= 0 && index[d] == b.Start[d]+b.Count[d]-1; d-- {
				index[d], place = b.Start[d], place-(b.Count[d]-1)*strides[d]
			}
			if d < 0 {
				return
			}
			index[d]++
			place += strides[d]
		}
	}
}

// strides returns the step in the slice along each dimension, and the place of the first real cell.
func (b Block) strides() (strides []int, first int) {
	strides = make([]int, len(b.Count))
	stride := 1
	for d, count := range slices.Backward(b.Count) {
		strides[d] = stride
		first += b.Ghost * stride
		stride *= count + 2*b.Ghost
	}
	return strides, first
}

func (b Block) check() error {
	switch dimensions := len(b.Shape); {
	case dimensions > box.MaxDimensions:
		return fmt.Errorf("the array has %d dimensions, and the limit is %d", dimensions, box.MaxDimensions)
	case len(b.Start) != dimensions || len(b.Count) != dimensions:
		return fmt.Errorf("shape %v, start %v and count %v differ in length", b.Shape, b.Start, b.Count)
	case b.Ghost < 0:
		return fmt.Errorf("the ghost width %d is negative", b.Ghost)
	}
	for d, size := range b.Shape {
		if size < 0 {
			return fmt.Errorf("shape %v has a negative length", b.Shape)
		}
		if b.Start[d] < 0 || b.Count[d] < 0 || b.Start[d] > size-b.Count[d] {
			return fmt.Errorf("a block of %v cells from %v does not lie within shape %v", b.Count, b.Start, b.Shape)
		}
	}
	_, arrayFits := box.Volume(b.Shape, 0)
	if _, blockFits := box.Volume(b.Count, b.Ghost); !arrayFits || !blockFits {
		return fmt.Errorf("shape %v with ghost width %d has more than 2^56 cells", b.Shape, b.Ghost)
	}
	return nil
}

// box returns the block's cells, without the ghosts.
func (b Block) box() box.Box { return box.Box{Start: b.Start, Count: b.Count} }

// view returns where the block's cells lie in its slice.
func (b Block) view(bytes []byte, size int) box.View {
	strides, first := b.strides()
	for d := range strides {
		strides[d] *= size
	}
	return box.View{Box: b.box(), Bytes: bytes, First: first * size, Strides: strides, Size: size}
}

func (b Block) clone() Block {
	return Block{slices.Clone(b.Shape), slices.Clone(b.Start), slices.Clone(b.Count), b.Ghost}
}

// checkSlice makes sure that the block is valid, and that a slice of some length holds it.
func (b Block) checkSlice(length int) error {
	err := b.check()
	if err == nil && length != b.Len() {
		err = fmt.Errorf("the slice has %d elements, but %v cells with ghost width %d need %d", length, b.Count, b.Ghost, b.Len())
	}
	return err
}
