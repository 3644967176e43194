//go:build !(mpi && cgo && linux)

package posix

import (
	"io"

	"golang.org/x/sys/unix"
)

// Without a C program around it, the engine calls the kernel itself. See calls_libc.go.

func wrapped() bool        { return false }
func vectorsWrapped() bool { return false }

// closeInForkedChild has nothing to do: a child of Go always runs another program.
func closeInForkedChild(int) {}

func sysOpen(name string, flags int, perm uint32) (int, error) { return unix.Open(name, flags, perm) }
func sysClose(fd int) error                                    { return unix.Close(fd) }
func sysPread(fd int, p []byte, offset int64) (int, error)     { return unix.Pread(fd, p, offset) }
func sysPwrite(fd int, p []byte, offset int64) (int, error)    { return unix.Pwrite(fd, p, offset) }
func sysPreadv(fd int, v [][]byte, offset int64) (int, error)  { return unix.Preadv(fd, v, offset) }
func sysPwritev(fd int, v [][]byte, offset int64) (int, error) { return unix.Pwritev(fd, v, offset) }
func sysSeekEnd(fd int) (int64, error)                         { return unix.Seek(fd, 0, io.SeekEnd) }
func sysFtruncate(fd int, size int64) error                    { return unix.Ftruncate(fd, size) }
func sysFlush(fd int) error                                    { return flush(fd) }
func sysUnlink(name string) error                              { return unix.Unlink(name) }
func sysRename(oldName, newName string) error                  { return unix.Rename(oldName, newName) }
