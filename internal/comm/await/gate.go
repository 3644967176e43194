package await

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// Gate is a counter in shared memory that ranks wait on. It takes 8 bytes and its zero is valid.
type Gate struct {
	value    atomic.Uint32
	sleepers atomic.Uint32
}

// Value returns the count.
func (g *Gate) Value() uint32 { return g.value.Load() }

// Reached reports whether the count has come to target, allowing for wrap-around.
func (g *Gate) Reached(target uint32) bool { return int32(g.value.Load()-target) >= 0 }

// Advance adds to the gate, wakes its sleepers and returns the new count.
func (p Policy) Advance(gate *Gate, delta uint32) uint32 {
	value := gate.value.Add(delta)
	if gate.sleepers.Load() != 0 {
		p.wake(gate)
	}
	return value
}

func (p Policy) wake(gate *Gate) {
	if p.goroutines {
		bucketOf(gate).wake(gate)
	} else {
		futexWake(&gate.value)
	}
}

// Sleep waits for the gate to reach target for at most limit, and may return early. Among
// goroutines it takes no thread, and also ends when either channel is closed.
func (p Policy) Sleep(gate *Gate, target uint32, limit time.Duration, cancelled, failed <-chan struct{}) {
	if p.oneThread && !p.goroutines {
		runtime.Gosched() // A system call keeps the only thread until the runtime notices.
	}
	gate.sleepers.Add(1)
	defer gate.sleepers.Add(^uint32(0))
	if p.goroutines {
		park(gate, target, limit, cancelled, failed)
	} else if value := gate.value.Load(); int32(value-target) < 0 {
		futexWait(&gate.value, value, limit)
	}
}

// sleeper is a goroutine that waits on a gate.
type sleeper struct {
	gate   *Gate
	target uint32
	woken  chan struct{}
	timer  *time.Timer
}

// bucket holds the sleepers of all gates whose addresses hash alike.
type bucket struct {
	sync.Mutex
	sleepers []*sleeper
}

var (
	buckets [251]bucket
	spare   = sync.Pool{New: func() any {
		return &sleeper{woken: make(chan struct{}, 1), timer: time.NewTimer(time.Hour)}
	}}
)

func bucketOf(gate *Gate) *bucket {
	return &buckets[uintptr(unsafe.Pointer(gate))/unsafe.Sizeof(*gate)%uintptr(len(buckets))]
}

func park(gate *Gate, target uint32, limit time.Duration, cancelled, failed <-chan struct{}) {
	s, b := spare.Get().(*sleeper), bucketOf(gate)
	s.gate, s.target = gate, target
	if b.add(s) {
		s.timer.Reset(limit)
		select {
		case <-s.woken:
		case <-s.timer.C:
			b.remove(s)
		case <-cancelled:
			b.remove(s)
		case <-failed:
			b.remove(s)
		}
	}
	s.timer.Stop()
	s.gate = nil
	spare.Put(s)
}

// add enqueues s unless its wait is over already.
func (b *bucket) add(s *sleeper) bool {
	b.Lock()
	defer b.Unlock()
	if s.gate.Reached(s.target) {
		return false
	}
	b.sleepers = append(b.sleepers, s)
	return true
}

func (b *bucket) remove(s *sleeper) {
	b.Lock()
	defer b.Unlock()
	if i := slices.Index(b.sleepers, s); i >= 0 {
		b.sleepers = slices.Delete(b.sleepers, i, i+1)
	} else {
		<-s.woken
	}
}

func (b *bucket) wake(gate *Gate) {
	b.Lock()
	defer b.Unlock()
	b.sleepers = slices.DeleteFunc(b.sleepers, func(s *sleeper) bool {
		due := s.gate == gate && gate.Reached(s.target)
		if due {
			s.woken <- struct{}{}
		}
		return due
	})
}
