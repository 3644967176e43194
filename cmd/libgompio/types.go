//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

// hostTypes gives the host's handle of each predefined type.
var hostTypes = map[*datatype.Type]C.MPI_Datatype{}

// rememberNamedTypes leaves out a type that the host lacks, or has built with an unusual size.
func rememberNamedTypes() {
	var count C.int
	table := C.named_types(&count)
	for _, entry := range unsafe.Slice(table, count) {
		t, ok := datatype.Named(C.GoString(entry.name))
		if ok && !bool(C.is_null_type(entry.handle)) && hostSize(entry.handle) == t.Size() {
			C.remember_named(entry.handle, handleFor(t))
			if _, listed := hostTypes[t]; !listed {
				hostTypes[t] = entry.handle
			}
		}
	}
}

func hostSize(handle C.MPI_Datatype) int64 {
	var size C.MPI_Count
	C.PMPI_Type_size_x(handle, &size)
	return int64(size)
}

// decoding keeps a second thread from replacing, and so freeing, the first one's result.
var decoding sync.Mutex

// typeOf returns the engine's form of a committed host type, decoding it on first sight.
// With an error it returns Byte, for the call that carries the error to the other ranks.
func (f *file) typeOf(handle C.MPI_Datatype) (*datatype.Type, error) {
	decoding.Lock()
	defer decoding.Unlock()
	if known := C.recall_type(handle); known != 0 {
		return valueOf[datatype.Type](known), nil
	}
	if !C.is_null_type(handle) && !C.is_committed(handle, f.comm.duplicate) {
		return datatype.Byte, fmt.Errorf("%w: the datatype is not committed", mpiio.ErrType)
	}
	t, err := decode(handle)
	if err != nil {
		return datatype.Byte, err
	}
	C.remember_derived(handle, handleFor(t))
	return t, nil
}

// A heldType keeps a host type usable after the application has freed its handle.
type heldType struct {
	decoded        *datatype.Type
	handle, holder C.MPI_Datatype
}

func hold(handle C.MPI_Datatype, decoded *datatype.Type) heldType {
	return heldType{decoded, handle, C.hold_type(handle)}
}

// replace compares both forms: a duplicate decodes to its original, and a host may reuse a handle.
func (h *heldType) replace(handle C.MPI_Datatype, decoded *datatype.Type) {
	if handle != h.handle || decoded != h.decoded {
		h.release()
		*h = hold(handle, decoded)
	}
}

func (h *heldType) release() { C.free_if_derived(h.holder) }
