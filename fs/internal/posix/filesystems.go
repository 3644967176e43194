package posix

import (
	"slices"
	"time"
)

// coherence says what a file system's clients see of each other, from best to worst.
type coherence int

const (
	// onePageCache is a local disk.
	onePageCache coherence = iota
	// coherentCaches revoke each other's pages, so a write that has returned is visible everywhere.
	coherentCaches
	// stalePages may be read, or written back over another client's bytes.
	stalePages
	// staleMetadata adds sizes and names to what may be stale.
	staleMetadata
)

// A fileSystem is what is known of one kind of file system.
type fileSystem struct {
	// driver serves it; empty means ufs.
	driver string
	// magics are its types in Linux's statfs. types are its names in the mount table, which tell
	// FUSE file systems apart, and on macOS.
	magics []uint32
	types  []string

	coherence coherence
	// blockSize is where file domains should meet; zero takes the file's st_blksize.
	blockSize int64
	network
	// sameInodes says that all clients give a file one inode number.
	sameInodes bool
	// flushRefreshes says that the client may have a cache of its own, which only a flush empties.
	flushRefreshes bool
	// losesWakeUps says that a call may sleep for ever, unless [File.keepAwake] watches it.
	losesWakeUps bool
	// daemonKeepsStaleData says that reads need a descriptor from [File.openUncached].
	daemonKeepsStaleData bool

	// noLocks says why range locks cannot be relied on. Otherwise they hold between clients, on
	// a mount that has the option locksNeed and none of locksLostBy.
	noLocks     string
	locksNeed   string
	locksLostBy []string
}

// network is the cost of one client's requests.
type network struct {
	latency    time.Duration
	bandwidth  int64
	queueDepth int
}

// Only CephFS's costs were measured, with scripts/cephbed. The others are orders of magnitude.
var (
	fabric   = network{200 * time.Microsecond, 1 << 30, 8}
	ethernet = network{500 * time.Microsecond, 250 << 20, 8}
	// A FUSE client takes one write to a file at a time, and more in flight only slow it down.
	cephFUSE   = network{400 * time.Microsecond, 300 << 20, 1}
	cephKernel = network{400 * time.Microsecond, 300 << 20, 8}
)

// Types that code looks for. Unless an entry says otherwise, a type is from <linux/magic.h>.
const (
	magicExt4    = 0xEF53
	magicXFS     = 0x58465342
	magicOverlay = 0x794C7630
	magicZFS     = 0x2FC12FC1
	magicTmpfs   = 0x01021994
	magicRamfs   = 0x858458F6
	magicFUSE    = 0x65735546
)

const pageSize = 4096

var localDisk = fileSystem{
	magics: []uint32{
		magicExt4, magicXFS, magicOverlay, magicZFS, magicTmpfs, magicRamfs,
		0x9123683E, 0xF2F52010, 0xCA451A4E, 0x3434, 0x52654973, 0x3153464A, // Btrfs, F2FS, bcachefs, NILFS, ReiserFS, JFS
		0x4D44, 0x2011BAB0, 0x5346544E, 0x7366746E, // FAT, exFAT, NTFS twice
		0x73717368, 0xE0F5E1E2, 0x9660, 0x9FA0, 0x62656572, // SquashFS, EROFS, ISO 9660, proc, sysfs
	},
	types:     []string{"apfs", "hfs", "devfs"},
	blockSize: pageSize,
}

// unknownFileSystem assumes the worst.
var unknownFileSystem = fileSystem{
	coherence: staleMetadata, network: ethernet, flushRefreshes: true,
	noLocks: "the file system is not one whose locks are known to hold between hosts",
}

// intercepted is a file that exists only in a library that wraps libc, such as UnifyFS.
var intercepted = fileSystem{
	coherence: stalePages, blockSize: 1 << 20, network: fabric, flushRefreshes: true,
	noLocks: "a preloaded library serves the file, not the kernel",
}

