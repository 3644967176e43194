package nfs

import (
	"os"
	"strconv"
	"strings"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
)

// smallestWrite is a page, below which the server has to read before it writes.
const smallestWrite = 4096

// describe adds what only NFS has to a file's traits.
func describe(f *posix.File) {
	traits, stat := f.Describe(), f.Stat()
	traits.Window, traits.Hints = window, map[string]string{"direct_read": "true", "direct_write": "true"}
	if volumes, err := os.ReadFile("/proc/fs/nfsfs/volumes"); err == nil {
		if volume, ok := findVolume(string(volumes), stat.Device()); ok {
			traits.ID = posix.Identity(stat.Inode, volume)
		}
	}
	if size, err := strconv.ParseInt(f.Mount().Option("wsize"), 10, 64); err == nil {
		traits.Alignment = max(size, smallestWrite)
	}
}

// describeOnServer makes a local file's traits those that its NFS clients see. The ID stays
// unknown, since a server cannot tell what number they are given.
func describeOnServer(traits *driver.Traits) {
	if !traits.Remote && traits.Locking != driver.NoLocks {
		readable := traits.Readable
		*traits = posix.NewMount(driverName).Traits()
		traits.Readable, traits.Alignment, traits.Window = readable, smallestWrite, window
	}
	traits.ID = 0
}

// findVolume returns the server's own number for a mounted file system, from lines of the
// form "version server port device fsid cached". Version 4 gives the number in two halves,
// which Linux's server folds into one for version 3.
func findVolume(table, device string) (uint64, bool) {
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 5 || fields[3] != device {
			continue
		}
		first, second, _ := strings.Cut(fields[4], ":")
		major, majorErr := strconv.ParseUint(first, 16, 64)
		minor, minorErr := strconv.ParseUint(second, 16, 64)
		return major ^ minor, majorErr == nil && minorErr == nil
	}
	return 0, false
}
