// Package disk reaches files and folders through the driver that mpiio would use for them, and
// replaces them atomically. Nothing in it is collective.
package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gompio/gompio/checkpoint/internal/errs"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/mpiio"
)

// A Path names a file or a folder.
type Path struct {
	at      mpiio.Location
	options []mpiio.Option
}

// Locate finds the driver for a name. If the name is relative, it counts from the folder given, if any.
func Locate(name, from string, options []mpiio.Option) (Path, error) {
	at, err := mpiio.Locate(name, options...)
	if err == nil && at.System && from != "" && !filepath.IsAbs(at.Path) {
		at, err = mpiio.Locate(at.Prefix+from+"/"+at.Path, options...)
	}
	return Path{at, options}, err
}

// Name returns the name for mpiio.
func (p Path) Name() string { return p.at.Prefix + p.at.Path }

// With returns another path of the same driver.
func (p Path) With(path string) Path {
	p.at.Path = path
	return p
}

// String returns the path without the driver's prefix.
func (p Path) String() string { return p.at.Path }

// Paths are never cleaned, since "link/.." is not ".".
func (p Path) split() (folder, base string) {
	return filepath.Split(cmp.Or(strings.TrimRight(p.at.Path, "/"), "/"))
}

// Base returns the last element.
func (p Path) Base() string {
	_, base := p.split()
	return base
}

// Parent returns the folder that p is in.
func (p Path) Parent() Path {
	folder, _ := p.split()
	return p.With(cmp.Or(folder, "."))
}

// Sibling returns another name in the folder that p is in.
func (p Path) Sibling(base string) Path {
	folder, _ := p.split()
	return p.With(folder + base)
}

// Join returns a name in the folder p.
func (p Path) Join(name string) Path {
	if name == "" {
		return p
	}
	return p.With(strings.TrimRight(p.at.Path, "/") + "/" + name)
}

func (p Path) describe(verb string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); err == nil || named {
		return err
	}
	return &fs.PathError{Op: verb, Path: p.at.Path, Err: err}
}

// Missing reports whether an error says that there is no such file, or something else in its place.
func Missing(err error) bool {
	return isAny(err, fs.ErrNotExist, syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.ESPIPE)
}

// Unreadable reports whether an error says that the disk has lost something. Ext4 and XFS give
// EBADMSG for a wrong checksum of their own.
func Unreadable(err error) bool { return isAny(err, syscall.EIO, syscall.EBADMSG) }

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// A File is open on one rank.
type File struct {
	driver.File
	path Path
}

func (p Path) open(options driver.OpenOptions) (File, error) {
	options.Perm, options.Token = 0o666, rand.Uint64()|1
	f, err := p.at.Driver.Open(p.at.Path, options)
	return File{f, p}, p.describe("open", err)
}

// Open opens a file for reading, and tells its size.
func (p Path) Open() (f File, size int64, err error) {
	if f, err = p.open(driver.OpenOptions{Read: true}); err != nil {
		return File{}, 0, err
	}
	if size, err = f.Size(); err != nil {
		_ = f.Close() // Nothing was written.
		return File{}, 0, p.describe("stat", err)
	}
	return f, size, nil
}

// ReadFull fills data. A file that is too short for that is damaged.
func (f File) ReadFull(data []byte, offset int64) error {
	for len(data) > 0 {
		n, err := f.ReadAt(data, offset)
		switch data, offset = data[n:], offset+int64(n); {
		case len(data) == 0, errors.Is(err, syscall.EINTR):
		case errors.Is(err, io.EOF), err == nil && n == 0:
			return errs.Corrupt("it was cut to %d bytes while it was read", offset)
		case err != nil:
			return f.path.describe("read", err)
		}
	}
	return nil
}

func (f File) writeFull(data []byte) error {
	for done := 0; done < len(data); {
		n, err := f.WriteAt(data[done:], int64(done))
		if err == nil && n == 0 {
			err = io.ErrShortWrite
		}
		if done += n; err != nil && !errors.Is(err, syscall.EINTR) {
			return f.path.describe("write", err)
		}
	}
	return nil
}

func (f File) writeDurably(data []byte) error {
	if err := f.writeFull(data); err != nil {
		return err
	}
	return f.path.describe("sync", f.Sync())
}

// ReadFile returns a file's content. One that is longer than limit is damaged.
func (p Path) ReadFile(limit int64) ([]byte, error) {
	f, size, err := p.Open()
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if size > limit {
		return nil, errs.Corrupt("it has %d bytes, and the limit is %d", size, limit)
	}
	content := make([]byte, size)
	return content, f.ReadFull(content, 0)
}

// WriteFile creates a file, and syncs it.
func (p Path) WriteFile(content []byte) error {
	f, err := p.open(driver.OpenOptions{Write: true, Create: true, Exclusive: true})
	if err != nil {
		return err
	}
	return cmp.Or(f.writeDurably(content), p.describe("close", f.Close()))
}

// Rename moves a file or a folder, durably.
func (p Path) Rename(to Path) error {
	return p.describe("rename", p.at.Driver.Rename(p.at.Path, to.at.Path))
}

func (p Path) remove() error { return p.describe("remove", p.at.Driver.Remove(p.at.Path)) }

func (p Path) withFolders(verb string, do func(driver.Directories, string) error) error {
	folders, ok := p.at.Driver.(driver.Directories)
	if !ok {
		return fmt.Errorf("%w: driver %s has no folders: it is no driver.Directories", errors.ErrUnsupported, p.at.Driver.Name())
	}
	return p.describe(verb, do(folders, p.at.Path))
}

// List returns a folder's entries, sorted by name.
func (p Path) List() (entries []fs.DirEntry, err error) {
	err = p.withFolders("list", func(d driver.Directories, name string) (err error) {
		entries, err = d.ReadDir(name)
		return err
	})
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// Gone reports whether there is certainly nothing of that name.
func (p Path) Gone() bool {
	_, err := p.List()
	return errors.Is(err, fs.ErrNotExist)
}

// Refresh makes this host look p up anew. An NFS client remembers for a minute that a name was missing,
// or what it led to, unless the folder is opened. Any error is left to the use of p.
func (p Path) Refresh() {
	if parent := p.Parent(); p.at.System && parent.at.Path != p.at.Path && errors.Is(parent.openFolder(), fs.ErrNotExist) {
		parent.Refresh()
	}
}

func (p Path) openFolder() error {
	fd, err := syscall.Open(p.at.Path, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return syscall.Close(fd)
}

// Mkdir makes a folder.
func (p Path) Mkdir() error { return p.withFolders("mkdir", driver.Directories.Mkdir) }

// SyncDir makes a folder's entries durable.
func (p Path) SyncDir() error { return p.withFolders("sync", driver.Directories.SyncDir) }

// MkdirAll makes a folder and any that are missing above it, durably.
func (p Path) MkdirAll() error {
	err := p.Mkdir()
	if errors.Is(err, fs.ErrNotExist) && p.Parent().at.Path != p.at.Path {
		if err = p.Parent().MkdirAll(); err == nil {
			err = p.Mkdir()
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return p.Parent().SyncDir()
}

// removeAll follows no link.
func (p Path) removeAll(isFolder bool) error {
	if !isFolder {
		return ignoreAbsence(p.remove())
	}
	entries, err := p.List()
	for _, entry := range entries {
		err = cmp.Or(err, p.Join(entry.Name()).removeAll(entry.IsDir()))
	}
	if err == nil {
		err = p.withFolders("remove", driver.Directories.RemoveDir)
	}
	return ignoreAbsence(err)
}

func ignoreAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
