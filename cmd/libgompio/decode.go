//go:build mpi

package main

// #include "types.h"
import "C"

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/datatype/layout"
	"github.com/gompio/gompio/internal/datatype/typemap"
)

// build returns the engine's form of a known type, which it makes the first time.
func build(known *C.known_type) (*datatype.Type, error) {
	if known.decoded != 0 {
		return valueOf[datatype.Type](known.decoded), nil
	}
	a, err := argumentsOf(known)
	if err != nil {
		return nil, err
	}
	t, err := a.construct(known)
	if err != nil {
		return nil, err
	}
	if t, err = withHostBounds(t, known); err != nil {
		return nil, err
	}
	publish(known, t)
	return t, nil
}

// publish lets C find t, on any thread.
func publish(known *C.known_type, t *datatype.Type) {
	_, extent := t.Extent()
	for start, length := range t.Runs() {
		known.dense = start == 0 && length == t.Size() && length == extent
		break
	}
	atomic.StoreUintptr((*uintptr)(unsafe.Pointer(&known.decoded)), uintptr(handleFor(t)))
}

// withHostBounds gives the host the last word where hosts differ: on padding, and on the markers
// MPI_LB and MPI_UB.
func withHostBounds(t *datatype.Type, known *C.known_type) (*datatype.Type, error) {
	if int64(known.size) != t.Size() {
		return nil, fmt.Errorf("the host gives %v a size of %d, not %d", t, known.size, t.Size())
	}
	if bound, extent := t.Extent(); bound == int64(known.lower_bound) && extent == int64(known.extent) {
		return t, nil
	}
	return datatype.Resized(t, int64(known.lower_bound), int64(known.extent))
}

// arguments are those of a constructor, to be taken in order. A large-count constructor keeps
// all its counts and displacements in one list. The numbers lie in C's memory.
type arguments struct {
	large     bool
	integers  []int32
	addresses []int64
	counts    []int64
	types     []*datatype.Type
}

func argumentsOf(known *C.known_type) (arguments, error) {
	a := arguments{
		large:     known.shape.counts > 0,
		integers:  unsafe.Slice((*int32)(unsafe.Pointer(known.integers)), known.shape.integers),
		addresses: unsafe.Slice((*int64)(unsafe.Pointer(known.addresses)), known.shape.addresses),
		counts:    unsafe.Slice((*int64)(unsafe.Pointer(known.counts)), known.shape.counts),
		types:     make([]*datatype.Type, known.shape.types),
	}
	for i, child := range unsafe.Slice(known.types, known.shape.types) {
		var err error
		if a.types[i], err = build(child); err != nil {
			return a, err
		}
	}
	return a, nil
}

func take[T any](list *[]T, n int64) []T {
	taken := (*list)[:n]
	*list = (*list)[n:]
	return taken
}

func (a *arguments) integer() int32 { return take(&a.integers, 1)[0] }
func (a *arguments) address() int64 { return a.addressList(1)[0] }

func (a *arguments) count() int64 {
	if a.large {
		return take(&a.counts, 1)[0]
	}
	return int64(a.integer())
}

func (a *arguments) countList(n int64) []int64 {
	if a.large {
		return take(&a.counts, n)
	}
	wide := make([]int64, n)
	for i, value := range take(&a.integers, n) {
		wide[i] = int64(value)
	}
	return wide
}

func (a *arguments) addressList(n int64) []int64 {
	if a.large {
		return take(&a.counts, n)
	}
	return take(&a.addresses, n)
}

