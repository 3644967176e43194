package diag

import (
	"time"

	"golang.org/x/sys/unix"
)

// AwaitStderr waits, up to a limit, until the launcher has taken what this process wrote to its
// standard error: MPICH's drops what is unread when an abort reaches it.
func AwaitStderr(limit time.Duration) {
	for start := time.Now(); time.Since(start) < limit; time.Sleep(time.Millisecond) {
		if unread, err := unix.IoctlGetInt(unix.Stderr, unix.TIOCINQ); err != nil || unread == 0 {
			return
		}
	}
}
