//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/internal/backend"
	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/internal/group"
)

type window struct {
	handle C.MPI_Win
	job    *job
}

// free is collective, so it is skipped when the other ranks cannot be counted on to join.
func (w window) free() error {
	if finalized() || w.job.failed.Load() {
		return nil
	}
	return check("MPI_Win_free", C.PMPI_Win_free(&w.handle))
}

type sharedMemory struct {
	window
	bytes []byte
}

func (m sharedMemory) Bytes() []byte { return m.bytes }
func (m sharedMemory) Close() error  { return m.free() }

func (c *communicator) Share(ctx context.Context, size int) (backend.Memory, error) {
	page := os.Getpagesize()
	pages := (size + page - 1) / page * page
	var w C.cmpi_window
	err := call(ctx, func() error {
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
	return sharedMemory{window{w.window, c.job}, bytes[:size]}, c.Allreduce(ctx, make([]int64, 1), 0)
}

type counter struct{ window }

// NewCounter has no counter to give on a network for which the host has no one-sided calls.
func (c *communicator) NewCounter(ctx context.Context) (backend.Counter, error) {
	var w C.cmpi_window
	refusal := call(ctx, func() error {
		w = C.cmpi_new_counter(c.handle)
		return check("MPI_Win_allocate", w.code)
	})
	const granted, refused = 0, 1
	var ranks [2]int64
	if refusal == nil {
		ranks[granted] = 1
	} else {
		ranks[refused] = 1
	}
	switch err := c.Allreduce(ctx, ranks[:], len(ranks)); {
	case err != nil:
		return nil, err
	case ranks[refused] == 0:
		return counter{window{w.window, c.job}}, nil
	case ranks[granted] > 0:
		return nil, cmp.Or(refusal, errors.New("MPI_Win_allocate failed on another rank"))
	}
	if c.rank == 0 {
		diag.Explain("the host has no window for a shared counter", slog.Any("reason", refusal))
	}
	return nil, group.ErrNoCounter
}

func (c counter) Add(ctx context.Context, delta int64) (old int64, err error) {
	o := newOperation()
	defer o.release()
	err = o.run(ctx, "MPI_Rget_accumulate", func() {
		o.started(C.cmpi_add(c.handle, o.word(&delta), o.word(&old), o.next()))
	})
	return old, err
}

func (c counter) Close() error {
	if finalized() || c.job.failed.Load() {
		return nil
	}
	if err := check("MPI_Win_unlock_all", C.PMPI_Win_unlock_all(c.handle)); err != nil {
		return err
	}
	return c.free()
}
