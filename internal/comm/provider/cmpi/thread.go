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
)

// A task is an MPI operation that a goroutine has handed to the application's thread.
type task struct {
	step func() (finished bool)
	done chan struct{}
}

// The queue is used only below MPI_THREAD_MULTIPLE.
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

// repeat calls step until it reports true, on a thread that may call MPI.
func repeat(background bool, step func() bool) {
	if background && !host.multiple {
		t := task{step, make(chan struct{})}
		queue.mutex.Lock()
		queue.arrivals = append(queue.arrivals, t)
		atomic.AddInt32(queued, 1)
		queue.mutex.Unlock()
		<-t.done
		return
	}
	for tries := 0; !step(); tries++ {
		drain()
		pause(tries, background)
	}
}

// pause keeps the application's thread polling, as the host's own waits do, since large messages
// move only meanwhile. A goroutine that has waited long sleeps, and leaves the core to the application.
func pause(tries int, background bool) {
	const spins, yields = 50, 5000
	switch {
	case tries < spins:
	case tries < yields || !background:
		C.sched_yield()
	default:
		time.Sleep(50 * time.Microsecond)
	}
}

// Call runs f on a thread that may call MPI, and returns when it has run. Background says that
// the caller is not the application's thread.
func Call(background bool, f func()) {
	repeat(background, func() bool { f(); return true })
}

// BeginWork is called by the application's thread before it starts a goroutine that may need it.
// Until the matching EndWork, the host's waits make the queued calls and offer their core to others.
func BeginWork() {
	atomic.AddInt32(busy, 1)
	if host.hooked && !bool(C.cmpi_armed) {
		C.cmpi_arm_hook()
	}
}

// EndWork may be called from any goroutine.
func EndWork() { atomic.AddInt32(busy, -1) }

// AwaitWork returns once every BeginWork has had its EndWork. Only the application's thread may
// call it, and only in a program that has MPI_COMM_WORLD.
func AwaitWork() {
	for tries := 0; atomic.LoadInt32(busy) > 0; tries++ {
		C.cmpi_poke(C.cmpi_world())
		drain()
		pause(tries, true)
	}
}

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
