package nfs

import "golang.org/x/sys/unix"

func bypassCache(fd int) error {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_NOCACHE, 1)
	return err
}

func changeTime(name string) unix.Timespec { return changeTimeByOpening(name) }
