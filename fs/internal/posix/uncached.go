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

// uncachedReader is a file's second descriptor, opened by the first read that needs it.
type uncachedReader struct {
	mutex sync.Mutex
	fd    int
	open  bool
}

// readingFd returns the descriptor to read from.
func (f *File) readingFd() (int, error) {
	if !f.mount.daemonKeepsStaleData || !f.direct.Load() {
		return f.Fd(), nil
	}
	r := &f.uncached
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.open {
		fd, err := openPromptly("/proc/self/fd/"+strconv.Itoa(f.Fd()), unix.O_RDONLY|unix.O_CLOEXEC|openDirect, 0)
		if err != nil {
			return -1, fmt.Errorf("open the file again, to read past the client's cache: %w", err)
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