// fileSystems gives each entry's source. One that names a type comes before plain FUSE.
var fileSystems = []*fileSystem{
	&localDisk,
	// Seen with scripts/nfsbed.
	{
		driver: "nfs", magics: []uint32{0x6969}, types: []string{"nfs"}, coherence: staleMetadata, network: ethernet,
		locksLostBy: []string{"nolock", "local_lock=all", "local_lock=posix"},
	},
	// Lustre 2.17's source.
	{
		driver: "lustre", magics: []uint32{0x0BD00BD0}, coherence: coherentCaches, blockSize: pageSize, network: fabric,
		sameInodes: true, locksNeed: "flock", locksLostBy: []string{"localflock", "noflock"},
	},
	// Seen with scripts/cephbed: the kernel keeps pages that the daemon may no longer cache.
	{
		driver: "ceph", types: []string{"fuse.ceph-fuse"}, coherence: stalePages, network: cephFUSE, sameInodes: true,
		losesWakeUps: true, daemonKeepsStaleData: true,
	},
	// The kernel client, by Ceph's manual on LazyIO: it stops caching a file that others write.
	{driver: "ceph", magics: []uint32{0x00C36400}, coherence: coherentCaches, network: cephKernel, sameInodes: true},
	// ROMIO has the type, trusts the caches and the locks, and aligns to the block size.
	{driver: "gpfs", magics: []uint32{0x47504653}, coherence: coherentCaches, network: fabric, sameInodes: true},
	// ROMIO has the type, and trusts the caches and the locks.
	{driver: "panfs", magics: []uint32{0xAAD7AAEA}, coherence: coherentCaches, network: fabric},
	// WEKA's manual, on mount modes. The type is in libfuse's fusermount.
	{driver: "wekafs", magics: []uint32{0x18031977}, coherence: coherentCaches, blockSize: 1 << 20, network: fabric},
	// BeeGFS's manual, on client caching modes: the default one has buffers outside the page cache.
	{
		driver: "beegfs", magics: []uint32{0x19830326}, coherence: staleMetadata, network: fabric, flushRefreshes: true,
		noLocks: "by default BeeGFS's locks hold on one host only",
	},
	// GlusterFS's default write-behind: even close returns before the data is sent.
	{
		driver: "glusterfs", types: []string{"fuse.glusterfs"}, coherence: staleMetadata, blockSize: 128 << 10, network: ethernet,
		noLocks: "GlusterFS's client has caches that a lock does not empty",
	},
	// dfuse's source and help text: it caches by time, and writes back by default.
	{
		driver: "daos", types: []string{"fuse.daos"}, coherence: staleMetadata, blockSize: 1 << 20, network: fabric,
		noLocks: "dfuse's locks hold on one host only",
	},
	// Linux's SMB client. Its locks are mandatory, so a write under a shared one fails.
	{
		driver: "smb", magics: []uint32{0xFF534D42, 0xFE534D42, 0x517B}, types: []string{"smbfs"},
		coherence: staleMetadata, network: ethernet, locksLostBy: []string{"nobrl"},
	},
	// GFS2 and OCFS2 lie on block devices and are shared all the same.
	{magics: []uint32{0x01161970}, coherence: coherentCaches, network: fabric, sameInodes: true, locksLostBy: []string{"localflocks"}},
	{magics: []uint32{0x7461636F}, coherence: coherentCaches, network: fabric, sameInodes: true, noLocks: "OCFS2's locks need not hold between hosts"},
	// Linux's documentation of FUSE's I/O modes, and seen with libfuse's passthrough_ll.
	{magics: []uint32{magicFUSE}, coherence: staleMetadata, network: ethernet, noLocks: "locks on FUSE need not hold between hosts"},
}

func findFileSystem(matches func(*fileSystem) bool) *fileSystem {
	if i := slices.IndexFunc(fileSystems, matches); i >= 0 {
		return fileSystems[i]
	}
	return &unknownFileSystem
}

func identify(magic uint32, mountType string) *fileSystem {
	return findFileSystem(func(s *fileSystem) bool {
		return slices.Contains(s.magics, magic) || slices.Contains(s.types, mountType)
	})
}

func servedBy(driver string) *fileSystem {
	return findFileSystem(func(s *fileSystem) bool { return driver != "" && s.driver == driver })
}
