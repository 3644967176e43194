package gorun

import (
	"os"

	"golang.org/x/sys/unix"
)

func dropSizeAndPages(f *os.File) {
	_ = unix.Statx(int(f.Fd()), "", unix.AT_EMPTY_PATH|unix.AT_STATX_FORCE_SYNC, unix.STATX_SIZE, new(unix.Statx_t))
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
}
