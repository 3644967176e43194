package datatype

import (
	"fmt"
	"reflect"
	"sync"
)

var goTypes sync.Map // reflect.Type to *Type

var goNumbers = [...]*Type{
	reflect.Bool: Bool,
	reflect.Int:  Int64, reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64,
	reflect.Uint: Uint64, reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64,
	reflect.Uintptr: Uint64,
	reflect.Float32: Float32, reflect.Float64: Float64,
	reflect.Complex64: Complex64, reflect.Complex128: Complex128,
}

// Of returns the type of a Go number, bool, array or struct. Its extent is the size of T.
// Padding and fields named _ are holes. A type that holds a pointer, slice, string, map, channel,
// function or interface gives [ErrInvalid].
func Of[T any]() (*Type, error) { return ofGoType(reflect.TypeFor[T]()) }

func ofGoType(goType reflect.Type) (t *Type, err error) {
	kind := goType.Kind()
	if int(kind) < len(goNumbers) {
		return goNumbers[kind], nil
	}
	if cached, ok := goTypes.Load(goType); ok {
		return cached.(*Type), nil
	}
	switch kind {
	case reflect.Array:
		if t, err = ofGoType(goType.Elem()); err == nil {
			t, err = Contiguous(int64(goType.Len()), t)
		}
	case reflect.Struct:
		t, err = ofStruct(goType)
	default:
		err = fmt.Errorf("%w: Go type %s holds a pointer", ErrInvalid, goType)
	}
	if err != nil {
		return nil, err
	}
	cached, _ := goTypes.LoadOrStore(goType, t)
	return cached.(*Type), nil
}

func ofStruct(goType reflect.Type) (*Type, error) {
	var lengths, displacements []int64
	var types []*Type
	for field := range goType.Fields() {
		t, err := ofGoType(field.Type)
		if err != nil {
			return nil, fmt.Errorf("field %s of %s: %w", field.Name, goType, err)
		}
		if field.Name != "_" {
			lengths, displacements, types = append(lengths, 1), append(displacements, int64(field.Offset)), append(types, t)
		}
	}
	t, err := Struct(lengths, displacements, types)
	if err != nil {
		return nil, err
	}
	if lowerBound, extent := t.Extent(); lowerBound != 0 || extent != int64(goType.Size()) {
		return Resized(t, 0, int64(goType.Size()))
	}
	return t, nil
}
