package nfs

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/internal/posix"
)

// changeTime asks the server when a directory last changed.
func changeTime(name string) unix.Timespec {
	var stat unix.Statx_t
	err := posix.Retry(func() error {
		return unix.Statx(unix.AT_FDCWD, name, unix.AT_STATX_FORCE_SYNC, unix.STATX_CTIME, &stat)
	})
	if errors.Is(err, unix.ENOSYS) { // before Linux 4.11
		return changeTimeByOpening(name)
	}
	return unix.NsecToTimespec(stat.Ctime.Sec*1e9 + int64(stat.Ctime.Nsec))
}
