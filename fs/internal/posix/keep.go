package posix

import (
	"cmp"
	"os"
	"slices"
	"sync"

	"github.com/gompio/gompio/fs/driver"
)

// A write-through client keeps the pages that it wrote or read, and is not told when another
// overwrites them. So a reader empties the cache when it opens a file, unless this process knows
// the cache to have been right at some time, and the file has not changed since.

const (
	// leastKept is the fewest bytes that are worth the round trip for a version.
	leastKept = 1 << 20
	// maxExtents and maxKnown bound what is remembered.
	maxExtents = 4096
	maxKnown   = 1024
)

// A version changes with each write to a file.
type version struct{ size, modified, changed int64 }

type fileKey struct {
	mount *Mount
	inode uint64
}

// rightCaches holds the version at which a file's cached pages were all right.
var rightCaches = struct {
	sync.Mutex
	at map[fileKey]version
}{at: map[fileKey]version{}}

func (f *File) noteRightCache(v version) {
	rightCaches.Lock()
	defer rightCaches.Unlock()
	if len(rightCaches.at) >= maxKnown {
		clear(rightCaches.at)
	}
	rightCaches.at[fileKey{f.mount, f.stat.Inode}] = v
}

func (f *File) cacheIsRight(v version) bool {
	rightCaches.Lock()
	defer rightCaches.Unlock()
	return rightCaches.at[fileKey{f.mount, f.stat.Inode}] == v
}

func (f *File) writesThrough() bool { return f.cachesStalePages() && f.mount.coherence == stalePages }

// dropStalePages readies a handle that reads through the cache.
func (f *File) dropStalePages() error {
	if !f.writesThrough() || f.stat.Size < leastKept {
		return dropPages(f.Fd(), 0, 0)
	}
	now, err := statOnServer(f.Fd())
	if err != nil || f.cacheIsRight(now.version()) {
		return err
	}
	if err = dropPages(f.Fd(), 0, 0); err == nil {
		f.noteRightCache(now.version())
	}
	return err
}

type extent struct{ start, end int64 }

// A keepingFile is a driver.CacheKeeper. It writes through the cache, and reads past it.
type keepingFile struct {
	Handle
	file *File

	mutex    sync.Mutex
	extents  []extent
	written  int64
	digest   uint64
	atClose  version
	closedOK bool // with atClose known, and only whole pages of the extents cached
}

// edge scrambles an offset. The digest of a write is that of its end less that of its start, so
// the sum over writes that cover a file exactly once is that of one write of all of it.
func edge(offset int64) uint64 {
	x := uint64(offset)
	for range 3 {
		x = (x ^ x>>31) * 0x9E3779B97F4A7C15
	}
	return x
}

func (k *keepingFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := k.file.refresh(); err != nil {
		return 0, err
	}
	return k.file.ReadAt(p, offset)
}

func (k *keepingFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := k.file.WriteAt(p, offset)
	end := offset + int64(n)
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.written += int64(n)
	k.digest += edge(end) - edge(offset)
	if last := len(k.extents) - 1; last >= 0 && k.extents[last].end == offset {
		k.extents[last].end = end
	} else if n >= pageSize && len(k.extents) < maxExtents {
		k.extents = append(k.extents, extent{offset, end})
	}
	if err != nil {
		k.digest++ // The cache may have what the server does not.
	}
	return n, err
}

// Allocate may read and write zeros, which must not come from the cache.
func (k *keepingFile) Allocate(size int64) error {
	return cmp.Or(k.file.refresh(), k.file.Allocate(size))
}

// Truncate spoils the digest, since it may undo another rank's writes.
func (k *keepingFile) Truncate(size int64) error {
	k.mutex.Lock()
	k.digest++
	k.mutex.Unlock()
	return k.file.Truncate(size)
}

// Sync leaves the handle writing through the cache. Its reads need no refresh.
func (k *keepingFile) Sync() error { return k.file.flush(false) }

func (k *keepingFile) Close() error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.written >= leastKept && k.file.flush(false) == nil {
		now, err := statOnServer(k.file.Fd())
		k.atClose, k.closedOK = now.version(), err == nil && k.dropOthersPages() == nil
	}
	return k.file.Close()
}

// dropOthersPages drops each page that this handle did not write whole. Some other process may
// have read it before its writer came to it.
func (k *keepingFile) dropOthersPages() error {
	slices.SortFunc(k.extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	page := int64(os.Getpagesize())
	from := int64(0)
	for _, e := range k.extents {
		if e.start > from {
			start := from / page * page
			if err := dropPages(k.file.Fd(), start, (e.start+page-1)/page*page-start); err != nil {
				return err
			}
		}
		from = max(from, e.end)
	}
	return dropPages(k.file.Fd(), from/page*page, 0)
}

func (k *keepingFile) Digest() uint64 { return k.digest }

func (k *keepingFile) Keep(sum uint64) {
	if k.closedOK && (sum == edge(k.atClose.size)-edge(0) || k.dropAll()) {
		k.file.noteRightCache(k.atClose)
	}
}

// dropAll empties the cache of a closed file, so that what is read into it next can stay.
func (k *keepingFile) dropAll() bool {
	var again File
	if again.open(k.file.name, driver.OpenOptions{Read: true}, 0) != nil {
		return false
	}
	defer again.Close()
	return again.stat.sameFile(k.file.stat) && dropPages(again.Fd(), 0, 0) == nil
}
