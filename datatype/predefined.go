package datatype

import "github.com/gompio/gompio/internal/datatype/typemap"

// The types of Go's numbers. Float32 is Float, and Float64 is Double.
var (
	Int8       = predefined("int8_t")
	Int16      = predefined("int16_t")
	Int32      = predefined("int32_t")
	Int64      = predefined("int64_t")
	Uint8      = predefined("uint8_t")
	Uint16     = predefined("uint16_t")
	Uint32     = predefined("uint32_t")
	Uint64     = predefined("uint64_t")
	Float32    = Float
	Float64    = Double
	Complex64  = predefined("c_float_complex")
	Complex128 = predefined("c_double_complex")
	Bool       = predefined("c_bool")
)

// The types of C, and MPI's own. Int is C's int of 4 bytes, not Go's. [Named] gives all others.
var (
	Byte             = predefined("byte")
	Packed           = predefined("packed")
	Char             = predefined("char")
	SignedChar       = predefined("signed_char")
	UnsignedChar     = predefined("unsigned_char")
	WChar            = predefined("wchar")
	Short            = predefined("short")
	UnsignedShort    = predefined("unsigned_short")
	Int              = predefined("int")
	Unsigned         = predefined("unsigned")
	Long             = predefined("long")
	UnsignedLong     = predefined("unsigned_long")
	LongLong         = predefined("long_long")
	UnsignedLongLong = predefined("unsigned_long_long")
	Float            = predefined("float")
	Double           = predefined("double")
	LongDouble       = predefined("long_double")
	Aint             = predefined("aint")
	Offset           = predefined("offset")
	Count            = predefined("count")
)

// The pairs of a value and an int, laid out as C structs.
var (
	FloatInt      = predefined("float_int")
	DoubleInt     = predefined("double_int")
	LongInt       = predefined("long_int")
	TwoInt        = predefined("2int")
	ShortInt      = predefined("short_int")
	LongDoubleInt = predefined("long_double_int")
)

// Named returns any predefined type of MPI's C, C++ and Fortran bindings. The name may be in any
// case and may leave out "MPI_": "MPI_DOUBLE_PRECISION" and "real8" both work.
func Named(mpiName string) (*Type, bool) {
	t, ok := typemap.Named(mpiName)
	return (*Type)(t), ok
}

func predefined(name string) *Type {
	t, ok := Named(name)
	if !ok {
		panic("datatype: no predefined type " + name)
	}
	return t
}
