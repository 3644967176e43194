// Package fbtl moves one rank's bytes between memory and a file: directly, sieved through a
// buffer, or through a mapping.
//
// It is a layer of the engine. Its entry points take internal types, so programs reach it
// only through package mpiio, and its names are no part of the stable API.
package fbtl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/diag"
)

// Staging buffers stay in the processor's cache over a page cache, and amortise the latency elsewhere.
const (
	cachedBuffer = 256 << 10
	remoteBuffer = 4 << 20
)

// Config is what a File is made of.
type Config struct {
	// Handle is the open file. If it is nil, Open is called when the file is first needed.
	Handle driver.File
	Open   func() (driver.File, error)
	// Name and Rank go into the warning about a call that has not returned after StallTime.
	Name      string
	Rank      int
	StallTime time.Duration
	Costs     access.Costs
	// Sole says that the file has no other handle, so that nobody needs to be locked out.
	Sole     bool
	Counters *access.Counters
}

// A File is one rank's way to a file's bytes. It is safe for concurrent use.
type File struct {
	config  Config
	handle  atomic.Pointer[handle]
	opening sync.Mutex
	tuning  atomic.Pointer[tuning]
	// locking is held with a range lock, since a driver's locks do not exclude their own handle.
	locking sync.Mutex
	// mapping is the last one that was used, while nobody is using it.
	mapping atomic.Pointer[mapping]
	// wroteMapped says that the file's time of modification may lag.
	wroteMapped atomic.Bool
	// held is the least size that the file has had since the open, if it can be mapped. It only guides the plan.
	held atomic.Int64
	// settled is a size that no writer is still extending the file to.
	settled atomic.Int64
	// lastRead is where the last small read ended, and lastEnd where the file did when one last asked.
	lastRead, lastEnd atomic.Int64
}

// A handle is an open file with its optional capabilities, each nil if it is missing.
type handle struct {
	driver.File
	vectored driver.Vectored
	reserver driver.Reserver
	locker   driver.Locker
	mapper   driver.Mapper
}

type tuning struct{ read, write access.Sieving }

// New returns a File that rewrites no holes.
func New(config Config) *File {
	f := &File{config: config}
	if config.Handle != nil {
		f.adopt(config.Handle)
	}
	f.Tune(access.Sieving{}, access.Sieving{Choice: access.Disable})
	return f
}

func (f *File) adopt(file driver.File) *handle {
	h := &handle{File: file}
	h.vectored, _ = file.(driver.Vectored)
	h.reserver, _ = file.(driver.Reserver)
	if file.Traits().Locking != driver.NoLocks {
		h.locker, _ = file.(driver.Locker)
	}
	h.mapper, _ = file.(driver.Mapper)
	if f.config.Costs.Mappable {
		size, _ := file.Size()
		f.held.Store(size)
	}
	f.handle.Store(h)
	return h
}

// Summary describes n bytes, from done bytes into a transfer.
func (f *File) Summary(t *access.Transfer, done, n int64) access.Summary {
	s := t.Summary(done, n)
	s.Fresh = t.Write && s.Hi > f.held.Load()
	return s
}

// Resized notes that the file has been cut or extended.
func (f *File) Resized(size int64) {
	f.settled.Store(0)
	if size < f.held.Load() {
		f.held.Store(size)
	}
}

func (f *File) opened() (*handle, error) {
	if h := f.handle.Load(); h != nil {
		return h, nil
	}
	f.opening.Lock()
	defer f.opening.Unlock()
	if h := f.handle.Load(); h != nil {
		return h, nil
	}
	defer f.watch("open", 0).stop()
	defer f.config.Counters.OpenCloseTime.AddSince(access.Now())
	file, err := f.config.Open()
	if err != nil {
		return nil, err
	}
	return f.adopt(file), nil
}

