// Package posix holds the system calls that the ufs, nfs and lustre drivers share. It works
// on raw descriptors, since os.File adds a poller, a finalizer and a lock to each.
//
// Errors are bare errnos: the engine adds the call, the file, the rank and the offset.
package posix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// maxVectors is IOV_MAX.
	maxVectors = 1024
	// maxTransfer keeps a request below the 2 GiB that some kernels refuse.
	maxTransfer = 1 << 30
)

// A File is an open descriptor. Its zero value is ready for Open.
type File struct {
	fd atomic.Int32 // -1 once closed, so a late call cannot reach a reused number
	// lost is the first failed flush. The kernel reports it once, but the bytes stay lost.
	lost     atomic.Pointer[error]
	readable bool
	writable bool
	stat     Stat
}

// Handle is a File's calls on one buffer or range at a time.
type Handle interface {
	Storage
	Size() (int64, error)
	Truncate(size int64) error
	Allocate(size int64) error
	Sync() error
	Close() error
	Lock(ctx context.Context, offset, length int64, exclusive bool) error
	Unlock(offset, length int64) error
}

// Access is driver.OpenOptions, which converts to it. That package imports this one.
type Access struct {
	Read, Write       bool
	Create, Exclusive bool
	Perm              fs.FileMode
	Hints             map[string]string
	Token             uint64
}

// Stat is what Open learns of a file.
type Stat struct {
	Inode        uint64
	Major, Minor uint32 // of the file system's device
	Birth        int64  // in nanoseconds; zero if unknown
	mode         uint32
}

// Regular reports whether the file is no device.
func (s Stat) Regular() bool { return s.mode&unix.S_IFMT == unix.S_IFREG }

// Open opens a file or a device, with flags added to those that access implies. A write-only
// file is opened for reading too, if allowed.
func (f *File) Open(name string, access Access, flags int) error {
	flags |= unix.O_CLOEXEC | unix.O_NOCTTY
	if access.Create {
		flags |= unix.O_CREAT
		if access.Exclusive {
			flags |= unix.O_EXCL
		}
	}
	mode := unix.O_RDONLY
	if access.Write {
		mode = unix.O_RDWR
	}
	fd, err := open(name, flags|mode, access.Perm)
	f.readable, f.writable = err == nil, access.Write
	if access.Write && !access.Read && errors.Is(err, unix.EACCES) {
		fd, err = open(name, flags|unix.O_WRONLY, access.Perm)
	}
	if err != nil {
		return err
	}
	if f.stat, err = stat(fd); err == nil {
		err = checkKind(f.stat.mode)
	}
	if err != nil {
		_ = unix.Close(fd) // nothing was written
		return err
	}
	f.fd.Store(int32(fd))
	return nil
}

func open(name string, flags int, perm fs.FileMode) (int, error) {
	// Without O_NONBLOCK a named pipe would hang the call. With it, a lease fails the call.
	fd, err := retry(func() (int, error) { return unix.Open(name, flags|unix.O_NONBLOCK, uint32(perm.Perm())) })
	if errors.Is(err, unix.EWOULDBLOCK) {
		return retry(func() (int, error) { return unix.Open(name, flags, uint32(perm.Perm())) })
	}
	return fd, err
}

func checkKind(mode uint32) error {
	switch mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return unix.EISDIR
	case unix.S_IFIFO:
		return fmt.Errorf("a pipe has no offsets: %w", unix.ESPIPE)
	}
	return nil
}

func fstat(fd int) (Stat, error) {
	var s unix.Stat_t
	err := Retry(func() error { return unix.Fstat(fd, &s) })
	device := uint64(s.Dev)                                                                                    //nolint:unconvert // its type depends on the platform
	return Stat{Inode: s.Ino, Major: unix.Major(device), Minor: unix.Minor(device), mode: uint32(s.Mode)}, err //nolint:unconvert // likewise
}

// Fd is the descriptor, or -1 once closed.
func (f *File) Fd() int { return int(f.fd.Load()) }

// Stat describes the file as it was when opened.
func (f *File) Stat() Stat { return f.stat }

// Readable reports whether the descriptor is open for reading.
func (f *File) Readable() bool { return f.readable }

// ReadAt makes one read.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	// The kernel refuses a range that passes the last offset, though the file just ends.
	p = p[:min(int64(len(p)), maxTransfer, math.MaxInt64-max(offset, 0))]
	return endOfFile(retry(func() (int, error) { return unix.Pread(f.Fd(), p, offset) }))
}

// WriteAt makes one write.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	p = p[:min(len(p), maxTransfer)]
	return retry(func() (int, error) { return unix.Pwrite(f.Fd(), p, offset) })
}

// ReadvAt makes one vectored read.
func (f *File) ReadvAt(buffers [][]byte, offset int64) (int, error) {
	if buffers = oneRequest(buffers); len(buffers) == 0 {
		return 0, nil
	}
	return endOfFile(retry(func() (int, error) { return unix.Preadv(f.Fd(), buffers, offset) }))
}

// WritevAt makes one vectored write.
func (f *File) WritevAt(buffers [][]byte, offset int64) (int, error) {
	if buffers = oneRequest(buffers); len(buffers) == 0 {
		return 0, nil
	}
	return retry(func() (int, error) { return unix.Pwritev(f.Fd(), buffers, offset) })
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

// Size seeks to the end, which is cheaper than stat and right for block devices too.
func (f *File) Size() (int64, error) {
	return retry(func() (int64, error) { return unix.Seek(f.Fd(), 0, io.SeekEnd) })
}

// Truncate sets the size.
func (f *File) Truncate(size int64) error {
	return Retry(func() error { return unix.Ftruncate(f.Fd(), size) })
}

// Allocate reserves the first size bytes, by writing zeros where the file system has no call for it.
func (f *File) Allocate(size int64) error {
	if size == 0 {
		return nil
	}
	err := Retry(func() error { return allocate(f.Fd(), size) })
	if errors.Is(err, errors.ErrUnsupported) {
		return Fill(f, size)
	}
	return err
}

// Sync flushes the file. Once it has failed, it and Close go on failing.
func (f *File) Sync() error {
	if f.stat.mode&unix.S_IFMT == unix.S_IFCHR {
		return nil // such as /dev/null, which has nothing to flush and refuses to try
	}
	// A file system that is never written, such as squashfs, refuses with EINVAL.
	if err := Retry(func() error { return flush(f.Fd()) }); err != nil && (f.writable || !errors.Is(err, unix.EINVAL)) {
		lost := err // a copy, so that only a failure allocates
		f.lost.CompareAndSwap(nil, &lost)
	}
	return f.lostWrite()
}

func (f *File) lostWrite() error {
	if err := f.lost.Load(); err != nil {
		return *err
	}
	return nil
}

// Close releases the descriptor and its locks.
func (f *File) Close() error {
	fd := f.fd.Swap(-1)
	if fd < 0 {
		return fs.ErrClosed
	}
	return cmp.Or(unix.Close(int(fd)), f.lostWrite())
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
