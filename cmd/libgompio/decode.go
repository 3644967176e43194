//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

// A decoder rebuilds one host type from its constructors.
type decoder struct {
	// seen spares a type that is used twice from being decoded twice. Its keys stay valid,
	// because the handles that the host gave out are freed only at the end.
	seen  map[C.MPI_Datatype]*datatype.Type
	owned []C.MPI_Datatype
}

func decode(handle C.MPI_Datatype) (*datatype.Type, error) {
	if C.is_null_type(handle) {
		return nil, fmt.Errorf("%w: the datatype is null", mpiio.ErrType)
	}
	d := decoder{seen: map[C.MPI_Datatype]*datatype.Type{}}
	t, err := d.decode(handle, 0)
	C.free_all_derived(unsafe.SliceData(d.owned), C.size_t(len(d.owned)))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", mpiio.ErrType, err)
	}
	return t, nil
}

func (d *decoder) decode(handle C.MPI_Datatype, depth int) (*datatype.Type, error) {
	if t, ok := d.seen[handle]; ok {
		return t, nil
	}
	if known := C.recall_type(handle); known != 0 {
		d.seen[handle] = valueOf[datatype.Type](known)
		return d.seen[handle], nil
	}
	if depth >= datatype.MaxDepth {
		return nil, datatype.ErrTooDeep
	}
	a, err := d.argumentsOf(handle, depth)
	if err != nil {
		return nil, err
	}
	t, err := a.construct(handle)
	if err == nil {
		t, err = withHostBounds(t, handle)
	}
	d.seen[handle] = t
	return t, err
}

// withHostBounds gives the host the last word where hosts differ: on padding, and on the markers
// MPI_LB and MPI_UB.
func withHostBounds(t *datatype.Type, handle C.MPI_Datatype) (*datatype.Type, error) {
	if size := hostSize(handle); size != t.Size() {
		return nil, fmt.Errorf("the host gives %v a size of %d, not %d", t, size, t.Size())
	}
	var hostBound, hostExtent C.MPI_Count
	C.PMPI_Type_get_extent_x(handle, &hostBound, &hostExtent)
	if bound, extent := t.Extent(); bound == int64(hostBound) && extent == int64(hostExtent) {
		return t, nil
	}
	return datatype.Resized(t, int64(hostBound), int64(hostExtent))
}

// arguments are those of a constructor, to be taken in order. A large-count constructor keeps
// all its counts and displacements in one list.
type arguments struct {
	combiner  C.int
	large     bool
	integers  []C.int
	addresses []int64
	counts    []int64
	types     []*datatype.Type
}

func (d *decoder) argumentsOf(handle C.MPI_Datatype, depth int) (*arguments, error) {
	var e C.type_envelope
	if C.get_envelope(handle, &e) != C.MPI_SUCCESS {
		return nil, errors.New("the host does not recognise the datatype")
	}
	a := &arguments{combiner: e.combiner, large: e.counts > 0}
	if e.combiner == C.MPI_COMBINER_NAMED {
		return a, nil
	}
	// The spare element keeps each pointer from being null, which hosts refuse.
	a.integers, a.addresses, a.counts = make([]C.int, e.integers+1), make([]int64, e.addresses+1), make([]int64, e.counts+1)
	handles := make([]C.MPI_Datatype, e.types+1)
	addresses, counts := (*C.MPI_Aint)(unsafe.Pointer(&a.addresses[0])), (*C.MPI_Count)(unsafe.Pointer(&a.counts[0]))
	if C.get_contents(handle, &e, &a.integers[0], addresses, counts, &handles[0]) != C.MPI_SUCCESS {
		return nil, errors.New("the host cannot take the datatype apart")
	}
	d.owned = append(d.owned, handles[:e.types]...)
	a.types = make([]*datatype.Type, e.types)
	for i := range a.types {
		var err error
		if a.types[i], err = d.decode(handles[i], depth+1); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func take[T any](list *[]T, n int64) []T {
	taken := (*list)[:n]
	*list = (*list)[n:]
	return taken
}

func (a *arguments) integer() C.int { return take(&a.integers, 1)[0] }
func (a *arguments) count() int64   { return a.countList(1)[0] }
func (a *arguments) address() int64 { return a.addressList(1)[0] }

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
func (a *arguments) construct(handle C.MPI_Datatype) (*datatype.Type, error) {
	switch a.combiner {
	case C.MPI_COMBINER_DUP:
		return a.types[0], nil
	case C.MPI_COMBINER_CONTIGUOUS:
		return datatype.Contiguous(a.count(), a.types[0])
	case C.MPI_COMBINER_VECTOR:
		return datatype.Vector(a.count(), a.count(), a.count(), a.types[0])
	case C.MPI_COMBINER_HVECTOR:
		return datatype.HVector(a.count(), a.count(), a.address(), a.types[0])
	case C.MPI_COMBINER_INDEXED:
		n := a.count()
		return datatype.Indexed(a.countList(n), a.countList(n), a.types[0])
	case C.MPI_COMBINER_HINDEXED:
		n := a.count()
		return datatype.HIndexed(a.countList(n), a.addressList(n), a.types[0])
	case C.MPI_COMBINER_INDEXED_BLOCK:
		n := a.count()
		return datatype.IndexedBlock(a.count(), a.countList(n), a.types[0])
	case C.MPI_COMBINER_HINDEXED_BLOCK:
		n := a.count()
		return datatype.HIndexedBlock(a.count(), a.addressList(n), a.types[0])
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
		return sizedFortran("integer", handle)
	case C.MPI_COMBINER_F90_REAL:
		return sizedFortran("real", handle)
	case C.MPI_COMBINER_F90_COMPLEX:
		return sizedFortran("complex", handle)
	case C.combiner_value_index:
		return pair(a.types[0], a.types[1], handle)
	case C.MPI_COMBINER_NAMED:
		return unlistedNamed(handle)
	}
	return nil, fmt.Errorf("unknown datatype constructor %d", a.combiner)
}

func (a *arguments) order() datatype.Order {
	if a.integer() == C.MPI_ORDER_FORTRAN {
		return datatype.OrderFortran
	}
	return datatype.OrderC
}

var distributions = map[C.int]datatype.Distribution{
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

func sizedFortran(kind string, handle C.MPI_Datatype) (*datatype.Type, error) {
	size := hostSize(handle)
	if t, ok := datatype.Named(fmt.Sprint(kind, size)); ok {
		return t, nil
	}
	return nil, fmt.Errorf("no Fortran %s has %d bytes", kind, size)
}

// pair returns the type of MPI_Type_get_value_index, whose index is the last of its data.
func pair(value, index *datatype.Type, handle C.MPI_Datatype) (*datatype.Type, error) {
	var start, reach C.MPI_Count
	C.PMPI_Type_get_true_extent_x(handle, &start, &reach)
	return datatype.Struct([]int64{1, 1}, []int64{0, int64(reach) - index.Size()}, []*datatype.Type{value, index})
}

// unlistedNamed accepts MPI_LB and MPI_UB, which hold no data.
func unlistedNamed(handle C.MPI_Datatype) (*datatype.Type, error) {
	if hostSize(handle) == 0 {
		return datatype.Contiguous(0, datatype.Byte)
	}
	var name [C.MPI_MAX_OBJECT_NAME]C.char
	var length C.int
	C.PMPI_Type_get_name(handle, &name[0], &length)
	return nil, fmt.Errorf("the predefined type %s, of %d bytes, is not one of standard MPI", C.GoStringN(&name[0], length), hostSize(handle))
}
