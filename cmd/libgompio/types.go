//go:build mpi

package main

// #include "types.h"
import "C"

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

// The predefined types, by engine's type and by host's handle. They never change once a file is open.
var (
	hostTypes       = map[*datatype.Type]C.MPI_Datatype{}
	predefinedTypes = map[C.MPI_Datatype]*predefinedType{}
)

type predefinedType struct {
	expected *datatype.Type // if the host gives it the usual size
	known    *C.known_type
}

func rememberNamedTypes() {
	var count C.int
	table := C.predefined_types(&count)
	for _, entry := range unsafe.Slice(table, count) {
		t, ok := datatype.Named(C.GoString(entry.name))
		known := C.add_predefined(entry.handle)
		if !ok || known == nil || predefinedTypes[entry.handle] != nil {
			continue
		}
		predefinedTypes[entry.handle] = &predefinedType{t, known}
		if _, listed := hostTypes[t]; !listed {
			hostTypes[t] = entry.handle
		}
	}
}

// decoding guards C's set of known types.
var decoding sync.Mutex

// typeOf returns the engine's form of a committed host type, decoding it on first sight.
// With an error it returns Byte, for the call that carries the error to the other ranks.
func (f *file) typeOf(handle C.MPI_Datatype) (*datatype.Type, error) {
	return decodeChecked(handle, true, f.comm.duplicate)
}

// decode is typeOf for a type that need not be committed.
func decode(handle C.MPI_Datatype) (*datatype.Type, error) {
	var unused C.MPI_Comm
	return decodeChecked(handle, false, unused)
}

var decodeErrors = [...]error{
	C.decode_null:        fmt.Errorf("%w: the datatype is null", mpiio.ErrType),
	C.decode_uncommitted: fmt.Errorf("%w: the datatype is not committed", mpiio.ErrType),
	C.decode_invalid:     fmt.Errorf("%w: the host cannot take the datatype apart", mpiio.ErrType),
	C.decode_too_deep:    fmt.Errorf("%w: %w", mpiio.ErrType, datatype.ErrTooDeep),
	C.decode_no_memory:   fmt.Errorf("%w: no memory to take the datatype apart", mpiio.ErrNoMem),
}

func decodeChecked(handle C.MPI_Datatype, check C.bool, quiet C.MPI_Comm) (*datatype.Type, error) {
	if p := predefinedTypes[handle]; p != nil {
		if decoded := atomic.LoadUintptr((*uintptr)(unsafe.Pointer(&p.known.decoded))); decoded != 0 {
			return valueOf[datatype.Type](C.uintptr_t(decoded)), nil
		}
	}
	decoding.Lock()
	defer decoding.Unlock()
	defer forgetIdleTypes()
	result := C.decode_type(handle, check, quiet, datatype.MaxDepth)
	if err := decodeErrors[result.error]; err != nil {
		return datatype.Byte, err
	}
	t, err := build(result._type)
	if err != nil {
		return datatype.Byte, fmt.Errorf("%w: %w", mpiio.ErrType, err)
	}
	return t, nil
}

func tooManyIdleTypes() bool {
	return atomic.LoadInt64((*int64)(unsafe.Pointer(&C.idle_type_bytes))) > C.IDLE_TYPE_BYTES
}

// forgetIdleTypes needs the lock decoding.
func forgetIdleTypes() {
	if !tooManyIdleTypes() {
		return
	}
	removed := C.remove_idle_types()
	for known := removed; known != nil; known = known.older {
		if known.decoded != 0 {
			gompioForget(known.decoded)
		}
	}
	C.free_known_list(removed)
}

// A heldType keeps a host type usable after the application has freed its handle.
type heldType struct {
	decoded        *datatype.Type
	handle, holder C.MPI_Datatype
}

func hold(handle C.MPI_Datatype, decoded *datatype.Type) heldType {
	if predefinedTypes[handle] != nil {
		return heldType{decoded, handle, handle}
	}
	return heldType{decoded, handle, C.hold_type(handle)}
}

// replace keeps a derived type that was built alike, which MPI_File_get_view may return as well.
// Only the handle tells a predefined type from its duplicate.
func (h *heldType) replace(handle C.MPI_Datatype, decoded *datatype.Type) {
	if _, predefined := hostTypes[decoded]; decoded != h.decoded || predefined && handle != h.handle {
		*h = heldType{decoded, handle, C.replace_holder(h.holder, handle)}
	}
}

func (h *heldType) release() {
	if predefinedTypes[h.holder] == nil {
		C.free_if_derived(h.holder)
	}
	if tooManyIdleTypes() {
		decoding.Lock()
		defer decoding.Unlock()
		forgetIdleTypes()
	}
}
