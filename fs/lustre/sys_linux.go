package lustre

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/internal/posix"
)

func (d *descriptor) IoctlBuffer(request uint, argument []byte) error {
	return posix.Retry(func() error {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(d.Fd()), uintptr(request), uintptr(unsafe.Pointer(&argument[0]))); errno != 0 {
			return errno
		}
		return nil
	})
}

func (d *descriptor) DropCache(offset, length int64) error {
	return unix.Fadvise(d.Fd(), offset, length, unix.FADV_DONTNEED)
}
