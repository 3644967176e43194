//go:build mpi && cgo && linux

package posix

/*
#cgo LDFLAGS: -ldl
#cgo noescape gompio_posix_pread
#cgo nocallback gompio_posix_pread
#cgo noescape gompio_posix_pwrite
#cgo nocallback gompio_posix_pwrite
#cgo noescape gompio_posix_preadv
#cgo nocallback gompio_posix_preadv
#cgo noescape gompio_posix_pwritev
#cgo nocallback gompio_posix_pwritev
#include "calls_libc.h"
*/
import "C"

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Inside a C program the calls go through libc, where profilers such as Darshan count them and
// file systems such as UnifyFS serve them. Buffers are passed as char, which cgo does not check.

var replaced = sync.OnceValue(func() C.int { return C.gompio_posix_replaced() })

// wrapped reports whether a library has replaced any of libc's calls on a file's bytes.
func wrapped() bool { return replaced() != 0 }

func vectorsWrapped() bool { return replaced()&C.REPLACED_VECTORS != 0 }

// closeInForkedChild keeps a child that outlives its rank from holding the descriptor's locks.
func closeInForkedChild(fd int) { C.gompio_posix_track(C.int(fd)) }

func result(n C.long) (int, error) {
	if n < 0 {
		return 0, unix.Errno(-n)
	}
	return int(n), nil
}

func status(n C.long) error {
	_, err := result(n)
	return err
}

func chars[T byte | unix.Iovec](p []T) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(p))) }

func path(name string) *C.char { return chars(append([]byte(name), 0)) }

func sysOpen(name string, flags int, perm uint32) (int, error) {
	if _, err := unix.ByteSliceFromString(name); err != nil {
		return 0, err
	}
	return result(C.gompio_posix_open(path(name), C.int(flags), C.uint(perm)))
}

func sysClose(fd int) error { return status(C.gompio_posix_close(C.int(fd))) }

func sysPread(fd int, p []byte, offset int64) (int, error) {
	return result(C.gompio_posix_pread(C.int(fd), chars(p), C.long(len(p)), C.long(offset)))
}

func sysPwrite(fd int, p []byte, offset int64) (int, error) {
	return result(C.gompio_posix_pwrite(C.int(fd), chars(p), C.long(len(p)), C.long(offset)))
}

// usualVectors fit on the stack.
const usualVectors = 64

func appendVectors(vectors []unix.Iovec, buffers [][]byte) []unix.Iovec {
	for _, p := range buffers {
		vectors = append(vectors, unix.Iovec{Base: unsafe.SliceData(p), Len: uint64(len(p))})
	}
	return vectors
}

func sysPreadv(fd int, buffers [][]byte, offset int64) (int, error) {
	v := appendVectors(make([]unix.Iovec, 0, usualVectors), buffers)
	return result(C.gompio_posix_preadv(C.int(fd), chars(v), C.int(len(v)), C.long(offset)))
}

func sysPwritev(fd int, buffers [][]byte, offset int64) (int, error) {
	v := appendVectors(make([]unix.Iovec, 0, usualVectors), buffers)
	return result(C.gompio_posix_pwritev(C.int(fd), chars(v), C.int(len(v)), C.long(offset)))
}

func sysSeekEnd(fd int) (int64, error) {
	size, err := result(C.gompio_posix_seek_end(C.int(fd)))
	return int64(size), err
}

func sysFtruncate(fd int, size int64) error {
	return status(C.gompio_posix_ftruncate(C.int(fd), C.long(size)))
}

// sysFlush uses fsync under a wrapper, since that is the call that all of them know.
func sysFlush(fd int) error {
	if wrapped() {
		return status(C.gompio_posix_fsync(C.int(fd)))
	}
	return status(C.gompio_posix_fdatasync(C.int(fd)))
}

func sysUnlink(name string) error { return status(C.gompio_posix_unlink(path(name))) }

func sysRename(oldName, newName string) error {
	return status(C.gompio_posix_rename(path(oldName), path(newName)))
}
