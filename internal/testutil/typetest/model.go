// Package typetest generates random nested datatypes, each with a naive model: its type map
// written out element by element, as the MPI standard defines it. The model shares no code with
// the product.
package typetest

import "slices"

// Element is one entry of a type map.
type Element struct {
	Name         string // of the basic type, as datatype.Named takes it
	Offset, Size int64
	alignment    int64
}

// Map is a type map in one representation.
type Map struct {
	Elements       []Element
	lowers, uppers []int64 // the bound markers
}

// place appends count copies of old, one extent apart, from displacement on.
func (m *Map) place(old Map, displacement, count int64) {
	_, extent := old.Extent()
	for i := range count {
		shift := displacement + i*extent
		for _, e := range old.Elements {
			e.Offset += shift
			m.Elements = append(m.Elements, e)
		}
		for j := range old.lowers {
			m.lowers, m.uppers = append(m.lowers, old.lowers[j]+shift), append(m.uppers, old.uppers[j]+shift)
		}
	}
}

func (m Map) resized(lowerBound, extent int64) Map {
	return Map{m.Elements, []int64{lowerBound}, []int64{lowerBound + extent}}
}

// Size returns the number of data bytes.
func (m Map) Size() (size int64) {
	for _, e := range m.Elements {
		size += e.Size
	}
	return size
}

// TrueExtent returns the bounds of the data alone.
func (m Map) TrueExtent() (lowerBound, extent int64) {
	if len(m.Elements) == 0 {
		return 0, 0
	}
	lo, hi := m.Elements[0].Offset, m.Elements[0].Offset
	for _, e := range m.Elements {
		lo, hi = min(lo, e.Offset), max(hi, e.Offset+e.Size)
	}
	return lo, hi - lo
}

// Extent returns the bounds that the markers give, or else the true ones padded for alignment.
func (m Map) Extent() (lowerBound, extent int64) {
	if len(m.lowers) > 0 {
		return slices.Min(m.lowers), slices.Max(m.uppers) - slices.Min(m.lowers)
	}
	lowerBound, extent = m.TrueExtent()
	for _, e := range m.Elements {
		for extent%e.alignment != 0 {
			extent++
		}
	}
	return lowerBound, extent
}

// Tiled returns the map of count instances, the first displaced by origin.
func (m Map) Tiled(origin, count int64) (tiled Map) {
	tiled.place(m, origin, count)
	return tiled
}

// Offsets returns the offset of every data byte, in the type's order.
func (m Map) Offsets() (offsets []int64) {
	for _, e := range m.Elements {
		for i := range e.Size {
			offsets = append(offsets, e.Offset+i)
		}
	}
	return offsets
}

// Runs merges offsets into pairs of offset and length.
func Runs(offsets []int64) (runs [][2]int64) {
	for i, offset := range offsets {
		if i == 0 || offset != offsets[i-1]+1 {
			runs = append(runs, [2]int64{offset, 0})
		}
		runs[len(runs)-1][1]++
	}
	return runs
}

// array keeps the elements of an array whose every index is wanted.
func array(old Map, sizes []int64, fortran bool, wanted func(dimension int, index int64) bool) (m Map) {
	_, extent := old.Extent()
	total := int64(1)
	for _, size := range sizes {
		total *= size
	}
	for linear := range total {
		keep, rest := true, linear
		for i := range sizes {
			dimension := len(sizes) - 1 - i
			if fortran {
				dimension = i
			}
			keep = keep && wanted(dimension, rest%sizes[dimension])
			rest /= sizes[dimension]
		}
		if keep {
			m.place(old, linear*extent, 1)
		}
	}
	return m.resized(0, total*extent)
}
