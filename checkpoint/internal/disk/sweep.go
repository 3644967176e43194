package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gompio/gompio/fs/driver"
)

// The name of what a save may leave behind ends in one of these and a token.
const (
	partial  = ".partial-"  // a draft
	replaced = ".replaced-" // a folder that has made way for a draft
	removed  = ".removed-"  // a folder that is being removed
)

const (
	// lockedByte lies beyond any data, since some file systems enforce their locks, and below
	// those that the Lustre driver takes for its pages.
	lockedByte = 1 << 61
	// A draft is taken for a killed save's at these ages, when its lock cannot tell.
	neverLockedAge = time.Hour
	noLocksAge     = 24 * time.Hour
	// entriesPerSave is the share of a long listing that each save pays for.
	entriesPerSave = 1000
)

func parseLeftover(name string) (stem, kind string, t token, ok bool) {
	for _, kind := range []string{partial, replaced, removed} {
		if at := strings.LastIndex(name, kind); at >= 0 {
			if t, ok := parseToken(name[at+len(kind):]); ok {
				return name[:at], kind, t, true
			}
		}
	}
	return "", "", token{}, false
}

// Sweep removes from a folder what killed saves left, and returns how many entries it had.
func (p Path) Sweep() (int, error) {
	entries, err := p.List()
	for _, entry := range entries {
		stem, kind, t, ok := parseLeftover(entry.Name())
		if !ok {
			continue
		}
		leftover, target := p.Join(entry.Name()), p.Join(strings.TrimPrefix(stem, "."))
		switch {
		case kind == removed:
			warn(leftover, leftover.removeAll(entry.IsDir()))
		case kind == replaced && abandoned(target.leftover(partial, t), true, t):
			warn(leftover, leftover.settle(target))
		case kind != partial || !abandoned(leftover, entry.IsDir(), t):
		case entry.IsDir():
			// Should its save be alive after all, it can then not publish half a folder.
			warn(leftover, leftover.retireAs(target.leftover(removed, t)))
		default:
			warn(leftover, leftover.removeAll(false))
		}
	}
	return len(entries), err
}

// sweepsToSkip counts down for each long folder, so that n saves into one do not take time n^2.
var sweepsToSkip sync.Map

func (p Path) sweepSometimes() error {
	if left, long := sweepsToSkip.LoadAndDelete(p.Name()); long {
		if left := left.(int) - 1; left > 0 {
			sweepsToSkip.Store(p.Name(), left)
		}
		return nil
	}
	entries, err := p.Sweep()
	if entries >= entriesPerSave {
		sweepsToSkip.Store(p.Name(), entries/entriesPerSave)
	}
	return err
}

// settle puts a replaced folder back if nothing has taken its place, and otherwise removes it.
func (p Path) settle(target Path) error {
	if _, err := target.List(); errors.Is(err, fs.ErrNotExist) {
		return ignoreAbsence(p.Rename(target))
	} else if err != nil {
		return err
	}
	return p.retireAs(target.leftover(removed, newToken()))
}

// abandoned reports whether the save that made a draft is over.
func abandoned(draft Path, isFolder bool, t token) bool {
	if ended, known := t.ended(); known {
		return ended
	}
	f, size, err := lockFile(draft, isFolder).Open()
	if err != nil {
		return errors.Is(err, fs.ErrNotExist) && t.age() > neverLockedAge
	}
	defer f.Close()
	locker := f.locker()
	if locker == nil {
		return t.age() > noLocksAge
	}
	once, cancel := context.WithCancel(context.Background())
	cancel()
	// A save writes only once it has the lock.
	return (size > 0 || t.age() > neverLockedAge) && locker.Lock(once, lockedByte, 1, false) == nil
}

// locker returns nil unless the file has locks that all clients see.
func (f File) locker() driver.Locker {
	if locker, ok := f.File.(driver.Locker); ok && f.Traits().Locking != driver.NoLocks {
		return locker
	}
	return nil
}

// keepOwner does as much as the process is allowed to.
func keepOwner(path string, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok && os.Chown(path, int(stat.Uid), int(stat.Gid)) != nil {
		_ = os.Chown(path, -1, int(stat.Gid))
	}
}
