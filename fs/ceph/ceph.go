// Package ceph is the driver for CephFS, through ceph-fuse or the kernel client. Importing it
// registers it.
//
// It gives a new file the striping of the hints, reports the layout that a file really has, and
// asks for file domains that give each object one writer.
//
// Under ceph-fuse the kernel keeps pages that another client has since overwritten. So reads bypass
// the page cache, except those of a read-only handle until its first Sync. Such a handle empties
// the cache when it opens, unless the file's size and time stamps are as they were when this
// process last knew the cache to be right: after it emptied it, or after its ranks wrote each byte
// exactly once. All reads bypass the daemon's own cache, which can keep old bytes if another client
// writes while it reads.
package ceph

import (
	"log/slog"
	"strconv"
	"sync/atomic"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
	"github.com/gompio/gompio/internal/diag"
)

const (
	driverName      = "ceph"
	layoutAttribute = "ceph.file.layout"
	// window is one object of the default layout. Larger requests are no faster.
	window = 4 << 20
	// smallestDomain was measured with scripts/cephbed. A lone writer buffers, and two send each write at once.
	smallestDomain = 32 << 20
)

func init() { driver.Register(New()) }

// New returns the driver named "ceph". It is a driver.Mounted.
func New() driver.Driver { return ceph{driverName} }

type ceph struct{ posix.Names }

func (d ceph) CreateLike(name, model string) error {
	return d.CreateWithLayout(name, model, 0, layoutAttribute)
}

func (d ceph) Open(name string, options driver.OpenOptions) (driver.File, error) {
	f := new(posix.File)
	if err := f.Open(d.Names, name, options, 0); err != nil {
		return nil, err
	}
	if f.Mount().Driver() != driverName {
		diag.Explain("the ceph driver was named for a file that is not on CephFS", slog.String("file", name))
		return f.Handle(), nil
	}
	l, err := layoutOf(f)
	if err != nil {
		warn("the layout cannot be read, so the striping hints are ignored", name, err.Error())
		return f.Handle(), nil
	}
	if options.Create && f.Stat().Size == 0 {
		l = restripe(f, name, l, options.Hints)
	}
	describe(f.Describe(), l)
	return f.Handle(), nil
}

// A knownLayout is that of a file with data in it, which can no longer change.
type knownLayout struct {
	mount *posix.Mount
	inode uint64
	layout
}

// lastLayout saves a round trip for a program that opens one file again and again.
var lastLayout atomic.Pointer[knownLayout]

func layoutOf(f *posix.File) (layout, error) {
	if last := lastLayout.Load(); last != nil && last.mount == f.Mount() && last.inode == f.Stat().Inode {
		return last.layout, nil
	}
	value := make([]byte, 1024)
	n, err := f.GetAttribute(layoutAttribute, value)
	if err != nil {
		return layout{}, err
	}
	l, err := parseLayout(string(value[:n]))
	if err == nil && f.Stat().Size > 0 {
		lastLayout.Store(&knownLayout{f.Mount(), f.Stat().Inode, l})
	}
	return l, err
}

// restripe gives an empty file the layout that the hints ask for, and returns the one that it has.
func restripe(f *posix.File, name string, old layout, hints map[string]string) layout {
	wanted, complaints := old.withHints(hints)
	for _, complaint := range complaints {
		warn("a striping hint does not suit CephFS", name, complaint)
	}
	if wanted == old {
		return old
	}
	if err := f.SetAttribute(layoutAttribute, []byte(wanted.String())); err != nil {
		warn("the striping hints were refused, so the file keeps its layout", name, err.Error())
		return old
	}
	return wanted
}

func describe(traits *driver.Traits, l layout) {
	traits.Alignment, traits.Window, traits.SmallestDomain = l.objectSize, window, smallestDomain
	if l.stripeCount > 1 {
		traits.Alignment, traits.StripeSize, traits.StripeCount = l.stripeUnit, l.stripeUnit, int(l.stripeCount)
	}
	traits.Hints = map[string]string{
		"striping_unit": strconv.FormatInt(l.stripeUnit, 10), "striping_factor": strconv.FormatInt(l.stripeCount, 10),
	}
}

func warn(message, name, cause string) {
	diag.Warn(message, slog.String("file", name), slog.String("cause", cause))
}
