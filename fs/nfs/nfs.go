// Package nfs is the driver for NFS versions 3 and 4. Importing it registers it.
//
// An NFS client's page cache serves stale bytes, writes whole cached pages over other
// clients' bytes, and learns of a full disk long after the write. So this driver keeps file
// data out of that cache. Each read and write goes to the server with its exact range, and
// takes no lock. The price is a round trip for each request, so several are kept in flight.
//
// A client also remembers what each name led to, until it sees the directory's time stamp
// change. So the driver asks the server about the directory before each open. Two changes within
// one tick of the server's clock leave one stamp; the driver then touches the directory until
// the stamp moves.
//
// On a mount with nolock, local_lock=all or local_lock=posix, locks succeed without asking the
// server, so the driver offers none.
package nfs

import (
	"fmt"
	"io/fs"
	"log/slog"
	"strings"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
	"github.com/gompio/gompio/internal/diag"
)

const driverName = "nfs"

// window is large because the client sends a request's pieces in parallel, then waits for one commit.
const window = 16 << 20

func init() { driver.Register(New()) }

// New returns the driver named "nfs". It is a driver.Mounted.
func New() driver.Driver { return nfs{driverName} }

type nfs struct{ posix.Names }

func (d nfs) Remove(name string) error {
	return changing(name, func() error { return d.Names.Remove(name) })
}

func (d nfs) Rename(oldName, newName string) error {
	return changing(oldName, func() error {
		return changing(newName, func() error { return d.Names.Rename(oldName, newName) })
	})
}

func (d nfs) CreateLike(name, model string) error {
	return changing(name, func() error { return d.Names.CreateLike(name, model) })
}

func (d nfs) Mkdir(name string) error {
	return changing(name, func() error { return d.Names.Mkdir(name) })
}

func (d nfs) RemoveDir(name string) error {
	return changing(name, func() error { return d.Names.RemoveDir(name) })
}

func (d nfs) ReadDir(name string) ([]fs.DirEntry, error) {
	refresh(strings.TrimRight(name, "/"))
	return d.Names.ReadDir(name)
}

// changing makes a change to a name, from the server's view of it and so that other clients notice.
func changing(name string, change func() error) error {
	parent := refresh(strings.TrimRight(name, "/"))
	if err := change(); err != nil {
		return err
	}
	parent.announceChange()
	return nil
}

func (d nfs) Open(name string, options driver.OpenOptions) (driver.File, error) {
	parent := refresh(name)
	if target := posix.FollowLinks(name); target != name {
		parent = refresh(target)
	}
	f := new(posix.File)
	if err := f.Open(d.Names, name, options, 0); err != nil {
		return nil, err
	}
	if options.Create && parent.mayHaveCreated(f) {
		parent.announceChange()
	}
	if f.Mount().Driver() != driverName {
		describeOnServer(f.Describe())
		diag.Explain("the nfs driver was named for a file that is not on NFS", slog.String("file", name))
		return f.Handle(), nil
	}
	if err := f.BypassCache(); err != nil {
		_ = f.Close() // nothing was written
		return nil, fmt.Errorf("cannot bypass the NFS client's cache, which would lose other clients' writes: %w", err)
	}
	describe(f)
	return f.Handle(), nil
}
