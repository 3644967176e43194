//go:build mpi

package heat

import (
	"context"
	"unsafe"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/comm/mpi"
)

func _(ctx context.Context, handle unsafe.Pointer) (*comm.Comm, error) { return mpi.FromC(ctx, handle) }
func _(ctx context.Context, handle int32) (*comm.Comm, error)          { return mpi.FromFortran(ctx, handle) }
