package posix

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	noLocksOnPlatform = "range locks on macOS belong to the process, not to the handle"
	canMap            = false
	// DirectFlag is zero: macOS has no such flag.
	DirectFlag = 0
)

func statOpen(fd int) (Stat, error) {
	return plainStat(func(s *unix.Stat_t) error { return unix.Fstat(fd, s) })
}

func statPath(name string) (Stat, error) {
	return plainStat(func(s *unix.Stat_t) error { return unix.Stat(name, s) })
}

func statOnServer(fd int) (Stat, error) { return statOpen(fd) }

func typeOf(s *unix.Statfs_t) (magic uint32, mountType string) {
	return 0, unix.ByteSliceToString(s.Fstypename[:])
}

func allocate(int, int64) error { return errors.ErrUnsupported }

// flush reaches the drive, which fsync on macOS does not. Network mounts have only fsync.
func flush(fd int) error {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0)
	if errors.Is(err, errors.ErrUnsupported) {
		return unix.Fsync(fd)
	}
	return err
}

func flushDirectory(fd int) error { return flush(fd) }

const openDirect = 0

func setDirect(fd int, on bool) error {
	value := 0
	if on {
		value = 1
	}
	_, err := unix.FcntlInt(uintptr(fd), unix.F_NOCACHE, value)
	return err
}

func dropPages(int, int64, int64) error { return errors.ErrUnsupported }

func firstPageCached(int) (bool, error) { return false, errors.ErrUnsupported }

func setLock(int, *unix.Flock_t) error { return unix.ENOLCK }

func (*File) holder(unix.Flock_t) string { return "" }

func (*File) trim() {}

func replaceDescriptor(int, int) error { return unix.ENOTSUP }

func readFurtherAhead(int) {}
