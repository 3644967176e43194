package posix

import (
	"fmt"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// The daemon of ceph-fuse may keep what it read while it was losing its right to cache the file, and
// serve that after another client has overwritten it. It passes its cache by only for a descriptor
// that was opened for direct I/O: it never hears of fcntl.

func (f *File) openUncached() (int, error) {
	fd, err := openPromptly("/proc/self/fd/"+strconv.Itoa(f.Fd()), unix.O_RDONLY|unix.O_CLOEXEC|openDirect, 0)
	if err != nil {
		return -1, fmt.Errorf("open the file again, to read past the client's cache: %w", err)
	}
	return fd, nil
}

// bypassDaemon makes a new read-only handle pass the daemon's cache by, but not the kernel's.
func (f *File) bypassDaemon() error {
	if !f.mount.daemonKeepsStaleData {
		return nil
	}
	fd, err := f.openUncached()
	if err != nil {
		return err
	}
	defer func() { _ = sysClose(fd) }() // nothing was written
	if err = setDirect(fd, false); err != nil {
		return err
	}
	readFurtherAhead(fd) // The daemon no longer reads ahead.
	err = replaceDescriptor(f.Fd(), fd)
	f.uncached.needless = err == nil
	return err
}

// uncachedReader is a file's second descriptor, opened by the first read that needs it.
type uncachedReader struct {
	mutex sync.Mutex
	fd    int
	open  bool
	// needless says that the first descriptor passes the daemon's cache by.
	needless bool
}

// readingFd returns the descriptor to read from.
func (f *File) readingFd() (int, error) {
	if !f.mount.daemonKeepsStaleData || f.uncached.needless {
		return f.Fd(), nil
	}
	r := &f.uncached
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.open {
		fd, err := f.openUncached()
		if err != nil {
			return -1, err
		}
		r.fd, r.open = fd, true
	}
	return r.fd, nil
}

func (r *uncachedReader) close() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.open {
		r.open = false
		_ = sysClose(r.fd) // nothing was written
	}
}