// construct relies on Go's evaluating the calls in an argument list from left to right.
func (a *arguments) construct(known *C.known_type) (*datatype.Type, error) {
	switch known.shape.combiner {
	case C.MPI_COMBINER_DUP:
		return a.types[0], nil
	case C.MPI_COMBINER_CONTIGUOUS:
		return datatype.Contiguous(a.count(), a.types[0])
	case C.MPI_COMBINER_VECTOR:
		return datatype.Vector(a.count(), a.count(), a.count(), a.types[0])
	case C.MPI_COMBINER_HVECTOR:
		return datatype.HVector(a.count(), a.count(), a.address(), a.types[0])
	case C.MPI_COMBINER_INDEXED, C.MPI_COMBINER_INDEXED_BLOCK:
		return a.indexed(known.shape.combiner == C.MPI_COMBINER_INDEXED_BLOCK, typemap.Extents)
	case C.MPI_COMBINER_HINDEXED, C.MPI_COMBINER_HINDEXED_BLOCK:
		return a.indexed(known.shape.combiner == C.MPI_COMBINER_HINDEXED_BLOCK, typemap.Bytes)
	case C.MPI_COMBINER_STRUCT:
		n := a.count()
		return datatype.Struct(a.countList(n), a.addressList(n), a.types)
	case C.MPI_COMBINER_RESIZED:
		return datatype.Resized(a.types[0], a.address(), a.address())
	case C.MPI_COMBINER_SUBARRAY:
		n := int64(a.integer())
		return datatype.Subarray(a.countList(n), a.countList(n), a.countList(n), a.order(), a.types[0])
	case C.MPI_COMBINER_DARRAY:
		return a.darray()
	case C.MPI_COMBINER_F90_INTEGER:
		return sizedFortran("integer", known)
	case C.MPI_COMBINER_F90_REAL:
		return sizedFortran("real", known)
	case C.MPI_COMBINER_F90_COMPLEX:
		return sizedFortran("complex", known)
	case C.pair_combiner:
		return pair(a.types[0], a.types[1], known)
	case C.MPI_COMBINER_NAMED:
		return named(known)
	}
	return nil, fmt.Errorf("unknown datatype constructor %d", known.shape.combiner)
}

// indexed passes by the public constructors, which would need the host's ints widened first.
func (a *arguments) indexed(equalBlocks bool, unit typemap.Unit) (*datatype.Type, error) {
	n, old := a.count(), (*typemap.Type)(a.types[0])
	var t *typemap.Type
	var err error
	if equalBlocks {
		t, err = typemap.IndexedBlock(a.count(), a.numbers(n, unit), unit, old)
	} else {
		t, err = typemap.Indexed(a.numbers(n, typemap.Extents), a.numbers(n, unit), unit, old)
	}
	return (*datatype.Type)(t), err
}

func (a *arguments) numbers(n int64, unit typemap.Unit) *layout.Numbers {
	if a.large || unit == typemap.Bytes {
		return layout.NewNumbers(a.addressList(n))
	}
	return layout.NewNumbers(take(&a.integers, n))
}

func (a *arguments) order() datatype.Order {
	if a.integer() == C.MPI_ORDER_FORTRAN {
		return datatype.OrderFortran
	}
	return datatype.OrderC
}

var distributions = map[int32]datatype.Distribution{
	C.MPI_DISTRIBUTE_BLOCK:  datatype.DistributeBlock,
	C.MPI_DISTRIBUTE_CYCLIC: datatype.DistributeCyclic,
	C.MPI_DISTRIBUTE_NONE:   datatype.DistributeNone,
}

func (a *arguments) darray() (*datatype.Type, error) {
	ranks, rank, n := int(a.integer()), int(a.integer()), int64(a.integer())
	sizes, kinds, blocks, grid := a.countList(n), take(&a.integers, n), take(&a.integers, n), take(&a.integers, n)
	dims := make([]datatype.Dimension, n)
	for i := range dims {
		dims[i] = datatype.Dimension{Size: sizes[i], Distribution: distributions[kinds[i]], Ranks: int(grid[i])}
		if blocks[i] != C.MPI_DISTRIBUTE_DFLT_DARG {
			dims[i].Block = int64(blocks[i])
		}
	}
	return datatype.Darray(ranks, rank, dims, a.order(), a.types[0])
}

func sizedFortran(kind string, known *C.known_type) (*datatype.Type, error) {
	size := known.size
	if t, ok := datatype.Named(fmt.Sprint(kind, size)); ok {
		return t, nil
	}
	return nil, fmt.Errorf("no Fortran %s has %d bytes", kind, size)
}

// pair returns the type of MPI_Type_get_value_index, whose index is the last of its data.
func pair(value, index *datatype.Type, known *C.known_type) (*datatype.Type, error) {
	return datatype.Struct([]int64{1, 1}, []int64{0, int64(known.true_extent) - index.Size()}, []*datatype.Type{value, index})
}

// named also accepts MPI_LB and MPI_UB, which hold no data.
func named(known *C.known_type) (*datatype.Type, error) {
	C.measure_type(known.predefined, known)
	if p := predefinedTypes[known.predefined]; p != nil && p.expected.Size() == int64(known.size) {
		return p.expected, nil
	}
	if known.size == 0 {
		return datatype.Contiguous(0, datatype.Byte)
	}
	var name [C.MPI_MAX_OBJECT_NAME]C.char
	var length C.int
	C.PMPI_Type_get_name(known.predefined, &name[0], &length)
	return nil, fmt.Errorf("the predefined type %s, of %d bytes, is not one of standard MPI", C.GoStringN(&name[0], length), known.size)
}
