package posix

import (
	"errors"

	"golang.org/x/sys/unix"
)

// NoLocksReason says why this platform has no range locks, and is empty where it has them.
const NoLocksReason = ""

// DirectFlag makes a descriptor bypass the page cache.
const DirectFlag = unix.O_DIRECT

func stat(fd int) (Stat, error) {
	const mask = unix.STATX_TYPE | unix.STATX_INO | unix.STATX_BTIME
	var s unix.Statx_t
	err := Retry(func() error { return unix.Statx(fd, "", unix.AT_EMPTY_PATH, mask, &s) })
	if errors.Is(err, unix.ENOSYS) { // before Linux 4.11
		return fstat(fd)
	}
	result := Stat{Inode: s.Ino, Major: s.Dev_major, Minor: s.Dev_minor, mode: uint32(s.Mode)}
	if s.Mask&unix.STATX_BTIME != 0 {
		result.Birth = s.Btime.Sec*1e9 + int64(s.Btime.Nsec)
	}
	return result, err
}

func allocate(fd int, size int64) error { return unix.Fallocate(fd, 0, 0, size) }

func flush(fd int) error { return unix.Fdatasync(fd) }

// setLock uses open file description locks. Classic ones belong to the process, so they
// would not keep goroutine ranks apart.
func setLock(fd int, lock *unix.Flock_t) error {
	return unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, lock)
}

// ProbeLocks returns the error that the file system gives for range locks, without taking one.
func (f *File) ProbeLocks() error {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Len: 1}
	return Retry(func() error { return unix.FcntlFlock(uintptr(f.Fd()), unix.F_OFD_GETLK, &lock) })
}

// Magic returns the statfs type of the file's file system.
func (f *File) Magic() (uint32, error) {
	var s unix.Statfs_t
	err := Retry(func() error { return unix.Fstatfs(f.Fd(), &s) })
	return uint32(s.Type), err
}

func pathMagic(name string) (uint32, error) {
	var s unix.Statfs_t
	err := Retry(func() error { return unix.Statfs(name, &s) })
	return uint32(s.Type), err
}

// yieldProcessor lets a lock's holder run when processes outnumber cores.
func yieldProcessor() { _, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
