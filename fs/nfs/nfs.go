// Package nfs is the driver for NFS versions 3 and 4. Importing it registers it.
//
// An NFS client's page cache serves stale bytes, writes whole cached pages over other
// clients' bytes, and learns of a full disk long after the write. So this driver keeps file
// data out of that cache. Each read and write goes to the server with its exact range, and
// only atomic mode needs locks.
package nfs

import (
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
	"github.com/gompio/gompio/internal/diag"
)

// Rough figures for a server on the local network.
const (
	latency   = 500 * time.Microsecond
	bandwidth = 250 << 20
	// window is large because the client sends a request's pieces in parallel, then waits
	// for one commit.
	window = 16 << 20
)

func init() { driver.Register(New()) }

// New returns the driver named "nfs". It is a driver.Detector.
func New() driver.Driver { return nfs{} }

type nfs struct{}

func (nfs) Name() string { return "nfs" }

func (nfs) Magic() posix.StatfsType { return posix.MagicNFS }

func (nfs) Detect(name string) bool { return posix.MagicOf(name) == posix.MagicNFS }

func (nfs) Remove(name string) error {
	parent := refresh(name)
	if err := posix.Remove(name); err != nil {
		return err
	}
	parent.announceChange()
	return nil
}

func (nfs) Rename(oldName, newName string) error {
	from, to := refresh(oldName), refresh(newName)
	if err := posix.Rename(oldName, newName); err != nil {
		return err
	}
	from.announceChange()
	to.announceChange()
	return nil
}

func (nfs) Open(name string, options driver.OpenOptions) (driver.File, error) {
	parent := refresh(name)
	if target := posix.FollowLinks(name); target != name {
		parent = refresh(target)
	}
	descriptor := new(posix.File)
	err := descriptor.Open(name, posix.Access(options), 0)
	if err != nil {
		return nil, err
	}
	if options.Create && parent.mayHaveCreated(descriptor) {
		parent.announceChange()
	}
	traits, err := prepare(descriptor, name)
	if err != nil {
		_ = descriptor.Close() // nothing was written
		return nil, err
	}
	return &file{Handle: descriptor, traits: traits}, nil
}

// prepare takes a descriptor out of the client's cache, and describes it.
func prepare(descriptor *posix.File, name string) (driver.Traits, error) {
	magic, err := descriptor.Magic()
	if err != nil {
		return driver.Traits{}, err
	}
	onNFS := magic == posix.MagicNFS
	traits := driver.Traits{
		Readable: descriptor.Readable(), Remote: true, NoLocksReason: posix.NoLocksReason,
		Latency: latency, Bandwidth: bandwidth, Alignment: smallestWrite, Window: window,
		Hints: map[string]string{"direct_read": strconv.FormatBool(onNFS), "direct_write": strconv.FormatBool(onNFS)},
	}
	if onNFS {
		if err := bypassCache(descriptor.Fd()); err != nil {
			return traits, fmt.Errorf("cannot bypass the NFS client's cache, which would lose other clients' writes: %w", err)
		}
		describeMount(&traits, descriptor)
	} else {
		// A local disk would refuse direct transfers that are not aligned. The ID stays unknown:
		// this may be the server itself, which cannot tell what number its clients are given.
		diag.Explain("the nfs driver was named for a file that is not on NFS, so it uses the page cache", slog.String("file", name))
	}
	if traits.NoLocksReason == "" {
		traits.Locking = driver.CostlyLocks
	}
	return traits, nil
}

// file leaves out vectored calls, because the client would send each buffer in a request of
// its own. Its size is always fresh: a seek to the end of an uncached file asks the server.
type file struct {
	posix.Handle
	traits driver.Traits
}

func (f *file) Traits() driver.Traits { return f.traits }

// ReadAt keeps requests short, because the client pins a whole buffer and asks the server for
// all of it, however soon the file ends.
func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	return f.Handle.ReadAt(p[:min(len(p), window)], offset)
}
