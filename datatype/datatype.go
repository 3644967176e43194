// Package datatype builds MPI datatypes: descriptions of where the elements of an array or a
// record lie in memory or in a file.
//
// A [Type] is immutable and safe for concurrent use. It needs no commit and no free. Counts and
// offsets are 64-bit, and a regular type takes the same few bytes whatever its counts.
//
// Bounds follow the MPI standard. Those set by [Resized], [Subarray] and [Darray] are sticky: they
// alone decide the bounds of any type built on them. Every other type has its extent rounded up
// to the strictest alignment among its elements, as a C struct has.
package datatype

import (
	"iter"

	"github.com/gompio/gompio/internal/datatype/layout"
	"github.com/gompio/gompio/internal/datatype/typemap"
)

// MaxDepth is the deepest nesting of constructors.
const MaxDepth = typemap.MaxDepth

// Every error of a constructor wraps one of these.
var (
	// ErrInvalid reports an argument that MPI does not allow.
	ErrInvalid = typemap.ErrInvalid
	// ErrOverflow reports a size, bound or extent that does not fit in an int64.
	ErrOverflow = typemap.ErrOverflow
	// ErrTooDeep reports more than MaxDepth nested constructors.
	ErrTooDeep = typemap.ErrTooDeep
)

// Type is a sequence of basic elements, each at a displacement in bytes. The zero value is not a type.
type Type typemap.Type

func (t *Type) inner() *typemap.Type { return (*typemap.Type)(t) }

func wrap(t *typemap.Type, err error) (*Type, error) { return (*Type)(t), err }

func (t *Type) shape() *typemap.Shape {
	shape, err := t.inner().In(typemap.Native)
	if err != nil {
		panic(err)
	}
	return shape
}

// Must returns t, and panics if err is not nil. It suits types whose arguments are constants.
func Must(t *Type, err error) *Type {
	if err != nil {
		panic(err)
	}
	return t
}

// Size returns the number of data bytes, without holes (MPI_Type_size).
func (t *Type) Size() int64 { return t.shape().Size }

// Extent returns the lower bound, and the step from one instance to the next (MPI_Type_get_extent).
func (t *Type) Extent() (lowerBound, extent int64) {
	shape := t.shape()
	return shape.LowerBound, shape.Extent
}

// TrueExtent returns where the data begins and how far it reaches (MPI_Type_get_true_extent).
func (t *Type) TrueExtent() (lowerBound, extent int64) {
	lo, hi := t.shape().Layout.Bounds()
	return lo, hi - lo
}

// Runs yields the displacement and length of each run of adjacent bytes, in the type's own order.
func (t *Type) Runs() iter.Seq2[int64, int64] {
	shape := t.shape()
	return layout.Stream{Tile: shape.Layout, Extent: shape.Extent}.Runs(0, shape.Size)
}

// String returns the MPI name of a predefined type, or an abridged account of how t was built.
func (t *Type) String() string {
	if t == nil {
		return "MPI_DATATYPE_NULL"
	}
	return t.inner().String()
}
