// Package aferofs makes a driver of any afero.Fs, so that a program's parallel I/O can be
// tested in memory with goroutine ranks.
//
// Files in afero's memory file system have range locks, shared by all their handles in the
// process. They store their holes as zeros, so a call that would leave a gap of more than
// 1 GiB fails with EFBIG. That file system makes missing directories and ignores permissions.
//
// The operating system's files are read and written by package ufs. Any other kind has no locks,
// is not taken to be coherent, and is flushed when it is closed.
package aferofs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/spf13/afero"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/ufs"
)

// naming orders the calls that change names, because afero's memory file system checks a
// name and acts on it in two steps. Ranks may each make a driver of one afero.Fs.
var naming sync.Mutex

// New returns a driver named "afero" for the files of a file system.
func New(files afero.Fs) driver.Driver { return &adapter{files} }

type adapter struct{ files afero.Fs }

func (*adapter) Name() string { return "afero" }

func (a *adapter) Open(name string, options driver.OpenOptions) (driver.File, error) {
	if name == "" {
		return nil, syscall.ENOENT // afero would take it for the root
	}
	flags := 0
	if options.Create {
		naming.Lock()
		defer naming.Unlock()
		flags = os.O_CREATE
		if options.Exclusive {
			flags |= os.O_EXCL
		}
	}
	mode := os.O_RDONLY
	if options.Write {
		mode = os.O_RDWR
	}
	inner, err := a.files.OpenFile(name, flags|mode, options.Perm)
	readable := err == nil
	if options.Write && !options.Read && errors.Is(err, fs.ErrPermission) {
		inner, err = a.files.OpenFile(name, flags|os.O_WRONLY, options.Perm)
	}
	if err != nil {
		return nil, err
	}
	info, err := inner.Stat()
	if err == nil && info.IsDir() {
		err = syscall.EISDIR
	}
	if err != nil {
		_ = inner.Close() // nothing was written
		return nil, err
	}
	if real, ok := systemFile(inner); ok {
		options.Create, options.Exclusive = false, false
		// A file that was made without the right to write cannot be opened again.
		if f, err := ufs.New().Open(real.Name(), options); !errors.Is(err, fs.ErrPermission) {
			_ = inner.Close() // nothing was written
			return f, err
		}
	}
	return newFile(inner, info, readable, options.Write), nil
}

// systemFile finds the operating system's file behind afero's, if nothing lies between them.
func systemFile(f afero.File) (*os.File, bool) {
	switch f := f.(type) {
	case *os.File:
		return f, true
	case *afero.BasePathFile:
		return systemFile(f.File)
	}
	return nil, false
}

func (a *adapter) Remove(name string) error {
	naming.Lock()
	defer naming.Unlock()
	if a.isDirectory(name) {
		return syscall.EISDIR
	}
	return a.files.Remove(name)
}

func (a *adapter) Rename(oldName, newName string) error {
	naming.Lock()
	defer naming.Unlock()
	if _, err := a.files.Stat(oldName); err != nil {
		return err
	}
	if a.isDirectory(newName) {
		return syscall.EISDIR
	}
	if err := a.files.Rename(oldName, newName); err != nil {
		return err
	}
	return cmp.Or(a.SyncDir(filepath.Dir(newName)), a.SyncDir(filepath.Dir(oldName)))
}

func (a *adapter) Mkdir(name string) error {
	naming.Lock()
	defer naming.Unlock()
	return a.files.Mkdir(name, 0o777)
}

func (a *adapter) ReadDir(name string) ([]fs.DirEntry, error) {
	naming.Lock()
	defer naming.Unlock()
	return a.list(name)
}

// list reads each entry's name now, since afero's own entries follow a rename.
func (a *adapter) list(name string) ([]fs.DirEntry, error) {
	infos, err := afero.ReadDir(a.files, name)
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = entry{fs.FileInfoToDirEntry(info), info.Name()}
	}
	return entries, err
}

type entry struct {
	fs.DirEntry
	name string
}

func (e entry) Name() string { return e.name }

func (a *adapter) RemoveDir(name string) error {
	naming.Lock()
	defer naming.Unlock()
	entries, err := a.list(name)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return syscall.ENOTEMPTY
	}
	return a.files.Remove(name)
}

// SyncDir flushes a directory that the operating system has.
func (a *adapter) SyncDir(name string) error {
	directory, err := a.files.Open(name)
	if err != nil {
		return err
	}
	defer directory.Close()
	if _, real := systemFile(directory); !real {
		return nil
	}
	return directory.Sync()
}

func (a *adapter) isDirectory(name string) bool {
	is, err := afero.IsDir(a.files, name)
	return is && err == nil
}
