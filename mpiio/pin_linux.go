package mpiio

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// A pin keeps a file within reach without opening it, so its file system hears only of a lookup.
type pin struct {
	fd   int
	held bool
}

// take returns the file's inode number.
func (p *pin) take(path string) (inode uint64, err error) {
	if p.fd, err = unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return 0, err
	}
	p.held = true
	var s unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, p.path(), unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &s); err != nil {
		return 0, err
	}
	return s.Ino, nil
}

// path names the file for as long as it is pinned.
func (p *pin) path() string { return "/proc/self/fd/" + strconv.Itoa(p.fd) }

func (p *pin) release() error {
	if !p.held {
		return nil
	}
	p.held = false
	return unix.Close(p.fd)
}
