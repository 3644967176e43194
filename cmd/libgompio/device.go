//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

var runtimeNames = map[C.int]string{C.runtime_cuda: "cuda", C.runtime_rocm: "rocm"}

// memoryKinds is the value of mpi_memory_alloc_kinds.
func memoryKinds() string {
	kinds := "mpi,system"
	for _, runtime := range []C.int{C.runtime_cuda, C.runtime_rocm} {
		if C.loaded_runtimes()&runtime != 0 {
			kinds += "," + runtimeNames[runtime]
		}
	}
	return kinds
}

// deviceOf returns the GPU that holds the lowest or the highest byte of a buffer's first item, or nil.
func deviceOf(base C.uintptr_t, t *datatype.Type) *mpiio.Device {
	lowest, extent := t.TrueExtent()
	d := C.device_of(base + C.uintptr_t(lowest))
	if d.runtime == 0 && base == 0 { // at MPI_BOTTOM, the parts may lie in different memories
		d = C.device_of(C.uintptr_t(lowest + extent - 1))
	}
	if d.runtime == 0 {
		return nil
	}
	return &mpiio.Device{Copy: func(host []byte, address unsafe.Pointer, width, pitch int64, toDevice bool) error {
		rows := int64(len(host)) / width
		code := C.copy_device(d, unsafe.Pointer(&host[0]), C.uintptr_t(uintptr(address)), C.size_t(width), C.size_t(rows), C.size_t(pitch), C.bool(toDevice))
		if code != 0 {
			return fmt.Errorf("%s gave error %d", runtimeNames[d.runtime], code)
		}
		return nil
	}}
}
