//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// objects gives C numbers by which to name Go values. Unlike with cgo.Handle, which hashes, a
// lookup is two loads. The low half of a number is an index. The high half counts, so that C can
// keep a number as a key after its value has gone.
var objects struct {
	sync.Mutex
	pages  atomic.Pointer[[]*[objectsPerPage]unsafe.Pointer]
	free   []uint32
	serial uint32
}

const objectsPerPage = 256

func objectAt(index uint32) *unsafe.Pointer {
	return &(*objects.pages.Load())[index/objectsPerPage][index%objectsPerPage]
}

func addObjectPage() {
	var pages []*[objectsPerPage]unsafe.Pointer
	if old := objects.pages.Load(); old != nil {
		pages = *old
	}
	for i := range objectsPerPage {
		objects.free = append(objects.free, uint32(len(pages)*objectsPerPage+i))
	}
	pages = append(pages, new([objectsPerPage]unsafe.Pointer))
	objects.pages.Store(&pages)
}

// handleFor returns a number, never 0, that names value until gompioForget.
func handleFor[T any](value *T) C.uintptr_t {
	objects.Lock()
	defer objects.Unlock()
	if len(objects.free) == 0 {
		addObjectPage()
	}
	last := len(objects.free) - 1
	index := objects.free[last]
	objects.free, objects.serial = objects.free[:last], max(objects.serial+1, 1)
	*objectAt(index) = unsafe.Pointer(value)
	return C.uintptr_t(objects.serial)<<32 | C.uintptr_t(index)
}

// valueOf takes a number that handleFor gave for a *T.
func valueOf[T any](handle C.uintptr_t) *T { return (*T)(*objectAt(uint32(handle))) }

//export gompioForget
func gompioForget(handle C.uintptr_t) {
	objects.Lock()
	defer objects.Unlock()
	*objectAt(uint32(handle)) = nil
	objects.free = append(objects.free, uint32(handle))
}
