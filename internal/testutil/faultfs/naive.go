package faultfs

import (
	"io/fs"

	"github.com/spf13/afero"

	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/fs/driver"
)

// Naive returns a driver that makes plain system calls, whatever the file system. A test of a
// shared file system uses it to show that there is something to get wrong.
func Naive() driver.Driver { return aferofs.New(disguised{afero.NewOsFs()}) }

// disguised keeps aferofs from seeing that its files are the operating system's.
type disguised struct{ afero.Fs }

func (d disguised) OpenFile(name string, flags int, perm fs.FileMode) (afero.File, error) {
	f, err := d.Fs.OpenFile(name, flags, perm)
	if err != nil {
		return nil, err
	}
	return struct{ afero.File }{f}, nil
}
