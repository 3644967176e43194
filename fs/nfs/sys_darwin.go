package nfs

import "golang.org/x/sys/unix"

func changeTime(name string) unix.Timespec { return changeTimeByOpening(name) }
