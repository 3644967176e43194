package datatype

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gompio/gompio/internal/datatype/layout"
	"github.com/gompio/gompio/internal/datatype/typemap"
)

// Order says which index of an array varies fastest.
type Order int

// The orders of an array.
const (
	OrderC       Order = iota // the last index varies fastest
	OrderFortran              // the first index varies fastest
)

// Distribution says how [Darray] deals one dimension out to ranks.
type Distribution int

// The distributions of a dimension.
const (
	DistributeBlock  Distribution = iota // one block for each rank
	DistributeCyclic                     // blocks dealt in turn
	DistributeNone                       // not divided
)

// Dimension is one dimension of a distributed array.
type Dimension struct {
	Size         int64 // elements in the whole array
	Distribution Distribution
	Block        int64 // elements in a block; 0 gives Size/Ranks rounded up, or 1 if cyclic
	Ranks        int   // length of the process grid
}

// Subarray returns the block of subsizes elements at starts in an array of sizes elements of old
// (MPI_Type_create_subarray). Its bounds are those of the whole array. The block may be empty.
func Subarray(sizes, subsizes, starts []int64, order Order, old *Type) (*Type, error) {
	if len(subsizes) != len(sizes) || len(starts) != len(sizes) {
		return nil, fmt.Errorf("%w: subarray: %d sizes, %d subsizes and %d starts", ErrInvalid, len(sizes), len(subsizes), len(starts))
	}
	axes := make([]typemap.Axis, len(sizes))
	for i, size := range sizes {
		n, start := subsizes[i], starts[i]
		if n < 0 || start < 0 || n > size || start > size-n {
			return nil, fmt.Errorf("%w: subarray: dimension %d: %d elements from %d do not lie within %d", ErrInvalid, i, n, start, size)
		}
		axes[i] = typemap.Axis{Size: size, Start: start, End: start + n, Block: n, Step: n}
	}
	return array(func() string {
		var sizes, subsizes, starts []int64
		for _, x := range axes {
			sizes, subsizes, starts = append(sizes, x.Size), append(subsizes, x.Block), append(starts, x.Start)
		}
		return fmt.Sprintf("subarray(%v, %v, %v", sizes, subsizes, starts)
	}, axes, order, old)
}

// Darray returns the elements that rank owns when an array of old is dealt out to a grid of ranks
// (MPI_Type_create_darray). The grid is numbered in C order, whatever the order of the array.
func Darray(ranks, rank int, dims []Dimension, order Order, old *Type) (*Type, error) {
	if rank < 0 || rank >= ranks {
		return nil, fmt.Errorf("%w: darray: rank %d is not among %d ranks", ErrInvalid, rank, ranks)
	}
	axes := make([]typemap.Axis, len(dims))
	rest := ranks
	for i, dim := range dims {
		if dim.Ranks < 1 || rest%dim.Ranks != 0 {
			rest = 0
			break
		}
		rest /= dim.Ranks
		var err error
		if axes[i], err = dim.axis(int64(rank / rest % dim.Ranks)); err != nil {
			return nil, fmt.Errorf("%w: darray: dimension %d: %w", ErrInvalid, i, err)
		}
	}
	if rest != 1 {
		return nil, fmt.Errorf("%w: darray: the Ranks of the dimensions do not multiply to %d", ErrInvalid, ranks)
	}
	kept := slices.Clone(dims)
	return array(func() string { return fmt.Sprintf("darray(%d, %d, %v", ranks, rank, kept) }, axes, order, old)
}

// axis returns the indices that belong to one coordinate of the grid.
func (d Dimension) axis(coordinate int64) (typemap.Axis, error) {
	var c layout.Checked // saturating is right: such a block starts beyond the array
	ranks, block := int64(d.Ranks), d.Block
	if d.Size < 0 || block < 0 && d.Distribution != DistributeNone {
		return typemap.Axis{}, fmt.Errorf("size %d or block %d is negative", d.Size, block)
	}
	switch d.Distribution {
	case DistributeBlock:
		block = cmp.Or(block, (d.Size-1)/ranks+1)
		if c.Mul(block, ranks) < d.Size {
			return typemap.Axis{}, fmt.Errorf("%d blocks of %d do not cover %d elements", ranks, block, d.Size)
		}
	case DistributeCyclic:
		block = cmp.Or(block, 1)
	case DistributeNone:
		if ranks != 1 {
			return typemap.Axis{}, fmt.Errorf("it is not distributed, but has %d ranks", ranks)
		}
		block = d.Size
	default:
		return typemap.Axis{}, fmt.Errorf("unknown distribution %d", d.Distribution)
	}
	return typemap.Axis{Size: d.Size, Start: c.Mul(coordinate, block), End: d.Size, Block: block, Step: c.Mul(ranks, block)}, nil
}

var orderNames = [...]string{OrderC: ", C, ", OrderFortran: ", Fortran, "}

func array(call func() string, axes []typemap.Axis, order Order, old *Type) (*Type, error) {
	if order != OrderC && order != OrderFortran {
		return nil, fmt.Errorf("%w: unknown array order %d", ErrInvalid, order)
	}
	return wrap(typemap.Array(func() string { return call() + orderNames[order] }, axes, order == OrderFortran, old.inner()))
}
