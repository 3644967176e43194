//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/diag"
)

type counter struct {
	window
	order int64 // the same on all its ranks
}

// live holds the counters that are not closed.
var live sync.Map

// NewCounter has no counter to give on a network for which the host has no one-sided calls.
func (c *communicator) NewCounter(ctx context.Context) (backend.Counter, error) {
	var w C.cmpi_window
	refusal := call(backend.Foreground, func() error {
		w = C.cmpi_new_counter(c.handle)
		return check("MPI_Win_allocate", w.code)
	})
	const granted, refused, order = 0, 1, 2
	words := []int64{granted: 1, refused: 0, order: rand.Int64()}
	if refusal != nil {
		words[granted], words[refused] = 0, 1
	}
	switch err := c.allreduce(ctx, backend.Foreground, words, order); {
	case err != nil:
		return nil, err
	case words[refused] == 0:
		made := &counter{window{w.window, c.retain(), c.job}, words[order]}
		live.Store(made, nil)
		return made, nil
	case words[granted] > 0:
		return nil, cmp.Or(refusal, errors.New("MPI_Win_allocate failed on another rank"))
	}
	if c.rank == 0 {
		diag.Explain("the host has no window for a shared counter", slog.Any("reason", refusal))
	}
	return nil, group.ErrNoCounter
}

func (c *counter) Add(ctx context.Context, delta int64) (old int64, err error) {
	o := newOperation()
	defer o.release()
	err = o.run(ctx, backend.Foreground, "MPI_Rget_accumulate", func() {
		o.started(C.cmpi_add(c.handle, o.word(&delta), o.word(&old), o.next()))
	})
	return old, err
}

func (c *counter) Close() error {
	if _, open := live.LoadAndDelete(c); !open || gone() || c.job.failed.Load() {
		return nil
	}
	if err := check("MPI_Win_unlock_all", C.PMPI_Win_unlock_all(c.handle)); err != nil {
		return err
	}
	return c.free()
}

// CloseCountersLast has MPI_Finalize close the counters of files left open, after the program's own
// finalizers. MPICH on libfabric cannot finalize while a window exists. All ranks must get there.
// Set it before any other use of the package.
var CloseCountersLast bool

//export gompioFinalizingLast
func gompioFinalizingLast() {
	if !C.cmpi_in_session() {
		closeCounters()
	}
}

func closeCounters() {
	var left []*counter
	for c := range live.Range {
		left = append(left, c.(*counter))
	}
	slices.SortFunc(left, func(a, b *counter) int { return cmp.Compare(a.order, b.order) })
	for _, c := range left {
		if err := c.Close(); err != nil {
			diag.Warn("releasing the window of a file left open", slog.Any("error", err))
		}
	}
}
