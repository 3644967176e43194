//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"os"

	"github.com/gompio/gompio/internal/diag"
)

// Abort ends the whole job with an exit status.
func Abort(status int) {
	diag.AwaitStderr(grace)
	if initialized() && !finalized() {
		C.PMPI_Abort(C.cmpi_world(), C.int(status))
	}
	os.Exit(1) // MPICH may return, and leave the rest to its launcher.
}
