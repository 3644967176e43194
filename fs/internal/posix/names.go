package posix

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is how many symbolic links Linux follows.
const maxLinks = 40

// File system types, as statfs gives them on Linux.
const (
	MagicNFS    = 0x6969
	MagicLustre = 0x0BD00BD0
	MagicFUSE   = 0x65735546
	MagicBeeGFS = 0x19830326
	MagicTmpfs  = 0x01021994
	// UnknownMagic is what MagicOf returns when it cannot tell.
	UnknownMagic = ^uint32(0)
)

// Identified is a driver whose file system is known by its statfs type.
type Identified interface{ Magic() StatfsType }

// StatfsType is internal, so that no outside driver is Identified by accident.
type StatfsType uint32

// MagicOf returns the statfs type of the file system on which a file is, or would be created.
func MagicOf(name string) uint32 {
	magic, err := pathMagic(name)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESTALE) {
		magic, err = pathMagic(Parent(FollowLinks(name)))
	}
	if err != nil {
		return UnknownMagic
	}
	return magic
}

// FollowLinks returns the name to which a chain of symbolic links leads, existing or not.
func FollowLinks(name string) string {
	for range maxLinks {
		target, err := os.Readlink(name)
		if err != nil {
			break
		}
		if !strings.HasPrefix(target, "/") {
			target = Parent(name) + target
		}
		name = target
	}
	return name
}

// Parent returns a file's directory, ending in a slash. Unlike filepath.Dir it leaves ".."
// alone, which may follow a symbolic link.
func Parent(name string) string {
	if slash := strings.LastIndexByte(name, '/'); slash >= 0 {
		return name[:slash+1]
	}
	return "./"
}

// Remove deletes a file, never a directory.
func Remove(name string) error { return Retry(func() error { return unix.Unlink(name) }) }

// Rename renames a file and flushes the directories on both sides.
func Rename(oldName, newName string) error {
	if err := Retry(func() error { return unix.Rename(oldName, newName) }); err != nil {
		return err
	}
	err := syncDirectory(Parent(newName))
	if err == nil && Parent(oldName) != Parent(newName) {
		err = syncDirectory(Parent(oldName))
	}
	if err != nil {
		return fmt.Errorf("renamed, but not durably: %w", err)
	}
	return nil
}

func syncDirectory(name string) error {
	directory, err := os.Open(name)
	if err != nil {
		return err
	}
	defer directory.Close()
	// EINVAL comes from file systems whose directories have nothing to flush.
	if err := directory.Sync(); !errors.Is(err, unix.EINVAL) {
		return err
	}
	return nil
}

// Identity makes a file's ID from its inode number and something that tells it from the same
// number elsewhere. The result is never zero.
func Identity(inode, qualifier uint64) uint64 {
	const golden = 0x9E3779B97F4A7C15 // odd, so multiplying by it loses nothing
	return max(inode+qualifier*golden, 1)
}
