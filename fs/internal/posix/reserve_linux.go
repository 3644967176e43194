package posix

import (
	"context"
	"math/rand/v2"
	"time"

	"golang.org/x/sys/unix"
)

// trimPatience is how long a close waits for the file's other handles to close.
const trimPatience = 100 * time.Millisecond

// Reserve allocates a range ahead of a large write where that is faster. On ext4 and XFS it
// saves the kernel from reserving space block by block while it holds the inode's lock.
func (f *File) Reserve(offset, length int64) {
	f.allocateAhead(unix.FALLOC_FL_KEEP_SIZE, offset, length)
}

// allocateAhead reports whether it did. It leaves any error for the write to report.
func (f *File) allocateAhead(mode uint32, offset, length int64) bool {
	// The limit on a file's size would stop the write, but does not stop blocks past the end.
	var limit unix.Rlimit
	return (f.mount.magic == magicExt4 || f.mount.magic == magicXFS) &&
		unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && uint64(offset+length) <= limit.Cur &&
		unix.Fallocate(f.Fd(), mode, offset, length) == nil
}

// Unreserve has Close give back the blocks past the end of the file. Until then another writer
// may be putting bytes into them.
func (f *File) Unreserve(_, _ int64) {
	f.surplus.Store(f.mount.magic == magicExt4 || f.mount.magic == magicXFS)
}

// trim truncates the file to its own size, the only way in which ext4 frees blocks past the end.
// That would cut off a write made meanwhile, so it takes a lease, which the kernel grants only to
// the last open handle and which holds up new ones.
func (f *File) trim() {
	fd := uintptr(f.Fd())
	// A new open signals the lease's holder, by default with a signal that kills.
	if _, err := unix.FcntlInt(fd, unix.F_SETSIG, int(unix.SIGURG)); err != nil {
		return
	}
	// Of several handles that wait here, all but one must give up first.
	ctx, cancel := context.WithTimeout(context.Background(), trimPatience+rand.N(trimPatience))
	defer cancel()
	lease := func(kind int) error {
		_, err := unix.FcntlInt(fd, unix.F_SETLEASE, kind)
		return err
	}
	if Poll(ctx, func() error { return lease(unix.F_WRLCK) }) != nil {
		return
	}
	if size, err := f.Size(); err == nil {
		_ = f.Truncate(size) // The write has already reported the failure that matters.
	}
	_ = lease(unix.F_UNLCK)
}
