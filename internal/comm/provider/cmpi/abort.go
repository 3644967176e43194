//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Abort ends the whole job with an exit status, after the launcher has taken what this rank wrote
// to its standard error: MPICH's drops what is unread when the abort reaches it.
func Abort(status int) {
	for start := time.Now(); time.Since(start) < grace; time.Sleep(time.Millisecond) {
		if unread, err := unix.IoctlGetInt(unix.Stderr, unix.TIOCINQ); err != nil || unread == 0 {
			break
		}
	}
	if initialized() && !finalized() {
		C.PMPI_Abort(C.cmpi_world(), C.int(status))
	}
	os.Exit(1) // MPICH may return, and leave the rest to its launcher.
}
