package checkpoint

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

// array is one rank's checked part of a distributed array.
type array[T Element] struct {
	Block
	data []T
}

// dtypeOf returns NumPy's code for T without a byte order, such as "f8".
func dtypeOf[T Element]() string {
	t, letter := reflect.TypeFor[T](), 'f'
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		letter = 'b'
	case zero.CanInt():
		letter = 'i'
	case zero.CanUint():
		letter = 'u'
	case zero.CanComplex():
		letter = 'c'
	}
	return fmt.Sprintf("%c%d", letter, t.Size())
}

// newArray makes sure that every rank has a valid block of one and the same array.
func newArray[T Element](ctx context.Context, j job, block Block, data []T) (array[T], error) {
	invalid := block.check()
	if invalid == nil && len(data) != block.Len() {
		invalid = fmt.Errorf("the slice has %d elements, but %v cells with ghost width %d need %d", len(data), block.Count, block.Ghost, block.Len())
	}
	if err := j.agree(ctx, mpiio.ErrArg, invalid); err != nil {
		return array[T]{}, err
	}
	mine := fmt.Sprintf("%s of shape %v", dtypeOf[T](), block.Shape)
	first, err := j.broadcast(ctx, 0, []byte(mine))
	if err != nil {
		return array[T]{}, err
	}
	if string(first) != mine {
		invalid = fmt.Errorf("the array is %s, but rank 0's is %s", mine, first)
	}
	return array[T]{block, data}, j.agree(ctx, mpiio.ErrNotSame, invalid)
}

// checkTiling makes sure that the blocks cover every cell once. Each cell has a pseudo-random
// weight, chosen so that a box's total is a short product; so one sum replaces comparing all pairs.
func (a array[T]) checkTiling(ctx context.Context, j job) error {
	cells, _ := volume(a.Count, 0)
	all, _ := volume(a.Shape, 0)
	sums := []int64{int64(cells), weight(a.Start, a.Count)}
	if err := j.comm.Allreduce(ctx, sums, comm.Sum); err != nil {
		return j.lost(err)
	}
	if sums[0] != int64(all) || sums[1] != weight(make([]int, len(a.Shape)), a.Shape) {
		return j.fail(mpiio.ErrArg, fmt.Errorf("the ranks' blocks overlap or leave gaps: they hold %d cells, and shape %v has %d", sums[0], a.Shape, all))
	}
	return nil
}

func weight(start, count []int) int64 {
	// The total of the first i cells of dimension d. Single cells get odd weights, whose products
	// never vanish modulo 2^64.
	upTo := func(d, i int) uint64 {
		x := (uint64(i)*maxDimensions + uint64(d) + 1) * 0x9e3779b97f4a7c15
		x = (x ^ x>>32) * 0xd6e8feb86659fd93
		return (x^x>>32)<<1 | uint64(i&1)
	}
	product := uint64(1)
	for d := range start {
		product *= upTo(d, start[d]+count[d]) - upTo(d, start[d])
	}
	return int64(product)
}

// place gives the view and buffer that map the block to a file with header h.
func (a array[T]) place(h header) (mpiio.View, mpiio.Buffer) {
	// A checked block is within every limit of the constructors.
	element := datatype.Must(datatype.Of[T]())
	view := mpiio.View{Displacement: h.size, Etype: element, Filetype: element}
	if h.bigEndian {
		view.Datarep = "external32"
	}
	if slices.Contains(a.Count, 0) {
		return view, mpiio.Buffer{}
	}
	order, dimensions := datatype.OrderC, slices.Backward(a.Count)
	if h.fortran {
		order, dimensions = datatype.OrderFortran, slices.All(a.Count)
	}
	if len(a.Shape) > 0 {
		view.Filetype = datatype.Must(datatype.Subarray(widen(a.Shape), widen(a.Count), widen(a.Start), order, element))
	}
	// Memory is walked in the file's order, which transposes a Fortran array.
	memory := element
	strides, first := a.strides()
	for d, count := range dimensions {
		memory = datatype.Must(datatype.HVector(int64(count), 1, int64(strides[d])*element.Size(), memory))
	}
	return view, mpiio.Typed(a.data[first:], 1, memory)
}

func widen(values []int) []int64 {
	wide := make([]int64, len(values))
	for i, value := range values {
		wide[i] = int64(value)
	}
	return wide
}
