//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"time"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/diag"
)

func init() {
	backend.Register(backend.Provider{
		Name:        Name,
		Description: "the site's MPI library",
		Capabilities: backend.Capabilities{
			MultiNode: true, SharedMemory: true, Concurrent: true, Counters: true,
		},
		Join: join,
	})
}

// grace is how long a rank that failed waits for the others to finish before it ends the job.
const grace = 2 * time.Second

// join adopts MPI_COMM_WORLD. If the program has not started MPI, join does, and Leave finalizes it.
func join(ctx context.Context, _ *backend.Job) (*backend.World, error) {
	if finalized() {
		return nil, errFinalized
	}
	if initialized() {
		return adopt(ctx, C.cmpi_world())
	}
	runtime.LockOSThread() // the thread that initializes must be the one that finalizes
	var granted C.int
	if err := check("MPI_Init_thread", C.PMPI_Init_thread(nil, nil, C.MPI_THREAD_MULTIPLE, &granted)); err != nil {
		runtime.UnlockOSThread()
		return nil, err
	}
	world, err := adopt(ctx, C.cmpi_world())
	if err != nil {
		return nil, errors.Join(err, leave(err))
	}
	world.Leave = leave
	return world, nil
}

// leave finalizes MPI once every rank has come. The others may be waiting in a collective for a
// rank that failed, and MPI cannot wake them, so that rank aborts the job if they do not come.
func leave(cause error) error {
	defer runtime.UnlockOSThread()
	var request C.MPI_Request
	var outcome C.cmpi_outcome
	C.PMPI_Ibarrier(C.cmpi_world(), &request)
	backoff := await.Backoff{Longest: time.Millisecond}
	for start := time.Now(); outcome.finished == 0; backoff.Pause() {
		C.cmpi_test(&request, 1, &outcome)
		if cause != nil && time.Since(start) > grace {
			diag.Log(slog.LevelError, "ending the job, because this rank failed and others are still at work", slog.Any("cause", cause))
			Abort(1)
		}
	}
	defer C.cmpi_run_exit_handlers()
	return check("MPI_Finalize", C.PMPI_Finalize())
}
