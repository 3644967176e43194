package fbtl

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
)

// Taking and dropping a lock costs more than a small write. So a rank that writes again and
// again leases a shared lock on the bytes ahead. A lease stops only sieving and atomic
// access, and it ends by itself, so nobody waits on what its holder does next.
const (
	writesBeforeLease = 4
	leaseBytes        = 4 << 20
	leaseTime         = 5 * time.Millisecond
	// sievePatience is how long a sieving writer waits before it writes piece by piece.
	sievePatience = 4 * leaseTime
)

var errContended = errors.New("other writers keep the range")

// locks keeps the one range lock that a handle may hold.
type locks struct {
	locker   driver.Locker
	counters *access.Counters
	// everyWriter says that plain writes must lock too, because somebody may sieve.
	everyWriter bool
	// mayShare is false for a handle that cannot read, since shared locks need that.
	mayShare bool

	// turn is held from taking a range to finish. Driver locks do not exclude their own handle.
	turn           sync.Mutex
	offset, length int64 // the range held, if length > 0
	leased         bool
	plainWrites    int
	expiry         *time.Timer
	late           error // from ending a lease
}

func (l *locks) init(handle driver.File, traits *driver.Traits, counters *access.Counters) {
	l.locker, _ = handle.(driver.Locker)
	l.counters = counters
	l.everyWriter = traits.Locking == driver.CheapLocks
	l.mayShare = traits.Readable
}

// share shuts sieving writers out of a range until finish.
func (l *locks) share(ctx context.Context, offset, length int64) error {
	l.turn.Lock()
	if l.leased && offset >= l.offset && offset+length <= l.offset+l.length {
		return nil
	}
	l.plainWrites++
	lease := l.mayShare && l.plainWrites > writesBeforeLease && length < leaseBytes
	if lease {
		length = min(leaseBytes, math.MaxInt64-offset)
	}
	if err := l.take(ctx, offset, length, !l.mayShare); err != nil {
		return err
	}
	if l.leased = lease; lease && l.expiry == nil {
		l.expiry = time.AfterFunc(leaseTime, l.expire)
	}
	return nil
}

// excludeBriefly shuts all other writers out of a range until finish, or returns errContended.
func (l *locks) excludeBriefly(ctx context.Context, offset, length int64) error {
	l.turn.Lock()
	l.plainWrites = 0
	patient, cancel := context.WithTimeoutCause(ctx, sievePatience, errContended)
	defer cancel()
	err := l.take(patient, offset, length, true)
	switch {
	case err == nil:
		return nil
	case errors.Is(context.Cause(patient), errContended) &&
		(errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errContended)):
		return errContended
	}
	return &access.Failure{Offset: offset, Err: err}
}

// take swaps any lease for a new lock. The caller holds turn, and loses it on an error.
func (l *locks) take(ctx context.Context, offset, length int64, exclusive bool) error {
	err := l.drop()
	if err == nil {
		start := access.Now()
		err = l.locker.Lock(ctx, offset, length, exclusive)
		l.counters.Waiting.AddSince(start)
		l.counters.Locks.Add(1)
	}
	if err != nil {
		l.turn.Unlock()
		return fmt.Errorf("lock: %w", err)
	}
	l.offset, l.length = offset, length
	return nil
}

// finish ends the access that took a range. A lease outlives it only if all went well.
func (l *locks) finish(outcome *error) {
	defer l.turn.Unlock()
	if l.leased && *outcome == nil {
		return
	}
	if err := l.drop(); err != nil && *outcome == nil {
		*outcome = err
	}
}

func (l *locks) drop() error {
	if l.length == 0 {
		return nil
	}
	offset, length := l.offset, l.length
	l.length, l.leased = 0, false
	if err := l.locker.Unlock(offset, length); err != nil {
		return fmt.Errorf("unlock: %w", err)
	}
	return nil
}

func (l *locks) expire() {
	l.turn.Lock()
	defer l.turn.Unlock()
	l.expiry = nil
	l.late = errors.Join(l.late, l.drop())
}

// Settle drops any lease, and returns the errors that no call has reported.
func (f *File) Settle() error {
	l := &f.locks
	l.turn.Lock()
	defer l.turn.Unlock()
	if l.expiry != nil {
		l.expiry.Stop()
	}
	err := errors.Join(l.late, l.drop())
	l.expiry, l.late, l.plainWrites = nil, nil, 0
	return err
}

// Hold runs body with the range locked, for transfers marked Locked. The driver must have locks.
func (f *File) Hold(ctx context.Context, lo, hi int64, write bool, body func() error) (err error) {
	f.locks.turn.Lock()
	if err := f.locks.take(ctx, lo, hi-lo, write); err != nil {
		return &access.Failure{Offset: lo, Err: err}
	}
	defer f.locks.finish(&err)
	return body()
}
