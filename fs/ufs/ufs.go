// Package ufs is the driver for local file systems, and for any other that keeps POSIX's
// promise that a write is visible to everyone once it returns. Importing it registers it.
package ufs

import (
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
)

// pageSize is the unit in which the kernel caches and locks a file's bytes.
const pageSize = 4096

func init() { driver.Register(New()) }

// New returns the driver named "ufs".
func New() driver.Driver { return ufs{} }

type ufs struct{}

func (ufs) Name() string { return "ufs" }

func (ufs) Remove(name string) error { return posix.Remove(name) }

func (ufs) Rename(oldName, newName string) error { return posix.Rename(oldName, newName) }

func (ufs) Open(name string, options driver.OpenOptions) (driver.File, error) {
	f := new(file)
	if err := f.Open(name, posix.Access(options), 0); err != nil {
		return nil, err
	}
	stat := f.Stat()
	// The device number is left out: it differs between the clients of a shared file system.
	f.id = posix.Identity(stat.Inode, uint64(stat.Birth))
	f.noLocksReason = posix.NoLocksReason
	switch {
	case !stat.Regular():
		f.id, f.noLocksReason = 0, "the file is a device"
	case stat.Major == 0 && f.noLocksReason == "":
		f.examineMount()
	}
	return f, nil
}

type file struct {
	posix.File
	id            uint64
	noLocksReason string
}

// examineMount asks a file system without a disk of its own what a local one takes for granted.
func (f *file) examineMount() {
	magic, err := f.Magic()
	if err == nil && magic == posix.MagicTmpfs {
		return
	}
	if err != nil || magic == posix.MagicFUSE {
		f.id = 0 // each FUSE client may number the inodes itself
	}
	// On these a lock may succeed without leaving the host, and sieving would then lose data.
	if magic == posix.MagicFUSE || magic == posix.MagicBeeGFS {
		f.noLocksReason = "locks on FUSE and BeeGFS need not hold between hosts"
	} else if err := f.ProbeLocks(); err != nil {
		f.noLocksReason = "the file system refuses range locks: " + err.Error()
	}
}

func (f *file) Traits() driver.Traits {
	traits := driver.Traits{ID: f.id, Readable: f.Readable(), NoLocksReason: f.noLocksReason, Alignment: pageSize}
	if f.noLocksReason == "" {
		traits.Locking = driver.CheapLocks
	}
	return traits
}
