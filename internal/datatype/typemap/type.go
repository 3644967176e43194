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
const MaxDepth = 64

// maxDescription keeps the description of a type that reuses its children from growing exponentially.
const maxDescription = 200

// The errors of the constructors.
var (
	ErrInvalid  = errors.New("invalid datatype")
	ErrOverflow = layout.ErrOverflow
	ErrTooDeep  = fmt.Errorf("datatype nests more than %d constructors", MaxDepth)
)

// Type is an immutable MPI datatype.
type Type struct {
	description string
	depth       int
	native      *Shape
	shapeIn     func(*Representation) (*Shape, error)
	shapes      sync.Map // *Representation to *Shape

	elements int64  // basic elements in one instance
	terms    []term // the type signature; none for a basic type
	uniform  *Type  // the basic type of every element, if they share one
	codec    *codec // basic types only
	fields   func() []field
}

// term is count instances of a type in a signature.
type term struct {
	count int64
	of    *Type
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

// String describes how the type was built, abridged if that is long.
func (t *Type) String() string { return t.description }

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
	shape, err := t.shapeIn(rep)
	if err != nil {
		return nil, err
	}
	t.shapes.Store(rep, shape)
	return shape, nil
}

// derive makes the type with the given signature and shapes.
func derive(description string, terms []term, shapeIn func(*Representation) (*Shape, error)) (*Type, error) {
	if len(description) > maxDescription {
		description = description[:maxDescription] + "...)"
	}
	t := &Type{description: description, shapeIn: shapeIn}
	for _, term := range terms {
		t.depth = max(t.depth, term.of.depth+1)
	}
	if t.depth > MaxDepth {
		return nil, ErrTooDeep
	}
	var err error
	if t.native, err = shapeIn(Native); err != nil {
		return nil, fmt.Errorf("%s: %w", description, err)
	}
	for _, term := range terms {
		t.addTerm(term)
	}
	if t.uniform == nil {
		t.fields = sync.OnceValue(t.listFields)
	}
	return t, nil
}

// addTerm cannot overflow: there are no more elements than bytes.
func (t *Type) addTerm(next term) {
	elements := next.count * next.of.elements
	if elements == 0 {
		return
	}
	if next.of.uniform != nil {
		next = term{elements, next.of.uniform}
	}
	t.elements += elements
	if last := len(t.terms) - 1; last >= 0 && t.terms[last].of == next.of {
		t.terms[last].count += next.count
		return
	}
	t.terms, t.uniform = append(t.terms, next), nil
	if len(t.terms) == 1 {
		t.uniform = next.of.uniform
	}
}

// deriveFrom makes a type of count instances of old, placed by arrange.
func deriveFrom(old *Type, count int64, call string, arrange func(a *arranger, old *Shape) *Shape) (*Type, error) {
	if old == nil || old.native == nil {
		return nil, invalid("%s...): the old type is nil", call)
	}
	return derive(call+old.description+")", []term{{count, old}}, func(rep *Representation) (*Shape, error) {
		shape, err := old.In(rep)
		if err != nil {
			return nil, err
		}
		var a arranger
		return a.result(arrange(&a, shape))
	})
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
