package posix

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/diag"
)

// Lock takes a range lock that belongs to this descriptor, and refreshes the handle. It polls,
// because the kernel's waiting call cannot be cancelled. It tries once even if ctx has ended.
func (f *File) Lock(ctx context.Context, offset, length int64, exclusive bool) error {
	if err := f.keepLockOwner(ctx); err != nil {
		return err
	}
	if err := f.lock(ctx, offset, f.clip(offset, length), exclusive); err != nil {
		return err
	}
	if err := f.refresh(); err != nil {
		return errors.Join(err, f.Unlock(offset, length))
	}
	return nil
}

// ownerBytes is how many of the highest offsets are left to keepLockOwner.
const ownerBytes = 1 << 40

func (m *Mount) reusesLockOwners() bool {
	return m.driver == "nfs" && strings.HasPrefix(m.Option("vers"), "4")
}

// keepLockOwner locks, until Close, a byte that no file reaches. After a handle's last unlock, Linux's
// NFS v4 client frees its lock owner in the background, and before 6.12 gives the next one the same
// name. The server's late clean-up then drops the new owner's lock, and tells nobody.
func (f *File) keepLockOwner(ctx context.Context) error {
	if f.ownerKept.Load() || !f.mount.reusesLockOwners() {
		return nil
	}
	// A handle that cannot read gets only exclusive locks, so each takes a byte of its own.
	err := f.lock(ctx, math.MaxInt64-1-rand.Int64N(ownerBytes), 1, !f.readable)
	f.ownerKept.Store(err == nil)
	return err
}

func (f *File) lock(ctx context.Context, offset, length int64, exclusive bool) error {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: offset, Len: length}
	if exclusive {
		lock.Type = unix.F_WRLCK
	}
	err := f.setLock(lock)
	if errors.Is(err, unix.EAGAIN) {
		err = f.awaitLock(ctx, lock)
	}
	return err
}

// awaitLock names the holder once the wait has lasted the stall time.
func (f *File) awaitLock(ctx context.Context, lock unix.Flock_t) error {
	stallTime, _ := backend.StallTime() // A bad setting has failed the communicator.
	start := time.Now()
	return Poll(ctx, func() error {
		if stallTime > 0 && time.Since(start) >= stallTime {
			diag.Warn("a file lock is stalled", slog.String("file", f.name), slog.Int64("offset", lock.Start),
				slog.Int64("length", lock.Len), slog.Duration("waited", stallTime), slog.String("holder", f.holder(lock)))
			stallTime = 0
		}
		return f.setLock(lock)
	})
}

// Unlock releases a range.
func (f *File) Unlock(offset, length int64) error {
	return f.setLock(unix.Flock_t{Type: unix.F_UNLCK, Start: offset, Len: f.clip(offset, length)})
}

// clip returns how much of a range can be locked.
func (f *File) clip(offset, length int64) int64 {
	end := int64(math.MaxInt64)
	if f.mount.reusesLockOwners() && offset < end-ownerBytes {
		end -= ownerBytes
	}
	return min(length, end-max(offset, 0))
}

func (f *File) setLock(lock unix.Flock_t) error {
	if lock.Len == 0 {
		return nil // to the kernel, zero means the rest of the file
	}
	err := Retry(func() error { return setLock(f.Fd(), &lock) })
	if errors.Is(err, unix.EACCES) { // POSIX's other word for a conflict, which SMB uses
		return unix.EAGAIN
	}
	return err
}

// Poll repeats a call while it fails with EAGAIN and ctx lasts.
func Poll(ctx context.Context, try func() error) error {
	for backoff := (await.Backoff{Yields: 16, Longest: 10 * time.Millisecond}); ; backoff.Pause() {
		if err := try(); !errors.Is(err, unix.EAGAIN) {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}
