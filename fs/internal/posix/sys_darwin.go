package posix

import (
	"errors"

	"golang.org/x/sys/unix"
)

// NoLocksReason says why this platform has no range locks, and is empty where it has them.
const NoLocksReason = "range locks on macOS belong to the process, not to the handle"

// DirectFlag is zero: macOS has no such flag.
const DirectFlag = 0

func stat(fd int) (Stat, error) { return fstat(fd) }

func allocate(int, int64) error { return errors.ErrUnsupported }

// flush reaches the drive, which fsync on macOS does not. Network mounts have only fsync.
func flush(fd int) error {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0)
	if errors.Is(err, errors.ErrUnsupported) {
		return unix.Fsync(fd)
	}
	return err
}

func setLock(int, *unix.Flock_t) error { return unix.ENOLCK }

// ProbeLocks returns the error that range locks give.
func (f *File) ProbeLocks() error { return unix.ENOLCK }

// Magic returns Linux's statfs type for the file's file system, if it is NFS.
func (f *File) Magic() (uint32, error) {
	var s unix.Statfs_t
	err := Retry(func() error { return unix.Fstatfs(f.Fd(), &s) })
	return linuxMagic(&s), err
}

func pathMagic(name string) (uint32, error) {
	var s unix.Statfs_t
	err := Retry(func() error { return unix.Statfs(name, &s) })
	return linuxMagic(&s), err
}

func linuxMagic(s *unix.Statfs_t) uint32 {
	if unix.ByteSliceToString(s.Fstypename[:]) == "nfs" {
		return MagicNFS
	}
	return UnknownMagic
}

func yieldProcessor() {}
