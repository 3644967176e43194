//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"context"
	"errors"
	"fmt"

	"github.com/gompio/gompio/internal/comm/backend"
)

// tagsPerRange holds all the tags of one backend.
const tagsPerRange = 1 << 16

// A duplicate is a range of tags. Every open file has one, and a communicator of the host's is slow
// to make and scarce: MPICH has about 2,000.
type duplicate struct{ endpoint }

func (c *communicator) Derive(_ context.Context, mode backend.Mode, child backend.Child) (backend.Backend, error) {
	if child.IsDuplicate() {
		return c.duplicate(mode)
	}
	color := C.int(child.Color)
	if child.Rank < 0 {
		color = C.MPI_UNDEFINED
	}
	var handle C.MPI_Comm
	err := call(mode, func() error {
		return checkNew("MPI_Comm_split", C.PMPI_Comm_split(c.handle, color, C.int(child.Rank), &handle))
	})
	if err != nil || child.Rank < 0 {
		return nil, err
	}
	return newCommunicator(handle, child.Rank, c.job), nil
}

// duplicate never gives a range twice, so the ranks need not agree on which are free.
func (c *communicator) duplicate(mode backend.Mode) (backend.Backend, error) {
	if c.lent >= c.job.tagRanges {
		err := call(mode, func() error {
			var handle C.MPI_Comm
			if err := checkNew("MPI_Comm_dup", C.cmpi_duplicate(c.handle, &handle)); err != nil {
				return err
			}
			spent := c.lender
			c.lender, c.lent = (&hostComm{handle: handle}).retain(), 0
			return spent.release()
		})
		if err != nil {
			return nil, err
		}
	}
	c.lent++
	return &duplicate{endpoint{c.lender.retain(), C.int((c.lent - 1) * tagsPerRange), c.rank, c.job}}, nil
}

func checkNew(name string, code C.int) error {
	if err := check(name, code); err != nil {
		return fmt.Errorf("the MPI library cannot make another communicator: %w", err)
	}
	return nil
}

// withCommunicator runs a collective of the host's on a communicator made for the purpose.
func withCommunicator[T any](mode backend.Mode, d *duplicate, use func(*communicator) (T, error)) (result T, err error) {
	var handle C.MPI_Comm
	err = call(mode, func() error { return checkNew("MPI_Comm_create_group", C.cmpi_create(d.handle, d.firstTag, &handle)) })
	if err != nil {
		return result, err
	}
	c := newCommunicator(handle, d.rank, d.job)
	result, err = use(c)
	return result, errors.Join(err, call(mode, c.Free))
}

func (d *duplicate) Derive(ctx context.Context, mode backend.Mode, child backend.Child) (backend.Backend, error) {
	return withCommunicator(mode, d, func(c *communicator) (backend.Backend, error) { return c.Derive(ctx, mode, child) })
}

func (d *duplicate) Share(ctx context.Context, mode backend.Mode, size int) (backend.Memory, error) {
	return withCommunicator(mode, d, func(c *communicator) (backend.Memory, error) { return c.Share(ctx, mode, size) })
}

// NewCounter spends no communicator on the window. Only an open makes one, right after it has made
// the duplicate, so the ranks come to the hostComm in one order.
func (d *duplicate) NewCounter(ctx context.Context) (backend.Counter, error) {
	return (&communicator{endpoint: d.endpoint}).NewCounter(ctx)
}

func (d *duplicate) Free() error { return d.release() }
