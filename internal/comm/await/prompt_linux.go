package await

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// shortestSlice is the least time slice that Linux grants.
const shortestSlice = 100 * time.Microsecond

// WakePromptly is for a goroutine that mostly sleeps in system calls, beside others that keep all
// cores busy. From Linux 6.12 on, a thread with a shorter time slice gets a core as soon as it wakes,
// though no more time in all. This changes only speed, so a refusal is no error.
func WakePromptly() (undo func()) {
	runtime.LockOSThread()
	before, err := unix.SchedGetAttr(0, 0)
	if err != nil || before.Policy != unix.SCHED_NORMAL {
		return runtime.UnlockOSThread
	}
	short := *before
	short.Runtime = uint64(shortestSlice)
	_ = unix.SchedSetAttr(0, &short, 0)
	return func() {
		_ = unix.SchedSetAttr(0, before, 0)
		runtime.UnlockOSThread()
	}
}
