package lustresim

import (
	"context"
	"io"
	"slices"
	"syscall"
	"unsafe"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
)

// largestFile is of the order of Lustre's.
const largestFile = 1 << 55

type descriptor struct {
	*Cluster
	client                        *client
	file                          *inode
	writable, direct, nonblocking bool
	closed, crowded               bool
	group                         int
	// cache holds pages by file offset, only under a group lock. At other times extent locks
	// keep caches coherent, so none is needed to see what a program would.
	cache map[int64]*cachedPage
	// knownSize grows with the client's own writes and with each lock that it is granted. A
	// group lock is the last.
	knownSize int64
}

type cachedPage struct {
	data     []byte
	dirtyEnd int64 // the page is written back from its start to here
}

// enter locks the cluster and waits until no other group's lock shuts the descriptor out.
func (d *descriptor) enter(group int) error {
	d.mutex.Lock()
	for !d.closed && d.file.holders > 0 && d.file.group != group {
		if d.nonblocking {
			return syscall.EAGAIN
		}
		d.released.Wait()
	}
	if d.closed {
		return syscall.EBADF
	}
	return nil
}

func (d *descriptor) check(p []byte, offset int64) error {
	address := int64(uintptr(unsafe.Pointer(unsafe.SliceData(p))))
	if offset < 0 || d.direct && (address|offset|int64(len(p)))%pageSize != 0 {
		return syscall.EINVAL
	}
	return nil
}

func (d *descriptor) ReadAt(p []byte, offset int64) (int, error) {
	defer d.mutex.Unlock()
	if err := d.enter(d.group); err != nil || len(p) == 0 {
		return 0, err
	}
	if err := d.check(p, offset); err != nil {
		return 0, err
	}
	if offset >= d.file.size {
		return 0, io.EOF
	}
	return d.move(p[:min(int64(len(p)), d.file.size-offset)], offset, false), nil
}

func (d *descriptor) WriteAt(p []byte, offset int64) (int, error) {
	defer d.mutex.Unlock()
	if err := d.enterToWrite(offset); err != nil || len(p) == 0 {
		return 0, err
	}
	if err := d.check(p, offset); err != nil {
		return 0, err
	}
	return d.move(p, offset, true), nil
}

func (d *descriptor) enterToWrite(offset int64) error {
	switch err := d.enter(d.group); {
	case err != nil:
		return err
	case !d.writable || d.file.layout == nil:
		return syscall.EBADF
	case offset < 0:
		return syscall.EINVAL
	case offset > largestFile:
		return syscall.EFBIG
	}
	return nil
}

func (d *descriptor) move(p []byte, offset int64, write bool) int {
	d.stats.Requests = append(d.stats.Requests, Request{write, d.direct, offset, int64(len(p))})
	if d.group == 0 || d.direct {
		d.transfer(d.client, d.file, p, offset, write, d.group == 0)
		return len(p)
	}
	start := offset % pageSize
	cached := d.cache[offset-start]
	if cached == nil {
		cached = &cachedPage{data: make([]byte, pageSize)}
		if !write || offset-start < d.knownSize { // Else the client takes the page for zeros.
			d.transfer(d.client, d.file, cached.data, offset-start, false, false)
		}
		d.cache[offset-start] = cached
	}
	if !write {
		return copy(p, cached.data[start:])
	}
	n := copy(cached.data[start:], p)
	d.knownSize = max(d.knownSize, offset+int64(n))
	cached.dirtyEnd = min(d.knownSize-(offset-start), pageSize)
	return n
}

func (d *descriptor) flush() {
	for offset, cached := range d.cache {
		if cached.dirtyEnd > 0 {
			d.transfer(d.client, d.file, cached.data[:cached.dirtyEnd], offset, true, false)
			cached.dirtyEnd = 0
		}
	}
}

func (d *descriptor) DropCache(offset, length int64) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for at, cached := range d.cache {
		if cached.dirtyEnd == 0 && at >= offset && at+pageSize <= offset+length {
			delete(d.cache, at)
		}
	}
	return nil
}

func (d *descriptor) Size() (int64, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		return 0, syscall.EBADF
	}
	return d.file.size, nil
}

func (d *descriptor) Truncate(size int64) error {
	defer d.mutex.Unlock()
	if err := d.enterToWrite(size); err != nil {
		return err
	}
	d.flush()
	clear(d.cache)
	d.file.truncate(size)
	d.knownSize = size
	return nil
}

func (d *descriptor) Allocate(size int64) error {
	defer d.mutex.Unlock()
	if err := d.enterToWrite(size); err != nil {
		return err
	}
	d.file.size = max(d.file.size, size)
	return nil
}

func (d *descriptor) Sync() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		return syscall.EBADF
	}
	d.flush()
	return nil
}

// Close also forgets the client's extent locks, so that one open's counts do not depend on the last.
func (d *descriptor) Close() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		return syscall.EBADF
	}
	d.closed = true
	d.leaveGroup()
	d.file.flocks.UnlockAll(d)
	for o := range d.file.objects() {
		o.locks = slices.DeleteFunc(o.locks, func(held extentLock) bool { return held.owner == d.client })
		delete(o.writers, d.client)
	}
	return nil
}

func (d *descriptor) Traits() driver.Traits {
	traits := posix.NewMount("lustre", d.config.Flock).Traits()
	traits.ID, traits.Readable = d.file.number, true
	return traits
}

func (d *descriptor) Stat() posix.Stat { return posix.Stat{Inode: d.file.number} }

func (d *descriptor) lockError() error {
	if d.config.Flock == "noflock" {
		return syscall.ENOSYS
	}
	return nil
}

// Lock always succeeds on a localflock mount, since no two handles share a client.
func (d *descriptor) Lock(ctx context.Context, offset, length int64, exclusive bool) error {
	if d.config.Flock != "flock" {
		return d.lockError()
	}
	return d.file.flocks.Lock(ctx, d, offset, length, exclusive)
}

func (d *descriptor) Unlock(offset, length int64) error {
	d.file.flocks.Unlock(d, offset, length)
	return d.lockError()
}

func (d *descriptor) GetAttribute(name string, value []byte) (int, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if name != "lustre.lov" || d.file.layout == nil {
		return 0, syscall.ENODATA
	}
	encoded := encodeLayout(d.file.layout)
	if len(encoded) > len(value) {
		return 0, syscall.ERANGE
	}
	return copy(value, encoded), nil
}

func (d *descriptor) IoctlBuffer(request uint, argument []byte) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if request != 0x4008669A {
		return syscall.ENOTTY
	}
	return d.setLayout(d.file, argument)
}

func (d *descriptor) Ioctl(request uint, id int) error {
	if request != 0x4008669E {
		return syscall.ENOTTY
	}
	if id == 0 || d.group != 0 {
		return syscall.EINVAL
	}
	if d.crowded && d.nonblocking {
		d.crowded = false
		return syscall.EAGAIN
	}
	defer d.mutex.Unlock()
	if err := d.enter(id); err != nil {
		return err
	}
	d.group, d.file.group, d.cache = id, id, map[int64]*cachedPage{}
	d.knownSize = d.file.size
	d.file.holders++
	return nil
}

func (d *descriptor) leaveGroup() {
	if d.group != 0 {
		d.flush()
		d.group, d.cache = 0, nil
		d.file.holders--
		d.released.Broadcast()
	}
}