// Tune sets how later transfers sieve, and returns that with the sizes filled in. Unless sieved
// writes are disabled, every write takes a lock: all ranks must then choose alike.
func (f *File) Tune(read, write access.Sieving) (access.Sieving, access.Sieving) {
	size := int64(remoteBuffer)
	if f.config.Costs.Cached {
		size = cachedBuffer
	}
	read.Buffer, write.Buffer = cmp.Or(read.Buffer, size), cmp.Or(write.Buffer, size)
	if old := f.tuning.Load(); old == nil || *old != (tuning{read, write}) {
		f.tuning.Store(&tuning{read, write})
	}
	return read, write
}

// Sieving returns what Tune set for one direction.
func (f *File) Sieving(write bool) access.Sieving {
	if write {
		return f.tuning.Load().write
	}
	return f.tuning.Load().read
}

// WritesLock reports whether every write takes a lock, as it must while any may rewrite holes.
func (f *File) WritesLock() bool { return f.Sieving(true).Choice != access.Disable }

// Hold runs body with a range locked, for transfers marked Locked.
func (f *File) Hold(ctx context.Context, lo, hi int64, exclusive bool, body func() error) error {
	h, err := f.opened()
	if err != nil {
		return err
	}
	f.locking.Lock()
	defer f.locking.Unlock()
	switch {
	case f.config.Sole:
		return body()
	case h.locker == nil: // Only a rank that opened late can differ from the others in that.
		return fmt.Errorf("lock: %w: %s", errors.ErrUnsupported, h.Traits().NoLocksReason)
	}
	start := access.Now()
	err = h.locker.Lock(ctx, lo, hi-lo, exclusive)
	f.config.Counters.Waiting.AddSince(start)
	f.config.Counters.Locks.Add(1)
	if err != nil {
		return &access.Failure{Offset: lo, Err: fmt.Errorf("lock: %w", err)}
	}
	err = body()
	if unlocked := h.locker.Unlock(lo, hi-lo); err == nil && unlocked != nil {
		return fmt.Errorf("unlock: %w", unlocked)
	}
	return err
}

// Do makes one call on the driver's file, which it opens if need be.
func (f *File) Do(name string, call func(driver.File) error) error {
	return f.do(name, &f.config.Counters.IOTime, call)
}

func (f *File) do(name string, spent *access.Stopwatch, call func(driver.File) error) error {
	h, err := f.opened()
	if err != nil {
		return err
	}
	defer f.watch(name, 0).stop()
	defer spent.AddSince(access.Now())
	return call(h.File)
}

// Handle returns the driver's file, or nil if this rank has not opened it.
func (f *File) Handle() driver.File {
	if h := f.handle.Load(); h != nil {
		return h.File
	}
	return nil
}

// Size returns the file's size.
func (f *File) Size() (size int64, err error) {
	err = f.Do("size", func(file driver.File) (err error) {
		size, err = file.Size()
		return err
	})
	return size, err
}

// Sync flushes and refreshes the file, if this rank has opened it.
func (f *File) Sync() error {
	h := f.handle.Load()
	if h == nil {
		return nil
	}
	f.touch(h)
	return f.do("sync", &f.config.Counters.SyncTime, driver.File.Sync)
}

// Close releases the file, whatever it returns. No other call may be under way.
func (f *File) Close() error {
	h := f.handle.Load()
	if h == nil {
		return nil
	}
	f.touch(h)
	return cmp.Or(h.unmap(f.mapping.Swap(nil)), f.do("close", &f.config.Counters.OpenCloseTime, driver.File.Close))
}

// A stallTimer warns of a call into a remote file system that does not return.
type stallTimer struct{ timer *time.Timer }

func (f *File) watch(call string, offset int64) stallTimer {
	c := &f.config
	if c.Costs.Cached || c.StallTime == 0 {
		return stallTimer{}
	}
	return stallTimer{time.AfterFunc(c.StallTime, func() {
		diag.Warn("a call is waiting for the file system", slog.String("file", c.Name), slog.Int("rank", c.Rank),
			slog.String("call", call), slog.Int64("offset", offset), slog.Duration("waited", c.StallTime))
	})}
}

func (s stallTimer) stop() {
	if s.timer != nil {
		s.timer.Stop()
	}
}
