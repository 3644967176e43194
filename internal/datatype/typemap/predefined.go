package typemap

import (
	"fmt"
	"strings"
)

var predefined = definePredefined()

// Named returns the predefined type with that MPI name, in any case, with or without "MPI_".
func Named(name string) (*Type, bool) {
	t, ok := predefined[strings.TrimPrefix(strings.ToUpper(name), "MPI_")]
	return t, ok
}

// definePredefined lists the types of an LP64 system, with the external32 sizes of the standard.
func definePredefined() map[string]*Type {
	longDoubleSize, longDouble := nativeLongDouble()
	types := map[string]*Type{}
	for _, row := range []struct {
		size, alignment int64
		codec           *codec
		names           string
	}{
		{1, 1, swapped(1), "BYTE PACKED CHAR SIGNED_CHAR UNSIGNED_CHAR INT8_T UINT8_T CHARACTER INTEGER1 LOGICAL1"},
		{1, 1, boolean, "C_BOOL CXX_BOOL"},
		{2, 2, swapped(2), "SHORT UNSIGNED_SHORT INT16_T UINT16_T INTEGER2 REAL2 LOGICAL2"},
		{4, 4, swapped(4), "INT UNSIGNED INT32_T UINT32_T FLOAT INTEGER REAL LOGICAL INTEGER4 REAL4 LOGICAL4"},
		{4, 4, wideChar, "WCHAR"},
		{8, 8, signedLong, "LONG"},
		{8, 8, unsignedLong, "UNSIGNED_LONG"},
		{8, 8, swapped(8), "LONG_LONG_INT UNSIGNED_LONG_LONG INT64_T UINT64_T DOUBLE AINT OFFSET COUNT DOUBLE_PRECISION INTEGER8 REAL8 LOGICAL8"},
		{16, 16, swapped(16), "INTEGER16 REAL16 LOGICAL16"},
		{longDoubleSize, longDoubleSize, longDouble, "LONG_DOUBLE"},
		{4, 2, swapped(2).twice(), "COMPLEX4"},
		{8, 4, swapped(4).twice(), "C_FLOAT_COMPLEX CXX_FLOAT_COMPLEX COMPLEX COMPLEX8"},
		{16, 8, swapped(8).twice(), "C_DOUBLE_COMPLEX CXX_DOUBLE_COMPLEX DOUBLE_COMPLEX COMPLEX16"},
		{32, 16, swapped(16).twice(), "COMPLEX32"},
		{2 * longDoubleSize, longDoubleSize, longDouble.twice(), "C_LONG_DOUBLE_COMPLEX CXX_LONG_DOUBLE_COMPLEX"},
	} {
		for name := range strings.FieldsSeq(row.names) {
			types[name] = newBasic("MPI_"+name, basicShape(row.size, row.alignment), row.codec)
		}
	}
	for _, name := range []string{"FLOAT", "DOUBLE", "LONG", "SHORT", "LONG_DOUBLE"} {
		types[name+"_INT"] = newPair("MPI_"+name+"_INT", types[name], types["INT"])
	}
	for _, name := range []string{"INT", "REAL", "DOUBLE_PRECISION", "INTEGER", "COMPLEX", "DOUBLE_COMPLEX"} {
		types["2"+name] = newPair("MPI_2"+name, types[name], types[name])
	}
	types["LONG_LONG"], types["C_COMPLEX"] = types["LONG_LONG_INT"], types["C_FLOAT_COMPLEX"]
	return types
}

func newBasic(name string, native Shape, codec *codec) *Type {
	t := &Type{describe: named(name), native: &native, elements: 1, codec: codec}
	t.uniform = t
	t.shapeIn = func(rep *Representation) (Shape, error) {
		size, err := rep.extent(t)
		if err != nil {
			return Shape{}, fmt.Errorf("file extent of %s: %w", name, err)
		}
		if size < 1 {
			return Shape{}, invalid("the file extent of %s is %d", name, size)
		}
		return basicShape(size, 1), nil
	}
	return t
}

// newPair lays out two elements as a C struct would in memory, and back to back in a file.
func newPair(name string, value, index *Type) *Type {
	t, err := derive(named(name), []term{{count: 1, of: value}, {count: 1, of: index}}, func(rep *Representation) (Shape, error) {
		g := group{arranger: new(arranger)}
		var at int64
		for _, member := range []*Type{value, index} {
			shape, err := member.In(rep)
			if err != nil {
				return Shape{}, err
			}
			at += (shape.alignment - at%shape.alignment) % shape.alignment
			g.add(at, 1, shape)
			at = g.Add(at, shape.Size)
		}
		return g.result(g.shape())
	})
	if err != nil {
		panic(err)
	}
	t.depth = 0
	return t
}
