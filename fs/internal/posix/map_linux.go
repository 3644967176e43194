package posix

import (
	"errors"
	"math/bits"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// largestFolio fits the processor's cache, and is quicker to find than a huge page.
const largestFolio = 512 << 10

var unreadable = sync.OnceValues(func() ([]byte, error) {
	return unix.Mmap(-1, 0, largestFolio, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
})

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

// End is Size for a local file, where it cannot block, and so need not tell Go's scheduler.
func (f *File) End() (int64, error) {
	size, _, errno := unix.RawSyscall(unix.SYS_LSEEK, uintptr(f.Fd()), 0, unix.SEEK_END)
	if errno != 0 {
		return 0, errno
	}
	return int64(size), nil
}

// Prepare gives a range its blocks, and its pages.
func (f *File) Prepare(offset, length int64) bool {
	allocated := f.allocateAhead(0, offset, length)
	if allocated && f.mount.magic == magicExt4 {
		f.makeFolios(offset, length)
	}
	return allocated
}

// makeFolios puts large folios in the page cache: a fault would make one of 4 KiB for each page, which
// takes three times as long. Only a write makes large ones, and ext4 does so before it looks at the
// buffer. So a write from unreadable memory leaves a folio and changes no byte.
func (f *File) makeFolios(offset, length int64) {
	source, err := unreadable()
	if err != nil {
		return
	}
	page := int64(os.Getpagesize())
	for at, end := offset&-page, (offset+length+page-1)&-page; at < end; {
		size := min(int64(1)<<bits.TrailingZeros64(uint64(at|largestFolio)), 1<<(bits.Len64(uint64(end-at))-1))
		if size > page {
			_, _ = unix.Pwrite(f.Fd(), source[:size], at)
		}
		at += size
	}
}

// Populate takes the faults of many pages in one call.
func (f *File) Populate(pages []byte) error {
	err := Retry(func() error { return unix.Madvise(pages, unix.MADV_POPULATE_WRITE) })
	if errors.Is(err, unix.EINVAL) { // Before Linux 5.14 each page faults when it is touched.
		return nil
	}
	return err
}

// Evict spares the next extension of the file from protecting the last folio's pages one by one,
// each with an interrupt of this process's core.
func (f *File) Evict(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DONTNEED) }

// Touch sets both times, the only form that needs no more than the right to write.
func (f *File) Touch() { _, _, _ = unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(f.Fd()), 0, 0, 0, 0, 0) }

// Unmap releases a mapping.
func (f *File) Unmap(mapping []byte) error { return unix.Munmap(mapping) }
