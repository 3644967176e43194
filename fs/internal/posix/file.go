// Package posix holds what the drivers of mounted file systems share: the facts about each kind,
// and a file that acts on them. It works on raw descriptors, since os.File adds a poller, a
// finalizer and a lock to each.
//
// Errors are bare errnos: the engine adds the call, the file, the rank and the offset.
package posix

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/driver"
)

const (
	// maxVectors is IOV_MAX.
	maxVectors = 1024
	// maxTransfer keeps a request below the 2 GiB that some kernels refuse.
	maxTransfer = 1 << 30
	// maxDirectRead is small because a client pins the whole buffer, and asks the server for
	// all of it, however soon the file ends.
	maxDirectRead = 16 << 20
)

// A File is an open descriptor, and a driver.File. Its zero value is ready for Open.
type File struct {
	fd       atomic.Int32 // -1 once closed, so a late call cannot reach a reused number
	name     string
	readable bool
	writable bool
	stat     Stat
	mount    *Mount
	traits   driver.Traits

	direct    atomic.Bool // the page cache is bypassed because it is not coherent
	switching sync.Mutex
	uncached  uncachedReader

	ownerKept atomic.Bool // see keepLockOwner

	dirty    atomic.Bool // changed through this handle since the last flush began
	surplus  atomic.Bool // blocks may be reserved past the end
	flushing sync.Mutex
	// lost is the first failed flush. The kernel reports it once, but the bytes stay lost.
	lost error
}

// A Handle is a File's calls on one buffer or range at a time.
type Handle interface {
	driver.File
	driver.Locker
}

// Handle returns the file as a driver should hand it out. It has no vectored calls where each
// buffer would be a request of its own, or where they would pass by a wrapper of libc.
func (f *File) Handle() Handle {
	if f.writable && f.writesThrough() {
		return &keepingFile{Handle: f, file: f}
	}
	if f.mount.coherence >= stalePages || wrapped() && !vectorsWrapped() {
		return struct{ Handle }{f}
	}
	return f
}

// Fd is the descriptor, or -1 once closed.
func (f *File) Fd() int { return int(f.fd.Load()) }

// Stat describes the file as it was when opened.
func (f *File) Stat() Stat { return f.stat }

// Mount is the file's file system.
func (f *File) Mount() *Mount { return f.mount }

// Traits describes the file.
func (f *File) Traits() driver.Traits { return f.traits }

// Describe lets a driver that has just opened the file add what it knows.
func (f *File) Describe() *driver.Traits { return &f.traits }

// ReadAt makes one read.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	// The kernel refuses a range that passes the last offset, though the file just ends.
	p = p[:min(int64(len(p)), maxTransfer, math.MaxInt64-max(offset, 0))]
	if f.direct.Load() {
		p = p[:min(len(p), maxDirectRead)]
	}
	read := func() (int, error) {
		fd, err := f.readingFd()
		if err != nil {
			return 0, err
		}
		return sysPread(fd, p, offset)
	}
	n, err := f.transfer(read)
	if n == 0 && err == nil && f.writesThrough() {
		n, err = f.readPastStaleEnd(offset, read)
	}
	return endOfFile(n, err)
}

// WriteAt makes one write.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	p = p[:min(len(p), maxTransfer)]
	defer f.changed()
	return f.transfer(func() (int, error) { return sysPwrite(f.Fd(), p, offset) })
}

// ReadvAt makes one vectored read.
func (f *File) ReadvAt(buffers [][]byte, offset int64) (int, error) {
	if buffers = oneRequest(buffers); len(buffers) == 0 {
		return 0, nil
	}
	return endOfFile(f.transfer(func() (int, error) { return sysPreadv(f.Fd(), buffers, offset) }))
}

// WritevAt makes one vectored write.
func (f *File) WritevAt(buffers [][]byte, offset int64) (int, error) {
	if buffers = oneRequest(buffers); len(buffers) == 0 {
		return 0, nil
	}
	defer f.changed()
	return f.transfer(func() (int, error) { return sysPwritev(f.Fd(), buffers, offset) })
}

func (f *File) transfer(call func() (int, error)) (int, error) {
	if f.mount.losesWakeUps {
		defer f.keepAwake()()
	}
	direct := f.direct.Load()
	n, err := retry(call)
	if direct && errors.Is(err, unix.EINVAL) {
		return f.throughCache(call)
	}
	return n, err
}

func (f *File) changed() {
	if f.writable && !f.dirty.Load() {
		f.dirty.Store(true)
	}
}

// oneRequest keeps the buffers that one call can take, starting with one that is not empty.
func oneRequest(buffers [][]byte) [][]byte {
	for len(buffers) > 0 && len(buffers[0]) == 0 {
		buffers = buffers[1:]
	}
	return buffers[:min(len(buffers), maxVectors)]
}

func endOfFile(n int, err error) (int, error) {
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

// Truncate sets the size.
func (f *File) Truncate(size int64) error {
	defer f.changed()
	return Retry(func() error { return sysFtruncate(f.Fd(), size) })
}

// Allocate reserves the first size bytes, by writing zeros where the file system has no call for it.
func (f *File) Allocate(size int64) error {
	if size == 0 {
		return nil
	}
	defer f.changed()
	if f.mount.losesWakeUps {
		defer f.keepAwake()()
	}
	if f.mount.fileSystem != &intercepted {
		if err := Retry(func() error { return allocate(f.Fd(), size) }); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return Fill(f, size)
}

// Sync flushes what the handle wrote, and refreshes it. Once it has failed to flush, it and Close
// go on failing. On a local disk it always flushes, since writes may have gone through a mapping.
func (f *File) Sync() error {
	always := f.writable && !f.traits.Remote || f.mount.flushRefreshes
	return cmp.Or(f.flush(always), f.refresh())
}

func (f *File) flush(evenIfClean bool) error {
	f.flushing.Lock()
	defer f.flushing.Unlock()
	// A device such as /dev/null has nothing to flush and refuses to try. So does a file system
	// that is never written.
	if (f.dirty.Swap(false) || evenIfClean) && f.stat.kind != unix.S_IFCHR {
		if err := Retry(func() error { return sysFlush(f.Fd()) }); f.writable || !errors.Is(err, unix.EINVAL) {
			f.lost = cmp.Or(f.lost, err)
		}
	}
	return f.lost
}

// Close releases the descriptor and its locks. Off local disks it flushes first, since the close of
// many a client neither sends the data nor tells when that fails.
func (f *File) Close() error {
	if f.Fd() < 0 {
		return fs.ErrClosed
	}
	if !f.traits.Remote {
		f.dirty.Store(false)
	}
	lost := f.flush(false)
	if f.surplus.Swap(false) {
		f.trim()
	}
	fd := int(f.fd.Swap(-1))
	if fd < 0 {
		return fs.ErrClosed
	}
	f.uncached.close()
	return cmp.Or(lost, sysClose(fd))
}

// Retry repeats a system call that a signal interrupted.
func Retry(call func() error) error {
	for {
		if err := call(); err == nil || !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// retry is Retry for a call with a result, which is zero on failure.
func retry[T int | int64](call func() (T, error)) (T, error) {
	for {
		n, err := call()
		if err == nil {
			return n, nil
		}
		if !errors.Is(err, unix.EINTR) {
			return 0, err
		}
	}
}
