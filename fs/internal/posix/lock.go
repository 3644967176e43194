package posix

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	yieldsBeforeSleep = 16
	shortestSleep     = 20 * time.Microsecond
	longestSleep      = 10 * time.Millisecond
)

// Lock takes a range lock that belongs to this descriptor. It polls, because the kernel's
// waiting call cannot be cancelled.
func (f *File) Lock(ctx context.Context, offset, length int64, exclusive bool) error {
	kind := int16(unix.F_RDLCK)
	if exclusive {
		kind = unix.F_WRLCK
	}
	return Poll(ctx, func() error { return f.setLock(kind, offset, length) })
}

// Unlock releases a range.
func (f *File) Unlock(offset, length int64) error { return f.setLock(unix.F_UNLCK, offset, length) }

func (f *File) setLock(kind int16, offset, length int64) error {
	if length = min(length, math.MaxInt64-max(offset, 0)); length == 0 {
		return nil // to the kernel, zero means the rest of the file
	}
	lock := unix.Flock_t{Type: kind, Start: offset, Len: length}
	return Retry(func() error { return setLock(f.Fd(), &lock) })
}

// Poll repeats a call while it fails with EAGAIN and ctx lasts: at first after yielding,
// then after ever longer sleeps.
func Poll(ctx context.Context, try func() error) error {
	sleep := shortestSleep
	for attempt := 0; ; attempt++ {
		if err := try(); err == nil || !errors.Is(err, unix.EAGAIN) {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if attempt < yieldsBeforeSleep {
			runtime.Gosched()
			yieldProcessor()
			continue
		}
		time.Sleep(sleep/2 + rand.N(sleep/2)) // jitter keeps the waiters out of step
		sleep = min(2*sleep, longestSleep)
	}
}
