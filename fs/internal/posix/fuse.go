package posix

import (
	"crypto/rand"
	"hash/fnv"
	"os"

	"golang.org/x/sys/unix"
)

// cachesNames reports whether this is a FUSE client that trusts what it knows for a time.
func (m *Mount) cachesNames() bool { return m.magic == magicFUSE && m.coherence == staleMetadata }

// lookUpAgain makes a FUSE client ask its daemon about a name, and reports whether it had to.
// The kernel does so for the new name of a link, and this link can never be made.
func lookUpAgain(m *Mount, name string) bool {
	if m.cachesNames() {
		_ = unix.Link("/", FollowLinks(name))
	}
	return m.cachesNames()
}

// checkSharing keeps the ranks of one open on one client, where two would lose bytes.
func (f *File) checkSharing(name string) {
	t := &f.traits
	switch {
	case !f.cachesStalePages() || f.writesThrough():
	case !f.writable:
		if f.mount.cachesNames() && f.mount.mayWriteBack("") {
			size, _ := f.Size() // A read will give the error.
			t.MustMatch = uint64(size) + 1
			t.MismatchReason = "the ranks see different sizes, as the clients of a FUSE file system with a write-back cache do"
		}
	case f.mount.cachesNames() && f.mount.mayWriteBack(Parent(FollowLinks(name))):
		t.MustMatch = f.client()
		t.MismatchReason = "the ranks use several clients of a FUSE file system with a write-back cache, each of which believes " +
			"its own size for the file; mount it without that cache (dfuse --disable-wb-cache), or keep the ranks on one client"
	case !f.direct.Load() && f.mount.magic != magicFUSE:
		t.MustMatch = f.client()
		t.MismatchReason = "the ranks use several clients of a file system whose cache cannot be bypassed, " +
			"so one could write a page over another's bytes"
	}
}

// client tells this mount on this host from all others.
func (f *File) client() uint64 {
	host, _ := os.Hostname() // Either of the two will do.
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err == nil {
		host = string(boot)
	}
	digest := fnv.New64a()
	digest.Write([]byte(host + f.stat.Device()))
	return digest.Sum64() | 1
}

// mayWriteBack reports whether a FUSE mount has a write-back cache, which no table tells. It
// finds out once, in a directory if one is given, and assumes so until then.
func (m *Mount) mayWriteBack(directory string) bool {
	m.probe.Lock()
	defer m.probe.Unlock()
	if !m.probed && directory != "" {
		cached, err := cachesPartialPage(directory + ".gompio-probe-" + rand.Text())
		m.probed, m.writesBack = err == nil, cached
	}
	return m.writesBack || !m.probed
}

// cachesPartialPage writes one byte to a scratch file. Only a write-back cache keeps its page.
func cachesPartialPage(name string) (bool, error) {
	fd, err := retry(func() (int, error) {
		return unix.Open(name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	})
	if err != nil {
		return false, err
	}
	defer func() { _, _ = unix.Close(fd), unix.Unlink(name) }()
	if _, err := retry(func() (int, error) { return unix.Pwrite(fd, []byte{1}, 1) }); err != nil {
		return false, err
	}
	return firstPageCached(fd)
}
