package gorun

import (
	"os"

	"golang.org/x/sys/unix"
)

func dropPages(f *os.File) { _ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) }
