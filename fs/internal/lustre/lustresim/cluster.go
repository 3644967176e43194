// Package lustresim stands in for Lustre under the driver's system calls. It keeps striped,
// sparse objects, speaks the binary layouts, gives the documented errors, and counts the
// extent locks that clients take from each other. It shares no layout code with the driver.
package lustresim

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/byterange"
	"github.com/gompio/gompio/fs/internal/lustre"
	"github.com/gompio/gompio/fs/internal/posix"
)

// Config describes a file system. Its zero value is a usual one.
type Config struct {
	// OSTs is the number of object storage targets, 8 if zero.
	OSTs int
	// Flock is the mount's option: "flock" (also if empty), "localflock" or "noflock".
	Flock string
	// Default is the layout of a file that asks for none: one 1 MiB stripe if empty, and a
	// composite layout if it has several components.
	Default []Component
	// Crowded refuses a nonblocking descriptor's first request for a group lock, as a client
	// does while it serves the same request of another process.
	Crowded bool
}

// A Component is the striping of a file up to an offset.
type Component struct {
	End         int64 // zero in the last component
	StripeSize  int64
	StripeCount int // -1 for all OSTs
	OnMDT       bool
	Pool        string
}

// A Request is one read or write as the client's kernel received it.
type Request struct {
	Write, Direct  bool
	Offset, Length int64
}

// Stats count what the clients have done.
type Stats struct {
	Requests []Request
	// Conflicts is how often a client had to give up an extent lock to another.
	Conflicts int
	// MostWriters is the largest number of clients that wrote to one object.
	MostWriters int
}

// A Cluster is a file system. A name needs no directory.
type Cluster struct {
	config Config

	mutex    sync.Mutex
	released *sync.Cond // a group lock was given up
	names    map[string]*inode
	inodes   uint64
	nextOST  int
	stats    Stats
}

type inode struct {
	number  uint64
	size    int64
	layout  []*component // nil until it is set, or the file is opened for writing
	flocks  byterange.Table[*descriptor]
	group   int // the id of the group lock, while it has holders
	holders int
}

// New returns an empty file system.
func New(config Config) *Cluster {
	config.OSTs, config.Flock = cmp.Or(config.OSTs, 8), cmp.Or(config.Flock, "flock")
	if len(config.Default) == 0 {
		config.Default = []Component{{StripeSize: defaultStripeSize, StripeCount: 1}}
	}
	c := &Cluster{config: config, names: map[string]*inode{}}
	c.released = sync.NewCond(&c.mutex)
	return c
}

// Stats returns the counts so far.
func (c *Cluster) Stats() Stats {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	stats := c.stats
	stats.Requests = slices.Clone(stats.Requests)
	return stats
}

// ResetStats starts the counts again.
func (c *Cluster) ResetStats() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.stats = Stats{}
}

// Driver returns the Lustre driver on this file system. Each open is a client of its own,
// as if every rank had a node to itself.
func (c *Cluster) Driver() driver.Driver { return simulated{c} }

// Client returns the system calls of a new client.
func (c *Cluster) Client() lustre.System { return &client{cluster: c} }

type simulated struct{ *Cluster }

func (simulated) Name() string { return lustre.Name }

func (s simulated) Open(name string, options driver.OpenOptions) (driver.File, error) {
	return lustre.Open(s.Client(), name, options)
}

func (s simulated) Remove(name string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.names[key(name)] == nil {
		return syscall.ENOENT
	}
	delete(s.names, key(name))
	return nil
}

func (s simulated) Rename(oldName, newName string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	file := s.names[key(oldName)]
	if file == nil {
		return syscall.ENOENT
	}
	delete(s.names, key(oldName))
	s.names[key(newName)] = file
	return nil
}

type client struct{ cluster *Cluster }

func (cl *client) Open(name string, options driver.OpenOptions, flags int) (lustre.Descriptor, error) {
	const delayLayout = 0x2100
	c := cl.cluster
	c.mutex.Lock()
	defer c.mutex.Unlock()
	file := c.names[key(name)]
	switch {
	case c.isDirectory(name):
		return nil, syscall.EISDIR
	case file == nil && (!options.Create || name == ""):
		return nil, syscall.ENOENT
	case file == nil:
		c.inodes++
		file = &inode{number: c.inodes}
		c.names[key(name)] = file
	case options.Create && options.Exclusive:
		return nil, syscall.EEXIST
	}
	if file.layout == nil && options.Write && flags&delayLayout != delayLayout {
		file.layout = c.newLayout(c.config.Default, anyOST)
	}
	return &descriptor{
		Cluster: c, client: cl, file: file, writable: options.Write,
		direct: flags&posix.DirectFlag != 0, nonblocking: flags&syscall.O_NONBLOCK != 0, crowded: c.config.Crowded,
	}, nil
}

// isDirectory reports whether a name has files in it.
func (c *Cluster) isDirectory(name string) bool {
	for other := range c.names {
		if name != "" && filepath.Dir(other) == key(name) {
			return true
		}
	}
	return false
}

// key spells a name in one way. Like the kernel, it starts from the working directory.
func key(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		return absolute
	}
	return name
}
