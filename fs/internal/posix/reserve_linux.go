package posix

import "golang.org/x/sys/unix"

// Reserve allocates a range ahead of a large write where that is faster. On ext4 and XFS it
// saves the kernel from reserving space block by block while it holds the inode's lock.
func (f *File) Reserve(offset, length int64) {
	if magic, err := f.Magic(); err == nil && (magic == unix.EXT4_SUPER_MAGIC || magic == unix.XFS_SUPER_MAGIC) {
		_ = unix.Fallocate(f.Fd(), unix.FALLOC_FL_KEEP_SIZE, offset, length) // The write reports a full disk.
	}
}
