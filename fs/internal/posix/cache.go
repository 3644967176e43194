package posix

import (
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/driver"
)

// Where clients' caches are not coherent, file data stays out of the page cache. Dropping pages at
// each sync would not do: a read-ahead that is under way brings the old bytes back, and a write
// of part of a cached page may send all of it.

func (f *File) cachesStalePages() bool {
	return f.mount.coherence >= stalePages && f.mount.fileSystem != &intercepted
}

// avoidStalePages readies a new handle. One that only reads starts with an empty cache and has
// read-ahead, until a sync or a lock shows that somebody may be writing. A write-through cache
// does no harm until the handle reads.
func (f *File) avoidStalePages() {
	if !f.cachesStalePages() {
		return
	}
	if f.writable && f.writesThrough() || !f.writable && f.bypassDaemon() == nil && f.dropStalePages() == nil {
		return
	}
	if err := f.BypassCache(); err != nil {
		f.traits.Locking, f.traits.NoLocksReason = driver.NoLocks, "the client's cache cannot be bypassed: "+err.Error()
		_ = dropPages(f.Fd(), 0, 0) // There is no third way.
	}
}

// BypassCache turns on direct I/O.
func (f *File) BypassCache() error {
	err := setDirect(f.Fd(), true)
	f.direct.Store(err == nil)
	return err
}

// refresh makes later reads see what other clients have flushed.
func (f *File) refresh() error {
	if !f.cachesStalePages() {
		return nil
	}
	if !f.direct.Load() && f.BypassCache() != nil {
		if err := dropPages(f.Fd(), 0, 0); err != nil {
			return err
		}
	}
	if f.mount.coherence == staleMetadata && f.mount.driver != "nfs" {
		_, err := statOnServer(f.Fd()) // Even a direct read stops at the size that the client knows.
		return err
	}
	return nil
}

// throughCache repeats a transfer that direct I/O refused, as a file system does that wants it
// aligned. The handle then stays with the cache until its next refresh.
func (f *File) throughCache(transfer func() (int, error)) (int, error) {
	f.switching.Lock()
	defer f.switching.Unlock()
	if err := errors.Join(setDirect(f.Fd(), false), dropPages(f.Fd(), 0, 0)); err != nil {
		return 0, err
	}
	f.direct.Store(false)
	n, err := retry(transfer)
	if err != nil {
		_ = f.BypassCache() // The alignment was not the cause. It has worked before.
	}
	return n, err
}

// Size is the size that the server has, or else the end that a seek finds, which is cheaper than
// stat and right for block devices too.
func (f *File) Size() (int64, error) {
	if f.cachesStalePages() {
		now, err := statOnServer(f.Fd())
		if err == nil && f.mount.cachesNames() && f.readable {
			return findEnd(f, now.Size)
		}
		if err != nil || !wrapped() || f.writesThrough() {
			return now.Size, err
		}
	}
	return retry(func() (int64, error) { return sysSeekEnd(f.Fd()) })
}

// readPastStaleEnd repeats a read that met the end of the file, while the server says that the file
// is longer. FUSE ignores a fresh size that arrives together with an invalidation.
func (f *File) readPastStaleEnd(offset int64, read func() (int, error)) (int, error) {
	for range 8 {
		now, err := statOnServer(f.Fd())
		if err != nil || now.Size <= offset {
			return 0, err
		}
		if n, err := f.transfer(read); n > 0 || err != nil {
			return n, err
		}
	}
	return 0, fmt.Errorf("the client ends the file before offset %d, and its server after: %w", offset, unix.ESTALE)
}

// findEnd checks a size by reading, and corrects it. A FUSE client with a write-back cache
// believes its own size, even for a file that its daemon keeps out of that cache.
func findEnd(file Storage, guess int64) (int64, error) {
	var pair [2]byte
	from := max(guess-1, 0)
	n, err := ReadFull(file, pair[:], from)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if from+int64(n) == guess {
		return guess, nil
	}
	present, absent := int64(-1), int64(math.MaxInt64-1) // the offsets of a byte and of none
	for absent-1 > present {
		middle := present + (absent-present)/2
		switch _, err := ReadFull(file, pair[:1], middle); {
		case err == nil:
			present = middle
		case errors.Is(err, io.EOF):
			absent = middle
		default:
			return 0, err
		}
	}
	return absent, nil
}
