// Package aferofs makes a driver of any afero.Fs, so that a program's parallel I/O can be
// tested in memory with goroutine ranks.
//
// Files in afero's memory file system have range locks, shared by all their handles in the
// process. They store their holes as zeros, so a call that would leave a gap of more than
// 1 GiB fails with EFBIG. Other afero files have no locks, since another process may have
// them open.
package aferofs

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/spf13/afero"

	"github.com/gompio/gompio/fs/driver"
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
	return newFile(inner, info, readable, options.Write), nil
}

func (a *adapter) Remove(name string) error {
	naming.Lock()
	defer naming.Unlock()
	if a.isDirectory(name) {
		return syscall.EISDIR
	}
	return a.files.Remove(name)
}

// Rename is as durable as the file system makes it: afero has no call to flush a directory.
func (a *adapter) Rename(oldName, newName string) error {
	naming.Lock()
	defer naming.Unlock()
	if _, err := a.files.Stat(oldName); err != nil {
		return err
	}
	if a.isDirectory(newName) {
		return syscall.EISDIR
	}
	return a.files.Rename(oldName, newName)
}

func (a *adapter) isDirectory(name string) bool {
	is, err := afero.IsDir(a.files, name)
	return is && err == nil
}
