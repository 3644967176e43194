// Package fbtl moves one rank's bytes between memory and a file: directly, vectored, or
// sieved through a buffer.
//
// It is a layer of the engine. Its entry points take internal types, so programs reach it
// only through package mpiio, and its names are no part of the stable API.
package fbtl

import (
	"context"
	"sync/atomic"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
)

// Staging buffers stay in the processor's cache over a page cache, and amortise the latency elsewhere.
const (
	cachedBuffer = 256 << 10
	remoteBuffer = 4 << 20
)

// A File is one rank's way to a file's bytes. It is safe for concurrent use.
type File struct {
	handle   driver.File
	vectored driver.Vectored // nil if the driver has none
	reserver driver.Reserver // nil if the driver has none
	counters *access.Counters
	locks    locks
	tuning   atomic.Pointer[tuning]

	cached       bool
	requestBytes int64
	// mayRewrite says that every writer honours locks, so holes may be read and written back.
	mayRewrite bool
}

type tuning struct{ read, write access.Sieving }

// New wraps handle. All ranks of the open must pass the same traits.Locking.
func New(handle driver.File, traits *driver.Traits, counters *access.Counters) *File {
	f := &File{
		handle:       handle,
		counters:     counters,
		cached:       access.Cached(traits),
		requestBytes: access.RequestBytes(traits),
		mayRewrite:   traits.Locking == driver.CheapLocks && traits.Readable,
	}
	f.vectored, _ = handle.(driver.Vectored)
	f.reserver, _ = handle.(driver.Reserver)
	f.locks.init(handle, traits, counters)
	return f
}

// Tune sets the sieving hints for later transfers, and returns them as they take effect.
func (f *File) Tune(read, write access.Sieving) (access.Sieving, access.Sieving) {
	size := int64(remoteBuffer)
	if f.cached {
		size = cachedBuffer
	}
	if read.Buffer == 0 {
		read.Buffer = size
	}
	if write.Buffer == 0 {
		write.Buffer = size
	}
	if !f.mayRewrite {
		write.Choice = access.Disable
	}
	f.tuning.Store(&tuning{read, write})
	return read, write
}

func (f *File) sieving(write bool) access.Sieving {
	if write {
		return f.tuning.Load().write
	}
	return f.tuning.Load().read
}

// sievePays weighs one request for a whole span against one for each piece in it.
// A sieved write moves the span twice.
func (f *File) sievePays(write bool, pieces, span int64) bool {
	if choice := f.sieving(write).Choice; choice != access.Automatic {
		return choice == access.Enable
	}
	if write {
		return pieces > 2 && 2*span/(pieces-2) < f.requestBytes
	}
	return span/(pieces-1) < f.requestBytes
}

// Move carries out a transfer, and returns how many of its first bytes were moved.
// A read stops at the end of the file, with no error.
func (f *File) Move(ctx context.Context, t *access.Transfer) (int64, error) {
	if t.Length == 0 {
		return 0, nil
	}
	if t.File.Contiguous(t.FilePos, t.Length) {
		return f.moveRun(ctx, t, 0, t.File.Offset(t.FilePos), t.Length)
	}
	var done int64
	for done < t.Length {
		if err := ctx.Err(); err != nil {
			return done, &access.Failure{Offset: t.File.Offset(t.FilePos + done), Err: err}
		}
		wanted, moved, err := f.moveStretch(ctx, t, done)
		done += moved
		if err != nil || moved < wanted {
			return done, err
		}
	}
	return done, nil
}

// moveStretch moves the pieces that start in the next buffer-sized stretch of the file.
func (f *File) moveStretch(ctx context.Context, t *access.Transfer, done int64) (wanted, moved int64, err error) {
	pos, size := t.FilePos+done, f.sieving(t.Write).Buffer
	start := t.File.Offset(pos)
	limit := nextMultiple(start, size)
	n := t.File.FirstBeyond(limit, pos, t.Length-done)
	lo, hi, _ := t.File.Span(pos, n)
	if pieces := t.File.Pieces(pos, n); pieces > 1 && hi-lo <= size && f.sievePays(t.Write, pieces, hi-lo) {
		moved, err = f.sieve(ctx, t, done, n, lo, hi)
		if err != errContended { //nolint:errorlint // it is never wrapped
			return n, moved, err
		}
	}
	t.File.EachRun(pos, t.Length-done, func(offset, length int64) bool {
		wanted += length
		length, err = f.moveRun(ctx, t, done+moved, offset, length)
		moved += length
		return err == nil && moved == wanted && moved < n
	})
	return wanted, moved, err
}

// nextMultiple returns the first multiple of size past offset, or the greatest offset.
func nextMultiple(offset, size int64) int64 {
	const greatest = 1<<63 - 1
	return offset + min(size-offset%size, greatest-offset)
}

// StagingSize returns how much data is best prepared for one transfer.
func (f *File) StagingSize(write bool) int64 { return f.sieving(write).Buffer }
