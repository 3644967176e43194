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

// describeMount fills in the traits that depend on the mount.
func describeMount(traits *driver.Traits, descriptor *posix.File) {
	stat := descriptor.Stat()
	if volumes, err := os.ReadFile("/proc/fs/nfsfs/volumes"); err == nil {
		if volume, ok := findVolume(string(volumes), stat.Device()); ok {
			traits.ID = posix.Identity(stat.Inode, volume)
		}
	}
	if traits.NoLocksReason != "" {
		return
	}
	options, err := descriptor.MountOptions()
	if err != nil {
		traits.NoLocksReason = "cannot tell whether this NFS mount's locks reach the server: " + err.Error()
		return
	}
	traits.NoLocksReason = whyLocksAreLocal(options)
	if size, err := strconv.ParseInt(options["wsize"], 10, 64); err == nil {
		traits.Alignment = max(size, smallestWrite)
	}
}

// whyLocksAreLocal names the option that makes range locks succeed without asking the server.
func whyLocksAreLocal(options posix.MountOptions) string {
	const effect = ", so its locks do not hold between clients"
	if options.Has("nolock") {
		return "NFS is mounted with nolock" + effect
	}
	if scope := options["local_lock"]; scope == "all" || scope == "posix" {
		return "NFS is mounted with local_lock=" + scope + effect
	}
	return ""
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
