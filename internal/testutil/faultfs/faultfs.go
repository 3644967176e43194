// Package faultfs wraps a driver so that a test can watch, delay, shorten or fail its calls.
package faultfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/gompio/gompio/fs/driver"
)

// ErrShort, returned for a read or a write, makes it move half of its bytes (at least one)
// and report no error. Other calls ignore it.
var ErrShort = errors.New("faultfs: short transfer")

// An Op is a call that is about to be made.
type Op struct {
	// Kind is open, read, write, size, truncate, allocate, sync, close, lock, unlock,
	// remove, rename, mkdir, readdir, rmdir or syncdir.
	Kind string
	// Name is the file's name; for rename, the old one.
	Name string
	// Offset and Length are the call's range. Truncate and allocate give their size as Length.
	Offset, Length int64
}

// Wrap returns a driver that asks inject before each call, from the caller's goroutine. An
// error fails the call without making it, except that close and unlock still release.
// Its files are Lockers and Vectored if those of d are.
func Wrap(d driver.Driver, inject func(op Op) error) driver.Driver {
	return &faulty{Driver: d, inject: inject}
}

type injector func(Op) error

// ask is for the calls that cannot be short.
func (inject injector) ask(op Op) error {
	if err := inject(op); !errors.Is(err, ErrShort) {
		return err
	}
	return nil
}

type faulty struct {
	driver.Driver
	inject injector
}

func (d *faulty) Open(name string, options driver.OpenOptions) (driver.File, error) {
	if err := d.inject.ask(Op{Kind: "open", Name: name}); err != nil {
		return nil, err
	}
	inner, err := d.Driver.Open(name, options)
	if err != nil {
		return nil, err
	}
	f := &file{File: inner, name: name, inject: d.inject}
	innerLocker, locks := inner.(driver.Locker)
	innerVectored, vectors := inner.(driver.Vectored)
	switch {
	case locks && vectors:
		return struct {
			driver.File
			driver.Locker
			driver.Vectored
		}{f, locker{f, innerLocker}, vectored{f, innerVectored}}, nil
	case locks:
		return locker{f, innerLocker}, nil
	case vectors:
		return vectored{f, innerVectored}, nil
	}
	return f, nil
}

func (d *faulty) Remove(name string) error {
	if err := d.inject.ask(Op{Kind: "remove", Name: name}); err != nil {
		return err
	}
	return d.Driver.Remove(name)
}

func (d *faulty) Rename(oldName, newName string) error {
	if err := d.inject.ask(Op{Kind: "rename", Name: oldName}); err != nil {
		return err
	}
	return d.Driver.Rename(oldName, newName)
}

// onDirectories asks, and then makes a call if the wrapped driver has directories.
func (d *faulty) onDirectories(kind, name string, call func(driver.Directories, string) error) error {
	directories, ok := d.Driver.(driver.Directories)
	if !ok {
		return errors.ErrUnsupported
	}
	if err := d.inject.ask(Op{Kind: kind, Name: name}); err != nil {
		return err
	}
	return call(directories, name)
}

func (d *faulty) Mkdir(name string) error {
	return d.onDirectories("mkdir", name, driver.Directories.Mkdir)
}

func (d *faulty) RemoveDir(name string) error {
	return d.onDirectories("rmdir", name, driver.Directories.RemoveDir)
}

func (d *faulty) SyncDir(name string) error {
	return d.onDirectories("syncdir", name, driver.Directories.SyncDir)
}

func (d *faulty) ReadDir(name string) (entries []fs.DirEntry, err error) {
	err = d.onDirectories("readdir", name, func(inner driver.Directories, name string) error {
		entries, err = inner.ReadDir(name)
		return err
	})
	return entries, err
}

type file struct {
	driver.File
	name   string
	inject injector
}

func (f *file) ask(kind string, offset, length int64) error {
	return f.inject.ask(Op{Kind: kind, Name: f.name, Offset: offset, Length: length})
}

// Traits hides mappings, whose reads and writes could not be watched.
func (f *file) Traits() driver.Traits {
	traits := f.File.Traits()
	traits.Mappable = false
	return traits
}

// allow returns how many bytes of a transfer may go ahead.
func (f *file) allow(kind string, offset int64, length int) (int, error) {
	err := f.inject(Op{Kind: kind, Name: f.name, Offset: offset, Length: int64(length)})
	if errors.Is(err, ErrShort) {
		return max(length/2, min(length, 1)), nil
	}
	return length, err
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.allow("read", offset, len(p))
	if err != nil {
		return 0, err
	}
	return f.File.ReadAt(p[:n], offset)
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.allow("write", offset, len(p))
	if err != nil {
		return 0, err
	}
	return f.File.WriteAt(p[:n], offset)
}

func (f *file) Size() (int64, error) {
	if err := f.ask("size", 0, 0); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *file) Truncate(size int64) error {
	if err := f.ask("truncate", 0, size); err != nil {
		return err
	}
	return f.File.Truncate(size)
}

func (f *file) Allocate(size int64) error {
	if err := f.ask("allocate", 0, size); err != nil {
		return err
	}
	return f.File.Allocate(size)
}

func (f *file) Sync() error {
	if err := f.ask("sync", 0, 0); err != nil {
		return err
	}
	return f.File.Sync()
}

func (f *file) Close() error { return cmp.Or(f.ask("close", 0, 0), f.File.Close()) }

type locker struct {
	*file
	inner driver.Locker
}

func (l locker) Lock(ctx context.Context, offset, length int64, exclusive bool) error {
	if err := l.ask("lock", offset, length); err != nil {
		return err
	}
	return l.inner.Lock(ctx, offset, length, exclusive)
}

func (l locker) Unlock(offset, length int64) error {
	return cmp.Or(l.ask("unlock", offset, length), l.inner.Unlock(offset, length))
}

type vectored struct {
	*file
	inner driver.Vectored
}

func (v vectored) ReadvAt(buffers [][]byte, offset int64) (int, error) {
	return v.transfer("read", v.inner.ReadvAt, buffers, offset)
}

func (v vectored) WritevAt(buffers [][]byte, offset int64) (int, error) {
	return v.transfer("write", v.inner.WritevAt, buffers, offset)
}

func (v vectored) transfer(kind string, call func([][]byte, int64) (int, error), buffers [][]byte, offset int64) (int, error) {
	total := 0
	for _, buffer := range buffers {
		total += len(buffer)
	}
	left, err := v.allow(kind, offset, total)
	if err != nil {
		return 0, err
	}
	allowed := make([][]byte, len(buffers))
	for i, buffer := range buffers {
		allowed[i] = buffer[:min(left, len(buffer))]
		left -= len(allowed[i])
	}
	return call(allowed, offset)
}
