//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/backend"
)

// A task is an MPI operation that a goroutine has handed to the application's thread.
type task struct {
	step func() (finished bool)
	done chan struct{}
}

var queue struct {
	mutex    sync.Mutex
	arrivals []task
	draining atomic.Bool // guards active, and stops a step's own MPI call from draining again
	active   []task
}

var (
	queued = (*int32)(unsafe.Pointer(&C.cmpi_queued))
	busy   = (*int32)(unsafe.Pointer(&C.cmpi_busy))
)

// funnel is read-locked by each goroutine that is inside MPI.
var funnel struct {
	sync.RWMutex
	on bool
}

// SetFunneled says whether only the application's thread may call MPI. It waits for the calls of others.
func SetFunneled(on bool) {
	funnel.Lock()
	defer funnel.Unlock()
	funnel.on = on
}

func isFunneled() bool { return !unlessFunneled(func() {}) }

// unlessFunneled reports whether it has called f.
func unlessFunneled(f func()) bool {
	funnel.RLock()
	defer funnel.RUnlock()
	if !funnel.on {
		f()
	}
	return !funnel.on
}

// handOver has the application's thread call step until it reports true.
func handOver(step func() bool) {
	t := task{step, make(chan struct{})}
	queue.mutex.Lock()
	queue.arrivals = append(queue.arrivals, t)
	atomic.AddInt32(queued, 1)
	queue.mutex.Unlock()
	<-t.done
}

// repeat calls step until it reports true, on a thread that may call MPI.
func repeat(mode backend.Mode, step func() bool) {
	// In the foreground it keeps polling, as the host's own waits do, since large messages move only
	// meanwhile. Otherwise the application or the I/O needs the core.
	const spins = 50
	backoff := await.Backoff{Yields: 5, Longest: 200 * time.Microsecond}
	for tries := 0; !attempt(mode, step); tries++ {
		switch {
		case tries < spins:
		case mode != backend.Foreground:
			backoff.Pause()
		default:
			C.sched_yield()
		}
	}
}

func attempt(mode backend.Mode, step func() bool) (finished bool) {
	if mode != backend.Background {
		if finished = step(); !finished {
			drain()
		}
	} else if !unlessFunneled(func() { finished = step() }) {
		handOver(step)
		return true
	}
	return finished
}

// CallProgram runs a function of the program's for a goroutine, on a thread that the program expects.
func CallProgram(f func()) {
	if !host.threaded || !unlessFunneled(f) {
		handOver(func() bool { f(); return true })
	}
}

// BeginWork is called by the application's thread before it starts a goroutine that may need it.
// Until the matching EndWork, the host's waits make the queued calls and offer their core to others.
func (*endpoint) BeginWork() {
	atomic.AddInt32(busy, 1)
	if host.hooked && !bool(C.cmpi_armed) {
		C.cmpi_arm_hook()
	}
}

// EndWork may be called from any goroutine.
func (*endpoint) EndWork() { atomic.AddInt32(busy, -1) }

// drain gives every queued task one step. Only the application's thread calls it.
func drain() {
	if atomic.LoadInt32(queued) == 0 || !queue.draining.CompareAndSwap(false, true) {
		return
	}
	defer queue.draining.Store(false)
	queue.mutex.Lock()
	queue.active = append(queue.active, queue.arrivals...)
	queue.arrivals = slices.Delete(queue.arrivals, 0, len(queue.arrivals))
	queue.mutex.Unlock()
	queue.active = slices.DeleteFunc(queue.active, func(t task) bool {
		if !t.step() {
			return false
		}
		atomic.AddInt32(queued, -1)
		close(t.done)
		return true
	})
}

//export gompioDrain
func gompioDrain() { drain() }
