package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
	"github.com/gompio/gompio/mpiio"
)

// A Set names the variables that make up a checkpoint. It points at them, so one Set serves all the
// saves and loads of a run, also when slices are swapped or grow. Every rank has the same names,
// types and shapes. To load a part of a checkpoint, name only that part.
//
// A name may not contain a slash or "..", nor begin with "__" or "gompio_".
type Set map[string]Item

// An Item is an [Array], a [List] or an [Attribute].
type Item struct {
	// Arrays and lists have these.
	slice      reflect.Value // a pointer to it
	block      Block
	isList     bool
	dimensions []string
	// attribute is a pointer too.
	attribute reflect.Value
}

// Array is an array of which this rank holds a block. For a save the ranks' blocks must cover every
// cell once. For a load they may overlap or leave gaps, and a nil slice is allocated.
//
// T is a number, a bool, or an array or struct of those. Each field of a struct is stored as a Zarr
// array of its own, as "NAME.Field", and a Go array adds a dimension. So a load may take some
// fields only. The names of the dimensions are for xarray; by default they are NAME_0, NAME_1, ...
func Array[T any](block Block, data *[]T, dimensions ...string) Item {
	return Item{slice: reflect.ValueOf(data), block: block.clone(), dimensions: slices.Clone(dimensions)}
}

// List is an array of one dimension, of which each rank holds any number of elements, such as
// particles. It is stored in the order of the ranks, with T as for [Array].
//
// A load replaces the slice. On as many ranks as saved it, each gets its own elements back; on any
// other number they are dealt out evenly, in order. To choose a part, load it as an Array.
func List[T any](data *[]T, dimension ...string) Item {
	return Item{slice: reflect.ValueOf(data), isList: true, dimensions: slices.Clone(dimension)}
}

// Attribute is a value that all ranks share, such as the time. Rank 0's is saved, by encoding/json.
// A float on its own may also be infinite or NaN.
func Attribute[T any](value *T) Item { return Item{attribute: reflect.ValueOf(value)} }

// An Option adjusts how sets are saved and loaded. Every rank passes the same.
type Option func(*settings)

type settings struct {
	keep, level int
	allowEdits  bool
	io          []mpiio.Option
}

// Keep has a [Store] remove all but its n newest checkpoints. By default it removes none.
func Keep(n int) Option { return func(s *settings) { s.keep = n } }

// Zstd compresses each chunk at a level from 1, the fastest, to 22. Level 0 is no compression, the default.
func Zstd(level int) Option { return func(s *settings) { s.level = level } }

// AllowEdits loads a set that has been changed since it was saved, as with zarr-python. Only Zarr's
// own checksums are then checked, and a missing chunk reads as the fill value.
func AllowEdits() Option { return func(s *settings) { s.allowEdits = true } }

// WithIO passes hints or a driver to mpiio. A driver must be a driver.Directories.
func WithIO(options ...mpiio.Option) Option {
	return func(s *settings) { s.io = append(s.io, options...) }
}

func collect(options []Option) settings {
	s := settings{keep: math.MaxInt}
	for _, option := range options {
		if option != nil {
			option(&s)
		}
	}
	return s
}

func (s settings) check() error {
	if s.keep < 1 {
		return fmt.Errorf("a store must keep at least 1 checkpoint, not %d", s.keep)
	}
	if s.level < 0 || s.level > 22 {
		return fmt.Errorf("the zstd level %d is not from 0 to 22", s.level)
	}
	return nil
}

// A variable is a checked array or list.
type variable struct {
	Item
	name   string
	fields []field
	size   int // of an element
	bytes  []byte
}

func (v *variable) view() box.View { return v.block.view(v.bytes, v.size) }

func memoryOf(slice reflect.Value) []byte {
	return unsafe.Slice((*byte)(slice.UnsafePointer()), slice.Len()*int(slice.Type().Elem().Size()))
}

// A state is a checked set, in the order of its names.
type state struct {
	variables  []*variable
	attributes map[string]reflect.Value
}

