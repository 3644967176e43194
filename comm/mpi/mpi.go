//go:build mpi

package mpi

import (
	"context"
	"unsafe"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/provider/cmpi"
)

// FromC returns a communicator with the ranks of the MPI_Comm that handle points to, which must be
// an intracommunicator. It is collective.
//
// The result works on a duplicate, so the program's messages never meet gompio's, and the program
// may free its own communicator at any time. Free the result before MPI_Finalize.
func FromC(ctx context.Context, handle unsafe.Pointer) (*comm.Comm, error) {
	if err := cmpi.Running(); err != nil {
		return nil, err
	}
	g, err := cmpi.FromC(ctx, handle, nil)
	return (*comm.Comm)(g), err
}

// FromFortran is [FromC] for a Fortran handle: an INTEGER, the MPI_VAL of a TYPE(MPI_Comm), or the
// result of MPI_Comm_c2f.
func FromFortran(ctx context.Context, handle int32) (*comm.Comm, error) {
	g, err := cmpi.FromFortran(ctx, handle)
	return (*comm.Comm)(g), err
}
