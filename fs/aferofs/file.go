package aferofs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"reflect"
	"sync"
	"syscall"

	"github.com/spf13/afero"
	"github.com/spf13/afero/mem"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/byterange"
	"github.com/gompio/gompio/fs/internal/posix"
)

// maxGap bounds the zeros that one call may add to a file in memory.
const maxGap = 1 << 30

type file struct {
	// mutex orders calls, because afero's ReadAt and WriteAt move the handle's own offset.
	mutex    sync.Mutex
	inner    afero.File
	closed   bool
	writable bool
	traits   driver.Traits
	shared   *sharedFile // nil unless the file is in memory
}

// A sharedFile is what the handles of one file in memory have in common.
type sharedFile struct {
	data    *mem.FileData
	handles int
	locks   byterange.Table[*file]
}

var openFiles = struct {
	sync.Mutex
	byData map[*mem.FileData]*sharedFile
}{byData: map[*mem.FileData]*sharedFile{}}

func newFile(inner afero.File, info fs.FileInfo, readable, writable bool) *file {
	f := &file{inner: endAsEOF{inner}, writable: writable, traits: driver.Traits{
		Readable: readable, NoLocksReason: "afero has no locks that hold between processes",
	}}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		f.traits.ID = stat.Ino
	}
	memory, inMemory := info.(*mem.FileInfo)
	if !inMemory {
		return f
	}
	f.shared = share(memory.FileData)
	// A union keeps a copy in memory of a file that is somewhere else.
	if _, union := inner.(*afero.UnionFile); !union {
		f.traits.ID = uint64(reflect.ValueOf(memory.FileData).Pointer())
		f.traits.Locking, f.traits.NoLocksReason = driver.CheapLocks, ""
		f.traits.Coherent = true
	}
	return f
}

func share(data *mem.FileData) *sharedFile {
	openFiles.Lock()
	defer openFiles.Unlock()
	shared := openFiles.byData[data]
	if shared == nil {
		shared = &sharedFile{data: data}
		openFiles.byData[data] = shared
	}
	shared.handles++
	return shared
}

func (s *sharedFile) release(handle *file) {
	s.locks.UnlockAll(handle)
	openFiles.Lock()
	defer openFiles.Unlock()
	if s.handles--; s.handles == 0 {
		delete(openFiles.byData, s.data)
	}
}

func (f *file) Traits() driver.Traits { return f.traits }

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err := f.check(offset); err != nil || len(p) == 0 {
		return 0, err
	}
	if int64(len(p)) > math.MaxInt64-offset {
		return 0, io.EOF
	}
	return f.inner.ReadAt(p, offset)
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil // afero would extend the file to the offset
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err := f.checkGrowth(offset); err != nil {
		return 0, err
	}
	return f.inner.WriteAt(p, offset)
}

func (f *file) Size() (int64, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.closed {
		return 0, fs.ErrClosed
	}
	info, err := f.inner.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f *file) Truncate(size int64) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err := f.checkGrowth(size); err != nil {
		return err
	}
	return f.inner.Truncate(size)
}

func (f *file) Allocate(size int64) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err := f.checkGrowth(size); err != nil {
		return err
	}
	return posix.Fill(f.inner, size)
}

// endAsEOF gives the usual error for a read that starts past the end.
type endAsEOF struct{ afero.File }

func (f endAsEOF) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, afero.ErrOutOfRange) {
		if err = io.EOF; n == len(p) {
			err = nil
		}
	}
	return n, err
}

func (f *file) Sync() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err := f.check(0); err != nil || !f.writable {
		return err // afero's read-only file systems refuse Sync
	}
	return f.inner.Sync()
}

func (f *file) Close() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	f.closed = true
	if f.shared != nil {
		f.shared.release(f)
	}
	if f.writable && !f.traits.Coherent {
		return cmp.Or(f.inner.Sync(), f.inner.Close())
	}
	return f.inner.Close()
}

func (f *file) Lock(ctx context.Context, offset, length int64, exclusive bool) error {
	if f.shared == nil {
		return syscall.ENOLCK
	}
	return f.shared.locks.Lock(ctx, f, offset, length, exclusive)
}

func (f *file) Unlock(offset, length int64) error {
	if f.shared == nil {
		return syscall.ENOLCK
	}
	f.shared.locks.Unlock(f, offset, length)
	return nil
}

// check refuses what would make afero panic.
func (f *file) check(offset int64) error {
	switch {
	case f.closed:
		return fs.ErrClosed
	case offset < 0:
		return syscall.EINVAL
	}
	return nil
}

// checkGrowth says whether the file may be filled with zeros up to an offset.
func (f *file) checkGrowth(offset int64) error {
	if err := f.check(offset); err != nil {
		return err
	}
	if !f.writable {
		return syscall.EBADF
	}
	if f.shared != nil {
		if gap := offset - mem.GetFileInfo(f.shared.data).Size(); gap > maxGap {
			return fmt.Errorf("a file in memory would have to store a gap of %d bytes, and the limit is %d: %w", gap, maxGap, syscall.EFBIG)
		}
	}
	return nil
}
