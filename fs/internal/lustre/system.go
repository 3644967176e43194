// Package lustre is the Lustre driver, written against the few system calls that it needs so
// that a simulator can stand in for the kernel.
package lustre

import (
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
)

// Numbers from Lustre's interface to user programs.
const (
	// DelayLayout is the open flag that creates a file without a layout.
	DelayLayout = 0x2100
	// LayoutAttribute holds a file's layout.
	LayoutAttribute = "lustre.lov"
	// maxLayoutSize is the largest extended attribute.
	maxLayoutSize = 64 << 10
	// The ioctls. Setting the attribute would also give a layout, but takes OST 0 to mean any.
	setLayout = 0x4008669A
	groupLock = 0x4008669E
)

// A System is a Lustre client.
type System interface {
	Open(name string, options driver.OpenOptions, flags int) (Descriptor, error)
}

// A Descriptor is a Lustre client's calls on an open file.
type Descriptor interface {
	posix.Handle
	Stat() posix.Stat
	GetAttribute(name string, value []byte) (int, error)
	Ioctl(request uint, argument int) error
	IoctlBuffer(request uint, argument []byte) error
	// DropCache forgets the clean cached pages of a range.
	DropCache(offset, length int64) error
}
