package typemap

import (
	"slices"

	"github.com/gompio/gompio/internal/datatype/layout"
)

// Axis selects indices along one dimension of an array: blocks of Block indices, Step apart,
// from Start on, as far as they lie below End.
type Axis struct {
	Size, Start, End, Block, Step int64
}

// split returns the number of whole blocks, and the length of the cut one after them.
func (x Axis) split() (blocks, tail int64) {
	room := x.End - x.Start
	if room <= 0 || x.Block == 0 {
		return 0, 0
	}
	blocks, tail = room/x.Step, room%x.Step
	if tail >= x.Block {
		return blocks + 1, 0
	}
	return blocks, tail
}

// Array returns the selected elements of an array of old, with the bounds of the whole array.
// It is the common form of subarray and darray; call is its description up to the old type.
func Array(call string, axes []Axis, fastestFirst bool, old *Type) (*Type, error) {
	if len(axes) == 0 {
		return nil, invalid("an array needs at least one dimension")
	}
	axes = slices.Clone(axes)
	if !fastestFirst {
		slices.Reverse(axes)
	}
	var c layout.Checked // an overflow here also overflows the shape
	count := int64(1)
	for _, x := range axes {
		blocks, tail := x.split()
		count = c.Mul(count, blocks*x.Block+tail)
	}
	return deriveFrom(old, count, call, func(a *arranger, shape *Shape) *Shape {
		for _, x := range axes {
			shape = a.selected(x, shape)
		}
		return shape
	})
}

func (a *arranger) selected(x Axis, old *Shape) *Shape {
	element := a.bounded(old.Layout, markers{}, old.alignment)
	blocks, tail := x.split()
	g := group{arranger: a}
	if blocks > 0 {
		step := a.Mul(min(x.Step, x.Size), old.Extent)
		g.add(a.Mul(x.Start, old.Extent), blocks, step, a.repeat(x.Block, old.Extent, element))
	}
	if tail > 0 {
		g.add(a.Mul(x.Start+blocks*x.Step, old.Extent), tail, old.Extent, element)
	}
	return a.resized(g.shape(), 0, a.Mul(x.Size, old.Extent))
}
