package posix

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/driver"
)

// A Mount is one mounted file system.
type Mount struct {
	*fileSystem
	magic uint32
	// options are read only where they matter. unreadable says why that failed.
	options    []string
	unreadable error
	learned    time.Time

	probe      sync.Mutex
	probed     bool
	writesBack bool
}

// NewMount describes a mount of the file system that a driver is named after.
func NewMount(driver string, options ...string) *Mount {
	return &Mount{fileSystem: servedBy(driver), options: options}
}

// Driver names the driver that suits the mount.
func (m *Mount) Driver() string { return cmp.Or(m.driver, "ufs") }

// Option returns the value of a mount option such as wsize=65536.
func (m *Mount) Option(name string) string {
	for _, option := range m.options {
		if value, found := strings.CutPrefix(option, name+"="); found {
			return value
		}
	}
	return ""
}

// Traits are those that all files on the mount have.
func (m *Mount) Traits() driver.Traits {
	traits := driver.Traits{
		Remote: m.coherence != onePageCache, Coherent: m.coherence <= coherentCaches,
		Latency: m.latency, Bandwidth: m.bandwidth, QueueDepth: m.queueDepth, Alignment: m.blockSize,
		NoLocksReason: cmp.Or(noLocksOnPlatform, m.whyNoLocks()),
	}
	switch {
	case traits.NoLocksReason != "":
	case traits.Remote:
		traits.Locking = driver.CostlyLocks
	default:
		traits.Locking = driver.CheapLocks
	}
	return traits
}

// whyNoLocks goes by the options, since a lock that succeeds may not have left the host.
func (m *Mount) whyNoLocks() string {
	if m.noLocks != "" || m.locksLostBy == nil {
		return m.noLocks
	}
	if m.unreadable != nil {
		return "cannot tell whether this mount's locks hold between clients: " + m.unreadable.Error()
	}
	for _, option := range m.locksLostBy {
		if slices.Contains(m.options, option) {
			return "the file system is mounted with " + option + ", so its locks do not hold between clients"
		}
	}
	if m.locksNeed != "" && !slices.Contains(m.options, m.locksNeed) {
		return "the file system is mounted without " + m.locksNeed
	}
	return ""
}

// A mountKey tells a mount from the others, and from later ones if id is set.
type mountKey struct {
	major, minor uint32
	id           uint64
}

// reuseTime is how long a device number is trusted to mean one mount, before Linux 6.8.
const reuseTime = 2 * time.Second

// mounts saves each open a statfs, which may be a round trip, and a reading of the mount table.
var mounts = struct {
	sync.Mutex
	known map[mountKey]*Mount
}{known: map[mountKey]*Mount{}}

// mountOf returns the mount of a file that stat describes.
func mountOf(stat *Stat, statfs func(*unix.Statfs_t) error) *Mount {
	key := mountKey{stat.Major, stat.Minor, stat.mountID}
	mounts.Lock()
	m := mounts.known[key]
	mounts.Unlock()
	if m != nil && (key.id != 0 || time.Since(m.learned) < reuseTime) {
		return m
	}
	var s unix.Statfs_t
	if Retry(func() error { return statfs(&s) }) != nil {
		return NewMount("")
	}
	magic, mountType := typeOf(&s)
	m = &Mount{fileSystem: identify(magic, mountType), magic: magic, learned: time.Now()}
	if magic == magicFUSE || m.locksLostBy != nil {
		table, err := os.ReadFile("/proc/self/mountinfo")
		if m.unreadable = err; err != nil {
			return m // There may be a descriptor to spare next time.
		}
		if mountType, m.options, m.unreadable = findMount(string(table), stat.Device()); magic == magicFUSE {
			m.fileSystem = identify(magic, mountType)
		}
	}
	mounts.Lock()
	defer mounts.Unlock()
	mounts.known[key] = m
	return m
}

// MountOf returns the mount on which a file is, or would be created.
func MountOf(name string) *Mount {
	stat, err := statPath(name)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESTALE) {
		name = Parent(FollowLinks(name))
		stat, err = statPath(name)
	}
	if err != nil {
		return NewMount("")
	}
	return mountOf(&stat, func(s *unix.Statfs_t) error { return unix.Statfs(name, s) })
}

// findMount reads lines of the form "id parent device root point flags [tags] - type source options".
func findMount(table, device string) (mountType string, options []string, err error) {
	for line := range strings.Lines(table) {
		mine, fileSystems, _ := strings.Cut(line, " - ")
		if before, after := strings.Fields(mine), strings.Fields(fileSystems); len(before) > 2 && before[2] == device && len(after) > 1 {
			return after[0], strings.Split(after[len(after)-1], ","), nil
		}
	}
	return "", nil, fmt.Errorf("device %s is not in the mount table", device)
}
