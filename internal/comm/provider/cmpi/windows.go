//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"context"
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/internal/comm/backend"
)

// A window keeps its communicator. MPICH names a window after that, so one made on a later
// communicator with the same context would get this one's one-sided calls.
type window struct {
	handle C.MPI_Win
	comm   *hostComm
	job    *job
}

// free is collective, so it is skipped when the other ranks cannot be counted on to join.
func (w window) free() error {
	if gone() || w.job.failed.Load() {
		return nil
	}
	return errors.Join(check("MPI_Win_free", C.PMPI_Win_free(&w.handle)), w.comm.release())
}

type sharedMemory struct {
	window
	bytes []byte
}

func (m sharedMemory) Bytes() []byte { return m.bytes }
func (m sharedMemory) Close() error  { return m.free() }

func (c *communicator) Share(ctx context.Context, mode backend.Mode, size int) (backend.Memory, error) {
	page := os.Getpagesize()
	pages := (size + page - 1) / page * page
	var w C.cmpi_window
	err := call(mode, func() error {
		w = C.cmpi_share(c.handle, C.int64_t(pages+page))
		return check("MPI_Win_allocate_shared", w.code)
	})
	if err != nil {
		return nil, err
	}
	base := unsafe.Pointer(w.base)
	bytes := unsafe.Slice((*byte)(unsafe.Add(base, -uintptr(base)%uintptr(page))), pages)
	// MPI does not promise zeros. Dropping the pages gives them without touching any.
	if w.leader && unix.Madvise(bytes, C.cmpi_drop_pages) != nil {
		clear(bytes)
	}
	node := &hostComm{handle: w.node}
	return sharedMemory{window{w.window, node.retain(), c.job}, bytes[:size]}, c.allreduce(ctx, mode, make([]int64, 1), 0)
}
