package posix

import (
	"sync/atomic"
	"time"
)

// A read or write that reaches ceph-fuse while it gives up its right to cache the file, as it must
// when another client opens that, sleeps until the metadata server next writes to it about the
// file. That may be never. Asking for the file's size makes the server do so.

// The waits double, so that calls which are merely slow do not flood the server.
const (
	firstWakeUp   = 200 * time.Millisecond
	longestWakeUp = 10 * time.Second
)

// keepAwake wakes a call that is stuck in such a client, until stop is called.
func (f *File) keepAwake() (stop func()) {
	var stopped atomic.Bool
	var after func(wait time.Duration) *time.Timer
	after = func(wait time.Duration) *time.Timer {
		return time.AfterFunc(wait, func() {
			if !stopped.Load() {
				_, _ = statOnServer(f.Fd()) // The call itself reports any error.
				after(min(2*wait, longestWakeUp))
			}
		})
	}
	first := after(firstWakeUp)
	return func() {
		stopped.Store(true)
		first.Stop()
	}
}
