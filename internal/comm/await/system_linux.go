package await

import (
	"math"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The futex operations, without the private flag because the word is shared between processes.
const (
	opWait = 0
	opWake = 1
)

// futexWait ignores its result: every way of returning means "look again".
func futexWait(word *atomic.Uint32, value uint32, limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(limit))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), opWait, uintptr(value), uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

func futexWake(word *atomic.Uint32) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), opWake, math.MaxInt32)
}

func yieldCore() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// jobCores counts the cores that the node's ranks have between them. A launcher that binds each
// rank to one core keeps them all in its own mask.
var jobCores = sync.OnceValue(func() int {
	var launcher unix.CPUSet
	if unix.SchedGetaffinity(os.Getppid(), &launcher) != nil {
		return runtime.NumCPU()
	}
	return max(runtime.NumCPU(), launcher.Count())
})
