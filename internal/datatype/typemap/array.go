package typemap

import "github.com/gompio/gompio/internal/datatype/layout"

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
// It is the common form of subarray and darray; call gives its description up to the old type.
// It keeps axes.
func Array(call func() string, axes []Axis, fastestFirst bool, old *Type) (*Type, error) {
	if len(axes) == 0 {
		return nil, invalid("an array needs at least one dimension")
	}
	var c layout.Checked // an overflow here also overflows the shape
	count := int64(1)
	for _, x := range axes {
		blocks, tail := x.split()
		count = c.Mul(count, blocks*x.Block+tail)
	}
	return deriveFrom(old, count, call, func(a *arranger, shape Shape) Shape {
		for i := range axes {
			if !fastestFirst {
				i = len(axes) - 1 - i
			}
			shape = a.selected(axes[i], shape)
		}
		return shape
	})
}

func (a *arranger) selected(x Axis, old Shape) Shape {
	old.markers = markers{}
	blocks, tail := x.split()
	var chosen Shape
	switch blocks {
	case 0:
		chosen = a.repeat(0, 0, 0, old)
	case 1:
		chosen = a.repeat(a.Mul(x.Start, old.Extent), x.Block, old.Extent, old)
	default:
		chosen = a.repeat(a.Mul(x.Start, old.Extent), blocks, a.Mul(x.Step, old.Extent), a.repeat(0, x.Block, old.Extent, old))
	}
	if tail > 0 {
		g := group{arranger: a}
		g.add(0, 1, &chosen)
		g.add(a.Mul(x.Start+blocks*x.Step, old.Extent), tail, &old)
		chosen = g.shape()
	}
	return a.resized(chosen, 0, a.Mul(x.Size, old.Extent))
}
