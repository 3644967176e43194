package checkpoint

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
)

// A field is the numbers at one place in an element, which become one Zarr array.
type field struct {
	suffix string // of the array's name, as ".Velocity.X"
	number zarr.Type
	offset int
	// A field in a Go array has more dimensions.
	shape, strides []int
}

func numberOf(t reflect.Type) zarr.Type {
	switch t.Kind() {
	case reflect.Int:
		return zarr.Type("int" + strconv.Itoa(t.Bits()))
	case reflect.Uint:
		return zarr.Type("uint" + strconv.Itoa(t.Bits()))
	}
	return zarr.Type(t.Kind().String())
}

func fieldsOf(t reflect.Type) ([]field, error) {
	fields, err := appendFields(nil, t, field{})
	if err == nil && (len(fields) == 0 || t.Size() == 0) {
		err = fmt.Errorf("%v holds no numbers", t)
	} else if err != nil {
		err = fmt.Errorf("%v%w", t, err)
	}
	return fields, err
}

func appendFields(fields []field, t reflect.Type, f field) (_ []field, err error) {
	switch t.Kind() {
	case reflect.Array:
		f.shape, f.strides = append(slices.Clip(f.shape), t.Len()), append(slices.Clip(f.strides), int(t.Elem().Size()))
		return appendFields(fields, t.Elem(), f)
	case reflect.Struct:
		for member := range t.Fields() {
			if inner := f; member.Name != "_" && err == nil {
				inner.suffix, inner.offset = f.suffix+"."+member.Name, f.offset+int(member.Offset)
				fields, err = appendFields(fields, member.Type, inner)
			}
		}
		return fields, err
	}
	if f.number = numberOf(t); f.number.Size() == 0 {
		return nil, fmt.Errorf("%s is a %v, and an element can hold only numbers, bools, arrays and structs", f.suffix, t.Kind())
	}
	return append(fields, f), nil
}

// extend adds the field's own dimensions to a box of elements.
func (f field) extend(b box.Box) box.Box {
	return box.Box{Start: slices.Concat(b.Start, make([]int, len(f.shape))), Count: slices.Concat(b.Count, f.shape)}
}

// of returns the view of the field's numbers in a view of elements.
func (f field) of(elements box.View) box.View {
	return box.View{Box: f.extend(elements.Box), Bytes: elements.Bytes, First: elements.First + f.offset,
		Strides: slices.Concat(elements.Strides, f.strides), Size: f.number.Size()}
}

// checkJSON refuses a type of which encoding/json would drop a part in silence.
func checkJSON(t reflect.Type, seen map[reflect.Type]bool) error {
	pointer := reflect.PointerTo(t)
	if seen[t] || pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Array, reflect.Slice, reflect.Map, reflect.Pointer:
		return checkJSON(t.Elem(), seen)
	case reflect.Struct:
		for member := range t.Fields() {
			if member.Name == "_" || member.Tag.Get("json") == "-" {
				continue
			}
			if !member.IsExported() && (!member.Anonymous || member.Type.Kind() != reflect.Struct) {
				return fmt.Errorf("JSON would lose the unexported field %s of %v", member.Name, t)
			}
			if err := checkJSON(member.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
