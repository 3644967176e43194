package typemap

import (
	"cmp"

	"github.com/gompio/gompio/internal/datatype/layout"
)

// Shape is a type's bytes and bounds in one representation.
type Shape struct {
	Layout                   *layout.Layout
	Size, LowerBound, Extent int64

	markers   markers
	alignment int64 // the strictest among the basic elements; 0 if there are none
}

// markers are the explicit bounds that resizing sets. Once a type map holds any, they alone
// decide its bounds.
type markers struct {
	present      bool
	lower, upper int64
}

func basicShape(size, alignment int64) *Shape {
	return &Shape{Layout: layout.Element(size), Size: size, Extent: size, alignment: alignment}
}

// arranger combines shapes and keeps the first error, so that constructors read as formulas.
type arranger struct {
	layout.Checked
	err error
}

func (a *arranger) result(shape *Shape) (*Shape, error) {
	if err := cmp.Or(a.err, a.Err()); err != nil {
		return nil, err
	}
	return shape, nil
}

// bounded applies the standard's definition of the bounds to a type map.
func (a *arranger) bounded(l *layout.Layout, m markers, alignment int64) *Shape {
	s := &Shape{Layout: l, Size: l.Size(), markers: m, alignment: alignment}
	if m.present {
		s.LowerBound, s.Extent = m.lower, a.Sub(m.upper, m.lower)
	} else if s.Size > 0 {
		lo, hi := l.Bounds()
		padding := (alignment - (hi-lo)%alignment) % alignment
		s.LowerBound, s.Extent = lo, a.Sub(a.Add(hi, padding), lo)
	}
	return s
}

func (a *arranger) resized(old *Shape, lowerBound, extent int64) *Shape {
	return a.bounded(old.Layout, markers{true, lowerBound, a.Add(lowerBound, extent)}, old.alignment)
}

func (a *arranger) repeat(count, stride int64, old *Shape) *Shape {
	g := group{arranger: a}
	g.add(0, count, stride, old)
	return g.shape()
}

// group gathers blocks into one shape.
type group struct {
	*arranger
	builder   layout.Builder
	markers   markers
	alignment int64
}

// add appends count copies of old, stride apart, from displacement on.
func (g *group) add(displacement, count, stride int64, old *Shape) {
	if count == 0 {
		return
	}
	g.builder.Add(displacement, count, stride, old.Layout)
	g.alignment = max(g.alignment, old.alignment)
	if !old.markers.present {
		return
	}
	last := g.Add(displacement, g.Mul(count-1, stride))
	lower, upper := g.Add(min(displacement, last), old.markers.lower), g.Add(max(displacement, last), old.markers.upper)
	if g.markers.present {
		lower, upper = min(lower, g.markers.lower), max(upper, g.markers.upper)
	}
	g.markers = markers{true, lower, upper}
}

func (g *group) shape() *Shape {
	l, err := g.builder.Layout()
	if err != nil {
		g.err, l = err, layout.Element(0)
	}
	return g.bounded(l, g.markers, g.alignment)
}
