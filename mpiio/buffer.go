package mpiio

import (
	"iter"
	"math"
	"math/bits"
	"unsafe"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/datatype/layout"
	"github.com/gompio/gompio/internal/datatype/typemap"
)

// A Buffer is the memory of one access: MPI's buffer, count and datatype. Anything wrong with
// it is reported by the call that takes it, so that a collective fails on all ranks alike.
// The zero Buffer is empty, which suits a rank that has nothing to add to a collective.
type Buffer struct {
	base     unsafe.Pointer
	size     int64 // of the slice at base; unchecked for C memory
	count    int64
	datatype *datatype.Type
	err      error
	handle   uintptr
	device   *Device
}

const (
	unchecked = -1
	// addressSpace bounds the distance between the bytes of one buffer.
	addressSpace = 1 << 47
	// nullPage holds no valid address, so a displacement below it from nil is no absolute address.
	nullPage = 4096
)

// Slice returns a Buffer of all of data. Its datatype is [datatype.Of] T.
func Slice[T any](data []T) Buffer {
	t, err := datatype.Of[T]()
	b := sliceBuffer(data, int64(len(data)), t)
	b.err = typeError(err)
	return b
}

// Typed returns a Buffer of count items of type t, whose displacements count from data[0].
// The items must lie within data.
func Typed[T any](data []T, count int64, t *datatype.Type) Buffer {
	b := sliceBuffer(data, count, t)
	_, err := datatype.Of[T]() // Bytes from a file must never become pointers.
	b.err = typeError(err)
	return b
}

func typeError(err error) error {
	if err == nil {
		return nil
	}
	return classified{ErrType, err}
}

// InvalidBuffer returns a Buffer that fails the call which takes it with err. It is for a binding
// that finds one rank's argument bad, and must not leave the other ranks waiting in a collective.
func InvalidBuffer(err error) Buffer { return Buffer{err: err} }

// WithHandle returns the buffer with a binding's own value, which a [Datarep] finds in [Buffer.Handle].
func (b Buffer) WithHandle(handle uintptr) Buffer {
	b.handle = handle
	return b
}

// Handle returns what [Buffer.WithHandle] set.
func (b Buffer) Handle() uintptr { return b.handle }

func sliceBuffer[T any](data []T, count int64, t *datatype.Type) Buffer {
	size := int64(len(data)) * int64(unsafe.Sizeof(data[0]))
	return Buffer{base: unsafe.Pointer(unsafe.SliceData(data)), size: size, count: count, datatype: t}
}

// Pointer returns a Buffer of count items of type t at base, with no check of bounds.
// It is for memory that C owns: displacements may be negative, or absolute addresses when
// base is nil, as with MPI_BOTTOM.
func Pointer(base unsafe.Pointer, count int64, t *datatype.Type) Buffer {
	return Buffer{base: base, size: unchecked, count: count, datatype: t}
}

// Elements yields the memory of count basic elements, from number position on, as runs of
// adjacent elements of one basic type. It is for the functions of a [Datarep], and yields nothing
// if the buffer is invalid or does not hold those elements.
func (b Buffer) Elements(position, count int64) iter.Seq2[*datatype.Type, []byte] {
	return func(yield func(*datatype.Type, []byte) bool) {
		var m memory
		if m.resolve(b) != nil || min(position, count) < 0 || count > m.typemap().ElementsIn(typemap.Native, m.length)-position {
			return
		}
		pos := m.typemap().BytesOf(typemap.Native, position)
		for stretch, n := range m.typemap().Stretches(position, count) {
			basic := (*datatype.Type)(stretch)
			for offset, length := range m.stream.Runs(pos, n*basic.Size()) {
				if !yield(basic, m.bytes[offset:offset+length:offset+length]) {
					return
				}
			}
			pos += n * basic.Size()
		}
	}
}

// Base returns the address from which the buffer's displacements count, for functions written in C.
func (b Buffer) Base() unsafe.Pointer { return b.base }

// Type returns the datatype of the buffer's items.
func (b Buffer) Type() *datatype.Type { return b.datatype }

// memory is a checked Buffer.
type memory struct {
	Buffer
	// bytes reaches from the lowest to the highest byte of the items. stream's offsets index it.
	bytes  []byte
	stream layout.Stream
	length int64
}

func (m *memory) resolve(b Buffer) error {
	if b.datatype == nil && b == (Buffer{}) {
		b.datatype = datatype.Byte
	}
	m.Buffer = b
	switch {
	case b.err != nil:
		return b.err
	case b.count < 0:
		return ErrCount.errorf("count %d is negative", b.count)
	case b.datatype == nil:
		return ErrType.errorf("the buffer has no datatype")
	}
	shape, err := m.typemap().In(typemap.Native)
	if err != nil {
		return classified{ErrType, err}
	}
	var fits bool
	if m.length, fits = multiply(b.count, shape.Size); !fits {
		return ErrCount.errorf("%d items of %d bytes overflow 64 bits", b.count, shape.Size)
	}
	if m.length == 0 {
		return nil
	}
	m.stream = layout.Stream{Tile: shape.Layout, Extent: shape.Extent}
	lo, hi, fits := m.stream.Span(0, m.length)
	switch {
	case !fits || uint64(hi-lo) > addressSpace:
		return ErrCount.errorf("%d items of extent %d span more than any memory", b.count, shape.Extent)
	case b.size != unchecked && (lo < 0 || hi > b.size):
		return ErrBuffer.errorf("%d items reach bytes %d to %d of a buffer of %d", b.count, lo, hi, b.size)
	case b.base == nil && lo < nullPage:
		return ErrBuffer.errorf("the buffer is a null pointer")
	}
	m.bytes = unsafe.Slice((*byte)(unsafe.Add(b.base, lo)), hi-lo)
	m.stream.Origin = -lo
	return nil
}

func (m *memory) typemap() *typemap.Type { return (*typemap.Type)(m.datatype) }

// multiply returns the product of two numbers that are not negative, and whether it fits.
func multiply(a, b int64) (int64, bool) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return int64(lo), hi == 0 && lo <= math.MaxInt64
}

// A Status tells how much an access really moved. After an error, or at the end of the file,
// that is the first part of the buffer.
type Status struct {
	// Bytes counts bytes of memory, whatever their size in the file.
	Bytes int64
	// Offset is where in the view a shared or ordered access began, in etypes. It is 0 for other
	// accesses, and for an independent one of no bytes.
	Offset int64
}

// Count returns the number of items of type t that were moved, as MPI_Get_count does.
// It reports false if the last item is incomplete.
func (s Status) Count(t *datatype.Type) (int64, bool) {
	if t.Size() == 0 {
		return 0, s.Bytes == 0
	}
	return s.Bytes / t.Size(), s.Bytes%t.Size() == 0
}

// Elements returns the number of basic elements of type t that were moved, as MPI_Get_elements does.
func (s Status) Elements(t *datatype.Type) int64 {
	if t.Size() == 0 {
		return 0
	}
	return (*typemap.Type)(t).ElementsIn(typemap.Native, s.Bytes)
}
