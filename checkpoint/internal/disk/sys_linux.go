package disk

import "golang.org/x/sys/unix"

// exchange swaps two names in one step, where the file system can.
func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

// startWriteBack sends a file's changed pages on their way, and does not wait for them.
func startWriteBack(fd int) error { return unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE) }
