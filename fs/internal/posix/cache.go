package posix

import (
	"errors"
	"io"
	"math"

	"github.com/gompio/gompio/fs/driver"
)

// Where clients' caches are not coherent, file data stays out of the page cache. Dropping pages at
// each sync would not do: a read-ahead that is under way brings the old bytes back, and a write
// of part of a cached page may send all of it.

func (f *File) cachesStalePages() bool {
	return f.mount.coherence >= stalePages && f.mount.fileSystem != &intercepted
}

// avoidStalePages readies a new handle. One that only reads starts with an empty cache and has
// read-ahead, until a sync or a lock shows that somebody may be writing.
func (f *File) avoidStalePages() {
	if !f.cachesStalePages() {
		return
	}
	if !f.writable && dropPages(f.Fd()) == nil {
		return
	}
	if err := f.BypassCache(); err != nil {
		f.traits.Locking, f.traits.NoLocksReason = driver.NoLocks, "the client's cache cannot be bypassed: "+err.Error()
		_ = dropPages(f.Fd()) // There is no third way.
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
		if err := dropPages(f.Fd()); err != nil {
			return err
		}
	}
	if f.mount.coherence == staleMetadata && f.mount.driver != "nfs" {
		_, err := sizeOnServer(f.Fd()) // Even a direct read stops at the size that the client knows.
		return err
	}
	return nil
}

// throughCache repeats a transfer that direct I/O refused, as a file system does that wants it
// aligned. The handle then stays with the cache until its next refresh.
func (f *File) throughCache(transfer func() (int, error)) (int, error) {
	f.switching.Lock()
	defer f.switching.Unlock()
	if err := errors.Join(setDirect(f.Fd(), false), dropPages(f.Fd())); err != nil {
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
	if f.mount.coherence == staleMetadata {
		size, err := sizeOnServer(f.Fd())
		if err == nil && f.mount.magic == magicFUSE && f.readable {
			return findEnd(f, size)
		}
		if err != nil || !wrapped() {
			return size, err
		}
	}
	return retry(func() (int64, error) { return sysSeekEnd(f.Fd()) })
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
