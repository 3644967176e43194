// Package typemap is the inside of a datatype: how it was built, its shape in each data
// representation, and its sequence of basic elements.
package typemap

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gompio/gompio/internal/datatype/layout"
)

// MaxDepth is the deepest nesting of constructors.
const MaxDepth = 10_000

// The errors of the constructors.
var (
	ErrInvalid  = errors.New("invalid datatype")
	ErrOverflow = layout.ErrOverflow
	ErrTooDeep  = fmt.Errorf("datatype nests more than %d constructors", MaxDepth)
)

// Type is an immutable MPI datatype.
type Type struct {
	describe func(*description)
	depth    int
	native   *Shape
	shapeIn  func(*Representation) (Shape, error)
	shapes   sync.Map // *Representation to *Shape

	elements int64  // basic elements in one instance
	terms    []term // the type signature; none for a basic type
	uniform  *Type  // the basic type of every element, if they share one
	codec    *codec // basic types only
}

// term is count instances of a type in a signature.
type term struct {
	count int64
	of    *Type
	first int64 // the number of its first basic element
}

// Representation says how large each basic type is in a file.
type Representation struct {
	extent func(basic *Type) (int64, error)
}

// The predefined representations.
var (
	Native     = &Representation{}
	External32 = NewRepresentation(func(basic *Type) (int64, error) { return basic.codec.size, nil })
)

// NewRepresentation returns a byte-aligned representation whose basic types have the given extents.
func NewRepresentation(extent func(basic *Type) (int64, error)) *Representation {
	return &Representation{extent}
}

// In returns the type's shape in a representation. Strides given in elements follow the
// representation's sizes; those given in bytes do not.
func (t *Type) In(rep *Representation) (*Shape, error) {
	if rep == Native && t.native != nil {
		return t.native, nil
	}
	return t.cachedShape(rep)
}

func (t *Type) cachedShape(rep *Representation) (*Shape, error) {
	if t.native == nil {
		return nil, fmt.Errorf("%w: not made by a constructor", ErrInvalid)
	}
	if cached, ok := t.shapes.Load(rep); ok {
		return cached.(*Shape), nil
	}
	shape, err := t.makeShape(rep)
	if err != nil {
		return nil, err
	}
	t.shapes.Store(rep, shape)
	return shape, nil
}

func (t *Type) makeShape(rep *Representation) (*Shape, error) {
	shape, err := t.shapeIn(rep)
	if err != nil {
		return nil, err
	}
	if len(t.terms) > 1 {
		shape.termStarts = make([]int64, len(t.terms))
		for i, term := range t.terms[:len(t.terms)-1] {
			shape.termStarts[i+1] = shape.termStarts[i] + term.count*term.of.shape(rep).Size
		}
	}
	return &shape, nil
}

// derive makes the type with the given signature and shapes.
func derive(describe func(*description), terms []term, shapeIn func(*Representation) (Shape, error)) (*Type, error) {
	t := &Type{describe: describe, shapeIn: shapeIn}
	for _, term := range terms {
		t.depth = max(t.depth, term.of.depth+1)
		t.addTerm(term)
	}
	if t.depth > MaxDepth {
		return nil, ErrTooDeep
	}
	var err error
	if t.native, err = t.makeShape(Native); err != nil {
		return nil, fmt.Errorf("%s: %w", t, err)
	}
	return t, nil
}

// addTerm overflows only if the shape does: there are no more elements than bytes.
func (t *Type) addTerm(next term) {
	elements := next.count * next.of.elements
	if elements == 0 {
		return
	}
	if len(next.of.terms) == 1 {
		next.count, next.of = next.count*next.of.terms[0].count, next.of.terms[0].of
	}
	next.first, t.elements = t.elements, t.elements+elements
	if last := len(t.terms) - 1; last >= 0 && t.terms[last].of == next.of {
		t.terms[last].count += next.count
		return
	}
	t.terms, t.uniform = append(t.terms, next), nil
	if len(t.terms) == 1 {
		t.uniform = next.of.uniform
	}
}

// deriveFrom makes a type of count instances of old, placed by arrange. The description is what
// call returns, then the old type and a parenthesis.
func deriveFrom(old *Type, count int64, call func() string, arrange func(a *arranger, old Shape) Shape) (*Type, error) {
	if old == nil || old.native == nil {
		return nil, invalid("%s...): the old type is nil", call())
	}
	describe := func(d *description) {
		d.WriteString(call())
		d.add(old)
		d.WriteString(")")
	}
	return derive(describe, []term{{count: count, of: old}}, func(rep *Representation) (Shape, error) {
		shape, err := old.In(rep)
		if err != nil {
			return Shape{}, err
		}
		var a arranger
		return a.result(arrange(&a, *shape))
	})
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
