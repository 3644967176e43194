//go:build !linux

package await

import (
	"runtime"
	"sync/atomic"
	"time"
)

// futexWait polls, since only Linux can wake a process through shared memory.
func futexWait(_ *atomic.Uint32, _ uint32, limit time.Duration) {
	time.Sleep(min(limit, time.Millisecond))
}

func futexWake(*atomic.Uint32) {}

func yieldCore() { runtime.Gosched() }

func jobCores() int { return runtime.NumCPU() }
