// Package ufs is the driver for mounted file systems that need facts, but no code of their own.
// Importing it registers it as "ufs", and under the names of the cluster file systems among them.
//
// A file system is taken for a local disk only if it is known to be one. On any other, Close
// flushes what the handle wrote. Where clients' caches are not known to be coherent, as on FUSE,
// file data bypasses the page cache, except for a read-only handle until its first Sync.
//
// To learn whether a FUSE mount has a write-back cache, the first open for writing makes and
// removes a scratch file beside the real one. If it has, all ranks must use one client.
//
// Range locks belong to the handle, so they also keep goroutine ranks apart. There are none on
// macOS, on devices, or where they may hold on one host only. Where there is no fallocate,
// preallocation writes zeros over the holes and leaves the data alone. Directories and pipes are
// refused. A failed flush is remembered: later syncs and the close fail too.
package ufs

import (
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
)

// The name that a program gives counts only on a mount whose type is unknown.
func init() {
	for _, name := range []posix.Names{"ufs", "beegfs", "daos", "glusterfs", "gpfs", "panfs", "smb", "wekafs", "xfs"} {
		driver.Register(ufs{name})
	}
}

// New returns the driver named "ufs". It is a driver.Mounted.
func New() driver.Driver {
	return ufs{"ufs"}
}

// Detect returns the registered driver that suits the mount on which a file is, or would be
// created. That is ufs if there is no other.
func Detect(name string) driver.Driver {
	if d, found := driver.Lookup(posix.MountOf(name).Driver()); found {
		if _, mounted := d.(driver.Mounted); mounted {
			return d
		}
	}
	return New()
}

type ufs struct{ posix.Names }

func (d ufs) Open(name string, options driver.OpenOptions) (driver.File, error) {
	f := new(posix.File)
	if err := f.Open(d.Names, name, options, 0); err != nil {
		return nil, err
	}
	return f.Handle(), nil
}
