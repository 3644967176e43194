package lustre

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"syscall"
	"time"

	"github.com/gompio/gompio/fs/internal/posix"
)

const (
	// pageLocks is where each page has one byte to lock: far above any data, so that these
	// locks never meet or release the engine's.
	pageLocks = 1 << 62
	// pageLockTimeout is longer than Lustre takes to evict a dead client.
	pageLockTimeout = 10 * time.Minute
	// joinTimeout is how long the group lock is asked for. A client gives the same refusal for
	// another group's lock as while another of its ranks is joining this one.
	joinTimeout = 10 * time.Second
)

// A group is a handle's share in a group lock. Its holders take no extent locks, so nothing
// keeps their caches coherent, and none may keep a page.
type group struct {
	// edges orders this handle's writes within pages, whose locks have one owner.
	edges sync.Mutex
}

// joinGroup takes the lock on both descriptors, since one without it would be shut out.
func (f *file) joinGroup(token uint64) error {
	id := int(token%math.MaxInt32) + 1 // zero is not allowed
	ctx, cancel := context.WithTimeout(context.Background(), joinTimeout)
	defer cancel()
	for _, descriptor := range []Descriptor{f.Descriptor, f.direct} {
		err := posix.Poll(ctx, func() error { return descriptor.Ioctl(groupLock, id) })
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("another open of the file holds a group lock: %w", syscall.EBUSY)
		}
		if err != nil {
			return fmt.Errorf("take the Lustre group lock: %w", err)
		}
	}
	f.group = new(group)
	f.traits.Coherent = false
	return nil
}

// writeWithinPage writes part of a page, under a lock for that page. The client would rewrite all
// of it, with zeros in place of any bytes past the size that it knew when it joined the group. So
// this reads the page from the server, and itself writes back all that is there.
func (f *file) writeWithinPage(p []byte, offset int64) (n int, err error) {
	f.group.edges.Lock()
	defer f.group.edges.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), pageLockTimeout)
	defer cancel()
	page := offset / pageSize
	if err := f.Lock(ctx, pageLocks+page, 1, true); err != nil {
		return 0, fmt.Errorf("lock a page that other ranks may share: %w", err)
	}
	defer func() { err = cmp.Or(err, f.Unlock(pageLocks+page, 1)) }()
	bounce := bounceBuffers.Get().(*[]byte)
	defer bounceBuffers.Put(bounce)
	content, start := (*bounce)[:pageSize], offset%pageSize
	present, err := f.direct.ReadAt(content, page*pageSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	clear(content[present:])
	content = content[:max(present, int(start)+copy(content[start:], p))]
	if err := f.storePage(content, page*pageSize); err != nil {
		return 0, err
	}
	return len(p), nil
}

// storePage sends a page to the server. The file's last goes through the cache, since a direct
// write of it would round the size up.
func (f *file) storePage(content []byte, offset int64) error {
	if int64(len(content)) == pageSize {
		_, err := posix.WriteFull(f.direct, content, offset)
		return err
	}
	if err := f.DropCache(offset, pageSize); err != nil {
		return err
	}
	if _, err := posix.WriteFull(f.Descriptor, content, offset); err != nil {
		return err
	}
	return f.Descriptor.Sync()
}
