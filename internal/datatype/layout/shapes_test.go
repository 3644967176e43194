package layout_test

import (
	"math/rand/v2"
	"slices"

	"github.com/gompio/gompio/datatype"
)

// A shape places rows*run elements. It gives the type, and the place of each element in extents.
type shape struct {
	name string
	make func(rows, run int64, element *datatype.Type) (*datatype.Type, func(i int64) int64)
}

func box(all0, all1, rows, run, at0, at1 int64, element *datatype.Type) (*datatype.Type, func(int64) int64) {
	t := must(datatype.Subarray([]int64{all0, all1}, []int64{rows, run}, []int64{at0, at1}, datatype.OrderC, element))
	return t, func(i int64) int64 { return (at0+i/run)*all1 + at1 + i%run }
}

func shuffled(n int64) (order []int64) {
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(int(n)) {
		order = append(order, int64(i))
	}
	return order
}

func extentOf(t *datatype.Type) int64 {
	_, extent := t.Extent()
	return extent
}

var shapes = []shape{
	{"dense", func(rows, run int64, e *datatype.Type) (*datatype.Type, func(int64) int64) {
		return must(datatype.Contiguous(rows*run, e)), func(i int64) int64 { return i }
	}},
	{"box", func(rows, run int64, e *datatype.Type) (*datatype.Type, func(int64) int64) {
		return box(rows, 2*run, rows, run, 0, run, e)
	}},
	{"ragged", func(rows, run int64, e *datatype.Type) (*datatype.Type, func(int64) int64) {
		lengths, places, starts, random := make([]int64, rows), make([]int64, rows), make([]int64, rows), rand.New(rand.NewPCG(3, 4))
		var start, shift int64
		for r := range rows {
			if shift = -shift; r%2 == 0 {
				shift = random.Int64N(run) * min(rows-1-r, 1)
			}
			lengths[r], places[r], starts[r] = run+shift, 2*start+random.Int64N(2)*(run+shift), start
			start += lengths[r]
		}
		return must(datatype.Indexed(lengths, places, e)), func(i int64) int64 {
			r, _ := slices.BinarySearch(starts, i+1)
			return places[r-1] + i - starts[r-1]
		}
	}},
	{"chunks", func(rows, run int64, e *datatype.Type) (*datatype.Type, func(int64) int64) {
		height := min(rows&-rows, 16)
		var lengths, places []int64
		var types []*datatype.Type
		for i := range rows / height {
			chunk, _ := box(height, 2*run, height, run, 0, i%2*run, e)
			lengths, places, types = append(lengths, 1), append(places, i*extentOf(chunk)), append(types, chunk)
		}
		return must(datatype.Struct(lengths, places, types)), func(i int64) int64 { return i/run*2*run + i/run/height%2*run + i%run }
	}},
	{"strided", func(rows, run int64, e *datatype.Type) (*datatype.Type, func(int64) int64) {
		return must(datatype.Vector(rows*run, 1, 3, e)), func(i int64) int64 { return 3 * i }
	}},
	{"ghosts", func(rows, run int64, e *datatype.Type) (*datatype.Type, func(int64) int64) {
		return box(rows+2, run+4, rows, run, 1, 2, e)
	}},
	{"shuffled", func(rows, run int64, e *datatype.Type) (*datatype.Type, func(int64) int64) {
		order := shuffled(rows * run)
		return must(datatype.IndexedBlock(1, order, e)), func(i int64) int64 { return order[i] }
	}},
	{"transposed", func(rows, run int64, e *datatype.Type) (*datatype.Type, func(int64) int64) {
		column := must(datatype.Vector(run, 1, rows, e))
		return must(datatype.HVector(rows, 1, extentOf(e), column)), func(i int64) int64 { return i%run*rows + i/run }
	}},
	{"shuffled_rows", func(rows, run int64, e *datatype.Type) (*datatype.Type, func(int64) int64) {
		order := shuffled(rows)
		return must(datatype.IndexedBlock(1, order, must(datatype.Contiguous(run, e)))), func(i int64) int64 { return order[i/run]*run + i%run }
	}},
	{"levels", func(rows, run int64, e *datatype.Type) (*datatype.Type, func(int64) int64) {
		order := shuffled(run)
		level := must(datatype.IndexedBlock(1, order, must(datatype.Resized(e, 0, rows*extentOf(e)))))
		return must(datatype.HVector(rows, 1, extentOf(e), level)), func(i int64) int64 { return order[i%run]*rows + i/run }
	}},
}

func shapeNamed(name string) shape {
	return shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.name == name })]
}

func bytesOf(n int64) *datatype.Type { return must(datatype.Contiguous(n, datatype.Byte)) }

// record has 38 bytes of data in 48, and longRecord does not fit in a vector register.
var (
	record = must(datatype.Struct([]int64{1, 3, 1, 1}, []int64{0, 8, 32, 40},
		[]*datatype.Type{datatype.Int, datatype.Double, datatype.Short, datatype.Double}))
	longRecord = must(datatype.HIndexed([]int64{5, 70, 1}, []int64{0, 8, 90}, datatype.Byte))
)
