//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"context"
	"maps"
	"slices"
	"unsafe"

	"github.com/gompio/gompio/mpiio"
)

// infoOf copies a host info object, which the application may free once the call returns.
func infoOf(handle C.MPI_Info) mpiio.Info {
	if C.is_null_info(handle) {
		return nil
	}
	var count C.int
	var key [C.MPI_MAX_INFO_KEY + 1]C.char
	var value [C.MPI_MAX_INFO_VAL + 1]C.char
	C.PMPI_Info_get_nkeys(handle, &count)
	info := make(mpiio.Info, count)
	for i := range count {
		if C.get_info_entry(handle, i, &key[0], &value[0]) {
			info[C.GoString(&key[0])] = C.GoString(&value[0])
		}
	}
	return info
}

//export gompioSetInfo
func gompioSetInfo(object C.uintptr_t, info C.MPI_Info) C.int {
	return with(object, func(f *file) error { return f.SetInfo(context.Background(), infoOf(info)) })
}

//export gompioGetInfo
func gompioGetInfo(object C.uintptr_t, handle *C.MPI_Info) C.int {
	return with(object, func(f *file) error {
		if C.PMPI_Info_create(handle) != C.MPI_SUCCESS {
			return unless(false, mpiio.ErrNoMem, "get_info: MPI_Info_create failed")
		}
		info := f.Info()
		info["mpi_memory_alloc_kinds"] = memoryKinds()
		for _, key := range slices.Sorted(maps.Keys(info)) {
			// The host would abort on an entry that it cannot hold.
			if value := info[key]; value != "" && len(key) < C.MPI_MAX_INFO_KEY && len(value) < C.MPI_MAX_INFO_VAL {
				C.PMPI_Info_set(*handle, terminated(key), terminated(value))
			}
		}
		return nil
	})
}

// terminated returns a C string that lasts for one call.
func terminated(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s + "\x00"))) }