// check also returns a description that must be the same on all ranks.
func (s Set) check(loading bool) (st state, description string, err error) {
	st.attributes = map[string]reflect.Value{}
	var parts []string
	stored := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		item := s[name]
		if err := item.check(name); err != nil {
			return st, "", err
		}
		if item.attribute.IsValid() {
			st.attributes[name], parts = item.attribute, append(parts, name)
			continue
		}
		v, err := newVariable(name, item, loading, stored)
		if err != nil {
			return st, "", fmt.Errorf("array %q: %w", name, err)
		}
		st.variables = append(st.variables, v)
		if parts = append(parts, fmt.Sprintf("%s %v", name, item.slice.Type().Elem())); !item.isList {
			parts[len(parts)-1] += fmt.Sprint(" of shape ", item.block.Shape)
		}
	}
	return st, "{" + strings.Join(parts, "; ") + "}", nil
}

func (item Item) check(name string) error {
	pointer := item.slice
	if item.attribute.IsValid() {
		pointer = item.attribute
	}
	switch {
	case strings.HasPrefix(name, zarr.Reserved):
		return fmt.Errorf("the name %.80q may not begin with %q", name, zarr.Reserved)
	case !pointer.IsValid() || pointer.IsNil():
		return fmt.Errorf("the item %.80q points at nothing", name)
	}
	return zarr.CheckName(name)
}

func newVariable(name string, item Item, loading bool, stored map[string]bool) (_ *variable, err error) {
	slice := item.slice.Elem()
	v := &variable{Item: item, name: name, size: int(slice.Type().Elem().Size())}
	if v.fields, err = fieldsOf(slice.Type().Elem()); err != nil {
		return nil, err
	}
	v.bytes = memoryOf(slice)
	if !item.isList {
		length := slice.Len()
		if loading && slice.IsNil() {
			length = item.block.Len()
		}
		if err := item.block.checkSlice(length); err != nil {
			return nil, err
		}
	}
	if n := len(item.dimensions); n != 0 && n != v.dimensionCount() || slices.Contains(item.dimensions, "") {
		return nil, fmt.Errorf("%q are not the names of %d dimensions", item.dimensions, v.dimensionCount())
	}
	for _, f := range v.fields {
		if stored[name+f.suffix] {
			return nil, fmt.Errorf("another item is stored as %q too", name+f.suffix)
		}
		stored[name+f.suffix] = true
		if err := zarr.CheckName(name + f.suffix); err != nil {
			return nil, err
		}
		if shape := f.extend(box.Whole(item.block.Shape)).Count; len(shape) > box.MaxDimensions {
			return nil, fmt.Errorf("it has %d dimensions, and the limit is %d", len(shape), box.MaxDimensions)
		} else if _, fits := box.Volume(shape, 0); !fits {
			return nil, fmt.Errorf("shape %v has more than 2^56 cells", shape)
		}
	}
	return v, nil
}

// dimensionCount leaves out those of the fields.
func (v *variable) dimensionCount() int {
	if v.isList {
		return 1
	}
	return len(v.block.Shape)
}

func encodeAttribute(pointer reflect.Value) (json.RawMessage, error) {
	if err := checkJSON(pointer.Type(), map[reflect.Type]bool{}); err != nil {
		return nil, err
	}
	text, err := json.Marshal(pointer.Interface())
	if _, refused := errors.AsType[*json.UnsupportedValueError](err); refused && pointer.Elem().CanFloat() {
		return zarr.JSON(strings.NewReplacer("+Inf", "Infinity", "Inf", "Infinity").Replace(fmt.Sprint(pointer.Elem().Float()))), nil
	}
	return text, err
}

// decodeAttribute returns a new value of the type that pointer points at.
func decodeAttribute(text json.RawMessage, pointer reflect.Value) (reflect.Value, error) {
	value := reflect.New(pointer.Type().Elem())
	if word := string(text); value.Elem().CanFloat() && slices.Contains([]string{`"NaN"`, `"Infinity"`, `"-Infinity"`}, word) {
		number, err := strconv.ParseFloat(strings.Trim(word, `"`), 64)
		value.Elem().SetFloat(number)
		return value.Elem(), err
	}
	return value.Elem(), json.Unmarshal(text, value.Interface())
}
