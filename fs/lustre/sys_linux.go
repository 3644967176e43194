package lustre

import (
	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/internal/posix"
)

func (d *descriptor) GetAttribute(name string, value []byte) (n int, err error) {
	err = posix.Retry(func() error {
		n, err = unix.Fgetxattr(d.Fd(), name, value)
		return err
	})
	return n, err
}

func (d *descriptor) DropCache(offset, length int64) error {
	return unix.Fadvise(d.Fd(), offset, length, unix.FADV_DONTNEED)
}
