// Package lustre is the driver for Lustre, in pure Go. Importing it registers it.
//
// It creates files with the striping hints, reports the layout that a file really has, and
// asks for file domains that follow the stripes. It has been tested against a simulator, and
// has not yet run on Lustre: docs/filesystems.md says how a site can check it.
package lustre

import (
	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/lustre"
	"github.com/gompio/gompio/fs/internal/posix"
)

func init() { driver.Register(New()) }

// New returns the driver named "lustre". It is a driver.Mounted.
func New() driver.Driver { return mounted{lustre.Name} }

type mounted struct{ posix.Names }

func (mounted) Open(name string, options driver.OpenOptions) (driver.File, error) {
	return lustre.Open(kernel{}, name, options)
}

// CreateLike copies the layout as a restore from a backup does, with all its components and pools.
func (d mounted) CreateLike(name, model string) error {
	return d.CreateWithLayout(name, model, lustre.DelayLayout, lustre.LayoutAttribute)
}

// kernel is the real lustre.System.
type kernel struct{}

func (kernel) Open(name string, options driver.OpenOptions, flags int) (lustre.Descriptor, error) {
	d := new(descriptor)
	if err := d.Open(lustre.Name, name, options, flags); err != nil {
		return nil, err
	}
	// Lustre honours O_NONBLOCK on files, so it must be on only if asked for.
	if err := unix.SetNonblock(d.Fd(), flags&unix.O_NONBLOCK != 0); err != nil {
		_ = d.Close() // nothing was written
		return nil, err
	}
	return d, nil
}

type descriptor struct{ posix.File }

func (d *descriptor) Ioctl(request uint, argument int) error {
	return posix.Retry(func() error { return unix.IoctlSetInt(d.Fd(), request, argument) })
}
