package posix

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	noLocksOnPlatform = ""
	canMap            = true
	// DirectFlag makes a descriptor bypass the page cache.
	DirectFlag = unix.O_DIRECT
)

// statx takes what the client knows, where stat would ask a server.
func statx(fd int, name string, flags int, plain func(*unix.Stat_t) error) (Stat, error) {
	const mask = unix.STATX_TYPE | unix.STATX_INO | unix.STATX_SIZE | unix.STATX_MTIME | unix.STATX_CTIME | unix.STATX_BTIME | unix.STATX_MNT_ID_UNIQUE
	var s unix.Statx_t
	err := Retry(func() error { return unix.Statx(fd, name, flags, mask, &s) })
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // before Linux 4.11, or in a strict container
		return plainStat(plain)
	}
	result := Stat{
		Inode: s.Ino, Major: s.Dev_major, Minor: s.Dev_minor, Size: int64(s.Size),
		blockSize: int64(s.Blksize), kind: uint32(s.Mode) & unix.S_IFMT,
		modified: s.Mtime.Sec*1e9 + int64(s.Mtime.Nsec), changed: s.Ctime.Sec*1e9 + int64(s.Ctime.Nsec),
	}
	if s.Mask&unix.STATX_BTIME != 0 {
		result.birth = s.Btime.Sec*1e9 + int64(s.Btime.Nsec)
	}
	if s.Mask&unix.STATX_MNT_ID_UNIQUE != 0 {
		result.mountID = s.Mnt_id
	}
	return result, err
}

func statOpen(fd int) (Stat, error) {
	return statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, func(s *unix.Stat_t) error { return unix.Fstat(fd, s) })
}

func statPath(name string) (Stat, error) {
	return statx(unix.AT_FDCWD, name, unix.AT_STATX_DONT_SYNC, func(s *unix.Stat_t) error { return unix.Stat(name, s) })
}

func statOnServer(fd int) (Stat, error) {
	return statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_STATX_FORCE_SYNC, func(s *unix.Stat_t) error { return unix.Fstat(fd, s) })
}

func typeOf(s *unix.Statfs_t) (magic uint32, mountType string) { return uint32(s.Type), "" }

func allocate(fd int, size int64) error { return unix.Fallocate(fd, 0, 0, size) }

//nolint:unused // The drop-in flushes through libc.
func flush(fd int) error { return unix.Fdatasync(fd) }

func flushDirectory(fd int) error { return unix.Fsync(fd) }

const openDirect = unix.O_DIRECT

// setDirect changes an open descriptor. A FUSE daemon does not hear of it, and goes on buffering writes.
func setDirect(fd int, on bool) error {
	flags := 0
	if on {
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags)
	return err
}

// dropPages takes a length of zero for the rest of the file.
func dropPages(fd int, offset, length int64) error {
	return unix.Fadvise(fd, offset, length, unix.FADV_DONTNEED)
}

func firstPageCached(fd int) (bool, error) {
	page, err := unix.Mmap(fd, 0, 1, unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return false, err
	}
	var state byte
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&page[0])), 1, uintptr(unsafe.Pointer(&state)))
	if err = unix.Munmap(page); errno != 0 {
		err = errno
	}
	return state&1 != 0, err
}

// setLock uses open file description locks. Classic ones belong to the process, so they would
// not keep goroutine ranks apart, and would release the program's own.
func setLock(fd int, lock *unix.Flock_t) error {
	return unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, lock)
}

// replaceDescriptor makes the number fd lead to the open file of with.
func replaceDescriptor(fd, with int) error {
	return Retry(func() error { return unix.Dup3(with, fd, unix.O_CLOEXEC) })
}

func readFurtherAhead(fd int) { _ = unix.Fadvise(fd, 0, 0, unix.FADV_SEQUENTIAL) }
