package typemap

import (
	"cmp"

	"github.com/gompio/gompio/internal/datatype/layout"
)

// Shape is a type's bytes and bounds in one representation.
type Shape struct {
	Layout                   *layout.Layout
	Size, LowerBound, Extent int64

	markers    markers
	alignment  int64   // the strictest among the basic elements; 0 if there are none
	termStarts []int64 // the data bytes before each term, if the type has several
}

// markers are the explicit bounds that resizing sets. Once a type map holds any, they alone
// decide its bounds.
type markers struct {
	present      bool
	lower, upper int64
}

func basicShape(size, alignment int64) Shape {
	return Shape{Layout: layout.Element(size), Size: size, Extent: size, alignment: alignment}
}

// arranger combines shapes and keeps the first error, so that constructors read as formulas.
type arranger struct {
	layout.Checked
	err error
}

func (a *arranger) result(shape Shape) (Shape, error) {
	if err := cmp.Or(a.err, a.Err()); err != nil {
		return Shape{}, err
	}
	return shape, nil
}

// bounded applies the standard's definition of the bounds to a type map.
func (a *arranger) bounded(l *layout.Layout, m markers, alignment int64) Shape {
	s := Shape{Layout: l, Size: l.Size(), markers: m, alignment: alignment}
	if m.present {
		s.LowerBound, s.Extent = m.lower, a.Sub(m.upper, m.lower)
	} else if s.Size > 0 {
		lo, hi := l.Bounds()
		padding := (alignment - (hi-lo)%alignment) % alignment
		s.LowerBound, s.Extent = lo, a.Sub(a.Add(hi, padding), lo)
	}
	return s
}

func (a *arranger) resized(old Shape, lowerBound, extent int64) Shape {
	return a.bounded(old.Layout, markers{true, lowerBound, a.Add(lowerBound, extent)}, old.alignment)
}

func (a *arranger) checked(l *layout.Layout, err error) *layout.Layout {
	if err != nil {
		a.err, l = err, layout.Element(0)
	}
	return l
}

// widened returns m with copies of the markers old at the displacements one and other.
func (a *arranger) widened(m, old markers, one, other int64) markers {
	lower, upper := a.Add(min(one, other), old.lower), a.Add(max(one, other), old.upper)
	if m.present {
		lower, upper = min(lower, m.lower), max(upper, m.upper)
	}
	return markers{true, lower, upper}
}

// widenedBy returns m with the markers of count copies of old, stride apart from displacement on.
func (a *arranger) widenedBy(m markers, displacement, count, stride int64, old *Shape) markers {
	if count == 0 || !old.markers.present {
		return m
	}
	return a.widened(m, old.markers, displacement, a.Add(displacement, a.Mul(count-1, stride)))
}

// repeat returns count copies of old, stride apart from displacement on.
func (a *arranger) repeat(displacement, count, stride int64, old Shape) Shape {
	l := a.checked(layout.Repeat(displacement, count, stride, old.Layout))
	return a.bounded(l, a.widenedBy(markers{}, displacement, count, stride, &old), min(count, 1)*old.alignment)
}

// each returns a copy of old at scale times each displacement.
func (a *arranger) each(displacements *layout.Numbers, scale int64, old Shape) Shape {
	g := group{arranger: a, alignment: old.alignment}
	g.builder.AddEach(displacements, scale, old.Layout)
	if least, most := displacements.Range(); old.markers.present {
		g.markers = a.widened(g.markers, old.markers, a.Mul(least, scale), a.Mul(most, scale))
	}
	return g.shape()
}

// blocks returns blocks of old, of which some are not empty, at scale times the displacements.
func (a *arranger) blocks(lengths, displacements *layout.Numbers, scale int64, old Shape) Shape {
	g := group{arranger: a, alignment: old.alignment}
	g.builder.AddBlocks(lengths, displacements, scale, old.Extent, old.Layout)
	for i := 0; old.markers.present && i < lengths.Len(); i++ {
		if length := lengths.At(i); length > 0 {
			g.markers = a.widenedBy(g.markers, a.Mul(displacements.At(i), scale), length, old.Extent, &old)
		}
	}
	return g.shape()
}

// group gathers blocks into one shape.
type group struct {
	*arranger
	builder   layout.Builder
	markers   markers
	alignment int64
}

// add appends count copies of old, one extent apart, from displacement on.
func (g *group) add(displacement, count int64, old *Shape) {
	if count > 0 {
		g.builder.Add(displacement, count, old.Extent, old.Layout)
		g.alignment = max(g.alignment, old.alignment)
		g.markers = g.widenedBy(g.markers, displacement, count, old.Extent, old)
	}
}

func (g *group) shape() Shape {
	return g.bounded(g.checked(g.builder.Layout()), g.markers, g.alignment)
}
