package posix

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Map maps a range of the file, shared with all who read or write it.
func (f *File) Map(offset, length int64) ([]byte, error) {
	protection := unix.PROT_READ
	if f.writable {
		protection |= unix.PROT_WRITE
	}
	mapping, err := unix.Mmap(f.Fd(), offset, int(length), protection, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	// A forked child would keep the file, and with it the locks, for as long as it had the mapping.
	if err := unix.Madvise(mapping, unix.MADV_DONTFORK); err != nil {
		return nil, errors.Join(err, unix.Munmap(mapping))
	}
	return mapping, nil
}

// Populate takes the faults of many pages in one call.
func (f *File) Populate(pages []byte, write bool) error {
	advice := unix.MADV_POPULATE_READ
	if write {
		advice = unix.MADV_POPULATE_WRITE
	}
	err := Retry(func() error { return unix.Madvise(pages, advice) })
	if errors.Is(err, unix.EINVAL) { // Before Linux 5.14 each page faults when it is touched.
		return nil
	}
	return err
}

// Unmap releases a mapping.
func (f *File) Unmap(mapping []byte) error { return unix.Munmap(mapping) }
