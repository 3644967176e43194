package posix

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/driver"
)

// Stat is what Open learns of a file.
type Stat struct {
	Inode        uint64
	Major, Minor uint32 // of the file system's device
	Size         int64

	birth, modified, changed int64 // in nanoseconds; birth is zero if unknown
	blockSize                int64
	mountID                  uint64 // never reused; zero if unknown
	kind                     uint32
}

// Device names the file's file system as the kernel's tables do.
func (s Stat) Device() string { return fmt.Sprintf("%d:%d", s.Major, s.Minor) }

func (s Stat) version() version { return version{s.Size, s.modified, s.changed} }

func (s Stat) sameFile(other Stat) bool {
	return s.Inode == other.Inode && s.Major == other.Major && s.Minor == other.Minor
}

//nolint:unconvert // The types depend on the platform.
func plainStat(stat func(*unix.Stat_t) error) (Stat, error) {
	var s unix.Stat_t
	err := Retry(func() error { return stat(&s) })
	return Stat{
		Inode: s.Ino, Major: unix.Major(uint64(s.Dev)), Minor: unix.Minor(uint64(s.Dev)), Size: s.Size,
		blockSize: int64(s.Blksize), kind: uint32(s.Mode) & unix.S_IFMT, modified: s.Mtim.Nano(), changed: s.Ctim.Nano(),
	}, err
}

// Open opens a file or a device for a driver, with flags added to those that options imply.
// What is known of the mount counts; a mount of unknown type is taken for the driver's own.
func (f *File) Open(d Names, name string, options driver.OpenOptions, flags int) error {
	err := f.open(name, options, flags)
	if errors.Is(err, unix.ENOENT) && lookUpAgain(MountOf(name), name) {
		err = f.open(name, options, flags)
	} else if err == nil && f.replaced(name) {
		_ = f.Close() // nothing was written
		options.Exclusive = false
		err = f.open(name, options, flags)
	}
	if err != nil {
		return err
	}
	if f.mount.fileSystem == &unknownFileSystem {
		f.mount = NewMount(string(d))
	}
	f.name = name
	f.findTraits()
	f.avoidStalePages()
	f.checkSharing(name)
	return nil
}

// replaced reports whether the client had remembered a file that the name no longer leads to.
func (f *File) replaced(name string) bool {
	if !lookUpAgain(f.mount, name) {
		return false
	}
	now, err := statPath(name)
	return err != nil || !now.sameFile(f.stat)
}

// open opens a write-only file for reading too, if allowed.
func (f *File) open(name string, options driver.OpenOptions, flags int) error {
	flags |= unix.O_CLOEXEC | unix.O_NOCTTY
	if options.Create {
		flags |= unix.O_CREAT
		if options.Exclusive {
			flags |= unix.O_EXCL
		}
	}
	mode := unix.O_RDONLY
	if options.Write {
		mode = unix.O_RDWR
	}
	fd, err := openPromptly(name, flags|mode, options.Perm)
	f.readable, f.writable = err == nil, options.Write
	if options.Write && !options.Read && errors.Is(err, unix.EACCES) {
		fd, err = openPromptly(name, flags|unix.O_WRONLY, options.Perm)
	}
	if err != nil {
		return err
	}
	if err := f.examine(fd, name); err != nil {
		_ = sysClose(fd) // nothing was written
		return err
	}
	f.fd.Store(int32(fd))
	return nil
}

func openPromptly(name string, flags int, perm fs.FileMode) (int, error) {
	// Without O_NONBLOCK a named pipe would hang the call. With it, a lease fails the call.
	fd, err := retry(func() (int, error) { return sysOpen(name, flags|unix.O_NONBLOCK, uint32(perm.Perm())) })
	if errors.Is(err, unix.EWOULDBLOCK) {
		return retry(func() (int, error) { return sysOpen(name, flags, uint32(perm.Perm())) })
	}
	return fd, err
}

// examine learns what a new descriptor is, and refuses what has no offsets.
func (f *File) examine(fd int, name string) (err error) {
	if f.stat, err = statOpen(fd); errors.Is(err, unix.EBADF) || wrapped() && !f.stat.isAt(name) {
		f.stat, f.mount = Stat{kind: unix.S_IFREG}, &Mount{fileSystem: &intercepted}
		return nil
	}
	switch {
	case err != nil:
		return err
	case f.stat.kind == unix.S_IFDIR:
		return unix.EISDIR
	case f.stat.kind == unix.S_IFIFO:
		return fmt.Errorf("a pipe has no offsets: %w", unix.ESPIPE)
	case f.stat.kind == unix.S_IFREG:
		f.mount = mountOf(&f.stat, func(s *unix.Statfs_t) error { return unix.Fstatfs(fd, s) })
		closeInForkedChild(fd)
	default:
		f.mount = &Mount{fileSystem: &localDisk}
	}
	return nil
}

// isAt reports whether the kernel has this file under a name. A wrapper of libc may hand out a
// descriptor of some other file, only to reserve its number.
func (s Stat) isAt(name string) bool {
	named, err := statPath(name)
	return err == nil && named.sameFile(s)
}

func (f *File) findTraits() {
	m, t := f.mount, &f.traits
	*t = m.Traits()
	t.Readable = f.readable
	if t.Alignment == 0 {
		t.Alignment = max(f.stat.blockSize, pageSize)
	}
	if !f.writable && t.Remote {
		t.QueueDepth = max(t.QueueDepth, readsInFlight)
	}
	switch {
	case f.stat.kind != unix.S_IFREG:
		t.Locking, t.NoLocksReason = driver.NoLocks, "the file is a device"
	case m.sameInodes:
		t.ID = Identity(f.stat.Inode, 0)
	case !t.Remote:
		t.ID = Identity(f.stat.Inode, uint64(f.stat.birth))
		// ZFS copies between its own cache and mapped pages. On an overlay, a reader's mapping
		// stays with the lower file when a writer copies that up.
		t.Mappable = canMap && f.readable && !wrapped() && m.magic != magicZFS && (m.magic != magicOverlay || f.writable)
		t.MappingFillsHoles = slices.Contains([]uint32{magicTmpfs, magicRamfs, magicOverlay}, m.magic)
	}
}

// readsInFlight is the least that keeps a client busy. None takes reads one at a time.
const readsInFlight = 4

// Identity makes a file's ID from its inode number and something that tells it from the same
// number elsewhere. The result is never zero.
func Identity(inode, qualifier uint64) uint64 {
	const golden = 0x9E3779B97F4A7C15 // odd, so multiplying by it loses nothing
	return max(inode+qualifier*golden, 1)
}
