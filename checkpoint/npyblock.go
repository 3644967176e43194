package checkpoint

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/npy"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/mpiio"
)

// An npyBlock is one rank's checked part of the array in a .npy file.
type npyBlock struct {
	Block
	bytes   []byte
	element *datatype.Type
	dtype   string // NumPy's code without a byte order, such as "f8"
}

// newNpyBlock makes sure that every rank has a valid block of one and the same array.
func newNpyBlock[T Element](ctx context.Context, j job, block Block, data []T) (npyBlock, error) {
	number := numberOf(reflect.TypeFor[T]())
	b := npyBlock{block, bytesOf(data), datatype.Must(datatype.Of[T]()), dtypeOf(number)}
	return b, j.agreeOnText(ctx, block.checkSlice(len(data)), fmt.Sprintf("%s of shape %v", b.dtype, block.Shape))
}

func dtypeOf(number zarr.Type) string { return fmt.Sprintf("%c%d", number[0], number.Size()) }

func (b npyBlock) cells() box.View { return b.view(b.bytes, int(b.element.Size())) }

// checksums returns those of the whole array, given blocks that cover it once.
func (j job) checksums(ctx context.Context, h npy.Header, cells box.View) ([]uint32, error) {
	sums := h.Shares(cells)
	return sums, j.lost(group.Reduce(ctx, j.group(), sums, 0, func(into, from []uint32) {
		for i := range into {
			into[i] ^= from[i]
		}
	}))
}

// place gives the view and buffer that map the block to a file with header h.
func (b npyBlock) place(h npy.Header) (mpiio.View, mpiio.Buffer) {
	view := mpiio.View{Displacement: h.Size, Etype: b.element, Filetype: b.element}
	if h.BigEndian {
		view.Datarep = "external32"
	}
	if b.box().Empty() {
		return view, mpiio.Buffer{}
	}
	order, dimensions := datatype.OrderC, slices.Backward(b.Count)
	if h.Fortran {
		order, dimensions = datatype.OrderFortran, slices.All(b.Count)
	}
	// A checked block is within every limit of the constructors.
	if len(b.Shape) > 0 {
		view.Filetype = datatype.Must(datatype.Subarray(widen(b.Shape), widen(b.Count), widen(b.Start), order, b.element))
	}
	// Memory is walked in the file's order, which transposes a Fortran array.
	memory, cells := b.element, b.cells()
	for d, count := range dimensions {
		memory = datatype.Must(datatype.HVector(int64(count), 1, int64(cells.Strides[d]), memory))
	}
	return view, mpiio.Typed(b.bytes[cells.First:], 1, memory)
}

func widen(values []int) []int64 {
	wide := make([]int64, len(values))
	for i, value := range values {
		wide[i] = int64(value)
	}
	return wide
}
