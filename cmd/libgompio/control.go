//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"context"
	"fmt"
	"io"

	"github.com/gompio/gompio/mpiio"
)

//export gompioSync
func gompioSync(object C.uintptr_t) C.int {
	return with(object, func(f *file) error { return f.Sync(context.Background()) })
}

//export gompioSetSize
func gompioSetSize(object C.uintptr_t, size C.MPI_Offset) C.int {
	return with(object, func(f *file) error { return f.SetSize(context.Background(), int64(size)) })
}

//export gompioPreallocate
func gompioPreallocate(object C.uintptr_t, size C.MPI_Offset) C.int {
	return with(object, func(f *file) error { return f.Preallocate(context.Background(), int64(size)) })
}

//export gompioSetAtomicity
func gompioSetAtomicity(object C.uintptr_t, flag C.int) C.int {
	return with(object, func(f *file) error { return f.SetAtomicity(context.Background(), flag != 0) })
}

//export gompioGetAtomicity
func gompioGetAtomicity(object C.uintptr_t, flag *C.int) C.int {
	return with(object, func(f *file) error {
		if *flag = 0; f.Atomicity() {
			*flag = 1
		}
		return nil
	})
}

//export gompioGetAmode
func gompioGetAmode(object C.uintptr_t, amode *C.int) C.int {
	return with(object, func(f *file) error {
		*amode = f.amode
		return nil
	})
}

//export gompioGetGroup
func gompioGetGroup(object C.uintptr_t, group *C.MPI_Group) C.int {
	return with(object, func(f *file) error {
		return unless(C.PMPI_Comm_group(f.comm.duplicate, group) == C.MPI_SUCCESS, mpiio.ErrOther, "get_group: MPI_Comm_group failed")
	})
}

// whenceOf leaves a bad value for the engine to refuse, on all ranks of a collective.
func whenceOf(hostWhence C.int) int {
	switch hostWhence {
	case C.MPI_SEEK_SET:
		return io.SeekStart
	case C.MPI_SEEK_CUR:
		return io.SeekCurrent
	case C.MPI_SEEK_END:
		return io.SeekEnd
	}
	return -1
}

//export gompioSeek
func gompioSeek(object C.uintptr_t, offset C.MPI_Offset, hostWhence C.int) C.int {
	return with(object, func(f *file) error {
		_, err := f.Seek(int64(offset), whenceOf(hostWhence))
		return err
	})
}

//export gompioSeekShared
func gompioSeekShared(object C.uintptr_t, offset C.MPI_Offset, hostWhence C.int) C.int {
	return with(object, func(f *file) error {
		_, err := f.SeekShared(context.Background(), int64(offset), whenceOf(hostWhence))
		return err
	})
}

// query stores the answer to a question about an open file.
func query[T ~int64](object C.uintptr_t, result *T, ask func(f *file) (int64, error)) C.int {
	return with(object, func(f *file) error {
		value, err := ask(f)
		if err == nil {
			*result = T(value)
		}
		return err
	})
}

//export gompioGetSize
func gompioGetSize(object C.uintptr_t, size *C.MPI_Offset) C.int {
	return query(object, size, (*file).Size)
}

//export gompioGetPosition
func gompioGetPosition(object C.uintptr_t, offset *C.MPI_Offset) C.int {
	return query(object, offset, (*file).Position)
}

//export gompioGetPositionShared
func gompioGetPositionShared(object C.uintptr_t, offset *C.MPI_Offset) C.int {
	return query(object, offset, func(f *file) (int64, error) { return f.PositionShared(context.Background()) })
}

//export gompioGetByteOffset
func gompioGetByteOffset(object C.uintptr_t, offset C.MPI_Offset, disp *C.MPI_Offset) C.int {
	return query(object, disp, func(f *file) (int64, error) { return f.ByteOffset(int64(offset)) })
}

//export gompioGetTypeExtent
func gompioGetTypeExtent(object C.uintptr_t, handle C.MPI_Datatype, extent *C.MPI_Aint) C.int {
	return query(object, extent, func(f *file) (int64, error) {
		t, err := decode(handle) // it need not be committed
		if err != nil {
			return 0, fmt.Errorf("get_type_extent: %w", err)
		}
		return f.TypeExtent(t)
	})
}
