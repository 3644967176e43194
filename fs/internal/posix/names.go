package posix

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is how many symbolic links Linux follows.
const maxLinks = 40

// Names is a driver's name, and its calls on the operating system's paths.
type Names string

// Name is the driver's name.
func (n Names) Name() string { return string(n) }

// Remove deletes a file, never a directory.
func (Names) Remove(name string) error {
	return onFreshName(name, func() error { return sysUnlink(name) })
}

// Rename renames a file or a directory, and flushes the directories on both sides.
func (n Names) Rename(oldName, newName string) error {
	if err := onFreshName(oldName, func() error { return sysRename(oldName, newName) }); err != nil {
		return err
	}
	err := n.SyncDir(Parent(newName))
	if err == nil && Parent(oldName) != Parent(newName) {
		err = n.SyncDir(Parent(oldName))
	}
	if err != nil {
		return fmt.Errorf("renamed, but not durably: %w", err)
	}
	return nil
}

// onFreshName makes a call again if the client may only have remembered that name was missing.
func onFreshName(name string, call func() error) error {
	err := Retry(call)
	if errors.Is(err, unix.ENOENT) && lookUpAgain(MountOf(name), name) {
		return Retry(call)
	}
	return err
}

// Mkdir makes a directory.
func (Names) Mkdir(name string) error { return Retry(func() error { return unix.Mkdir(name, 0o777) }) }

// ReadDir lists a directory, sorted by name.
func (Names) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

// RemoveDir deletes an empty directory.
func (Names) RemoveDir(name string) error { return Retry(func() error { return unix.Rmdir(name) }) }

// SyncDir makes a directory's entries durable.
func (Names) SyncDir(name string) error {
	fd, err := retry(func() (int, error) { return unix.Open(name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0) })
	if errors.Is(err, unix.ENOENT) && wrapped() {
		return nil // Only the wrapper has it.
	}
	if err != nil {
		return err
	}
	if err = Retry(func() error { return flushDirectory(fd) }); errors.Is(err, unix.EINVAL) {
		err = nil // from a file system whose directories have nothing to flush
	}
	return cmp.Or(err, unix.Close(fd))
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
