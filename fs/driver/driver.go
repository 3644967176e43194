// Package driver is the contract between the engine and a file system.
//
// A driver states one file system's facts and offers its primitives. Sieving, aggregation
// and retrying stay in the engine. Errors should wrap a syscall.Errno or an io/fs sentinel,
// from which the engine takes the MPI error class.
package driver

import (
	"context"
	"io/fs"
	"time"
)

// A Driver opens files on one kind of file system. It is safe for concurrent use.
type Driver interface {
	// Name is the driver's lower-case name, which is also its file-name prefix.
	Name() string
	// Open opens a file for one rank. Of the ranks that open a file together only one
	// creates it, and the others follow once it has.
	Open(name string, options OpenOptions) (File, error)
	// Remove deletes a file.
	Remove(name string) error
	// Rename replaces newName with oldName in one step, and makes the change durable.
	Rename(oldName, newName string) error
}

// A Detector is a Driver that can be chosen without being named.
type Detector interface {
	// Detect reports whether the file, which need not exist yet, is on this file system.
	Detect(name string) bool
}

// Directories is a Driver whose files lie in directories.
type Directories interface {
	// Mkdir makes a directory, and fails if the name is taken.
	Mkdir(name string) error
	// ReadDir lists a directory, sorted by name.
	ReadDir(name string) ([]fs.DirEntry, error)
	// RemoveDir deletes a directory, and fails with ENOTEMPTY unless it is empty.
	RemoveDir(name string) error
	// SyncDir makes a directory's entries durable.
	SyncDir(name string) error
}

// A Mounted driver serves a mounted file system, so its names are the operating system's paths.
type Mounted interface {
	Directories
	// CreateLike makes an empty file that can take the place of model. It has model's striping,
	// access list and permissions, with reading and writing added for its owner, and as much of
	// model's owner and group as the process may give. It fails if the name is taken.
	CreateLike(name, model string) error
}

// OpenOptions says how to open a file. There is no append flag: MPI's append mode only
// sets the first file pointers.
type OpenOptions struct {
	Read, Write       bool
	Create, Exclusive bool
	// Perm is the permission of a new file, before the umask.
	Perm fs.FileMode
	// Hints holds the hints in force under ROMIO's keys, with numbers in plain decimal and
	// switches as "true" or "false". The driver must not change it.
	Hints map[string]string
	// Token is not zero, is the same on all ranks of one open, and differs between opens.
	Token uint64
}

// A File is one rank's handle. It is safe for concurrent use.
type File interface {
	// ReadAt reads at most len(p) bytes. It may read fewer with no error, and returns
	// io.EOF only when the file ends before len(p) bytes.
	ReadAt(p []byte, offset int64) (int, error)
	// WriteAt writes at most len(p) bytes, and returns how many. It may write fewer with
	// no error. A gap that it leaves after the old end of the file reads as zeros.
	WriteAt(p []byte, offset int64) (int, error)
	// Size is the file's size now, including what other clients have synced.
	Size() (int64, error)
	// Truncate sets the size, up or down.
	Truncate(size int64) error
	// Allocate reserves storage for the first size bytes. It changes no data and never
	// shrinks the file.
	Allocate(size int64) error
	// Sync makes this handle's writes durable, and other clients' synced writes visible to
	// it. It works on a read-only handle, and on one that wrote nothing it need only refresh.
	Sync() error
	// Close makes this handle's writes visible to later opens on any client, or says why it
	// could not. It releases the handle and its locks, even when it returns an error.
	Close() error
	// Traits describes the file. It does not change while the file is open.
	Traits() Traits
}

// A Locker is a File with range locks, which the engine uses when Traits.Locking allows.
// Locks belong to the handle, not to the process, and the engine holds one at a time.
// Reads under a lock see all that was written under earlier locks.
type Locker interface {
	// Lock waits for the range, or for ctx to end. It tries once even if ctx has ended.
	Lock(ctx context.Context, offset, length int64, exclusive bool) error
	// Unlock releases exactly the range that Lock took.
	Unlock(offset, length int64) error
}

// A Vectored File moves one file range to or from several buffers in one request.
// Like ReadAt and WriteAt, its calls may stop short.
type Vectored interface {
	ReadvAt(buffers [][]byte, offset int64) (int, error)
	WritevAt(buffers [][]byte, offset int64) (int, error)
}

// A Reserver is a File that writes faster when it is told of large writes ahead.
type Reserver interface {
	// Reserve is advice that the whole range is about to be written. It changes neither the
	// data nor the size, and leaves any error for the write to report.
	Reserve(offset, length int64)
}

// A CacheKeeper is a File whose client can keep what it wrote for a later open, if no other rank
// wrote the same bytes. The engine calls both methods after Close.
type CacheKeeper interface {
	// Digest sums up the ranges that this handle wrote.
	Digest() uint64
	// Keep takes the wrapping sum of the digests of all ranks of the open.
	Keep(sum uint64)
}

// Locking says what a file's range locks are good for.
type Locking int

const (
	// NoLocks means that locks are missing, or do not hold between clients.
	NoLocks Locking = iota
	// CostlyLocks hold between clients but take a round trip.
	CostlyLocks
	// CheapLocks hold between all handles, and never leave the host.
	CheapLocks
)

// Traits are the facts from which the engine plans. The zero value is safe for any file.
type Traits struct {
	// ID tells files apart. It is the same through every path, mount and client of one
	// file. Zero means unknown.
	ID uint64
	// Readable says that reads work even if only Write was asked for. Sieved writes need it.
	Readable bool
	// Locking says what the file's locks are good for, and NoLocksReason why it has none.
	Locking       Locking
	NoLocksReason string
	// Remote says that the file is on a server, so an open costs a round trip and a removed file
	// may vanish under its open handles.
	Remote bool
	// Coherent says that a write is visible to every handle once it has returned, with no Sync.
	Coherent bool
	// MustMatch has to be the same on all ranks of an open, or that fails with MismatchReason.
	// It is for a file system that loses bytes when some of its clients share a file.
	MustMatch      uint64
	MismatchReason string
	// Mappable says that the file is a Mapper whose mappings show at once what any process
	// reads and writes.
	Mappable bool
	// MappingFillsHoles says that even a read of a mapped hole takes space, as it does on tmpfs.
	MappingFillsHoles bool
	// SmallestDomain is how many bytes one client moves faster than several do, where clients that
	// share a file stop caching it.
	SmallestDomain int64
	// Latency is the rough fixed cost of one request, and Bandwidth the rough bytes per
	// second of one client. Zero means those of a local page cache.
	Latency   time.Duration
	Bandwidth int64
	// QueueDepth is how many requests one rank should keep in flight. Zero lets the engine choose.
	QueueDepth int
	// Alignment is the boundary on which file domains should meet.
	Alignment int64
	// Window is the request size that suits collective I/O. Zero lets the engine choose.
	Window int64
	// StripeSize and StripeCount, when set, ask for stripe-cyclic file domains in place of
	// even blocks.
	StripeSize  int64
	StripeCount int
	// Hints are the driver's hints as they really took effect, for the file's Info.
	Hints map[string]string
}
