// Package byterange keeps range locks for files that live in this process.
package byterange

import (
	"context"
	"math"
	"slices"
	"sync"
)

// A Table holds one file's locks. Owners are told apart by ==. The zero value is ready.
type Table[Owner comparable] struct {
	mutex    sync.Mutex
	held     []lock[Owner]
	released chan struct{} // closed at the next release; nil while nobody waits
}

type lock[Owner comparable] struct {
	owner      Owner
	start, end int64
	exclusive  bool
}

func end(offset, length int64) int64 { return offset + min(length, math.MaxInt64-offset) }

// Lock waits until no other owner's lock conflicts with the range, or until ctx ends.
func (t *Table[Owner]) Lock(ctx context.Context, owner Owner, offset, length int64, exclusive bool) error {
	for {
		released := t.try(lock[Owner]{owner, offset, end(offset, length), exclusive})
		if released == nil {
			return nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// try takes the lock, or returns a channel that is closed when it is worth trying again.
func (t *Table[Owner]) try(want lock[Owner]) <-chan struct{} {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, other := range t.held {
		overlaps := max(other.start, want.start) < min(other.end, want.end)
		if overlaps && other.owner != want.owner && (other.exclusive || want.exclusive) {
			if t.released == nil {
				t.released = make(chan struct{})
			}
			return t.released
		}
	}
	t.held = append(t.held, want)
	return nil
}

// Unlock releases the owner's locks that lie within the range.
func (t *Table[Owner]) Unlock(owner Owner, offset, length int64) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.held = slices.DeleteFunc(t.held, func(l lock[Owner]) bool {
		return l.owner == owner && l.start >= offset && l.end <= end(offset, length)
	})
	if t.released != nil {
		close(t.released)
		t.released = nil
	}
}

// UnlockAll releases every lock of an owner.
func (t *Table[Owner]) UnlockAll(owner Owner) { t.Unlock(owner, 0, math.MaxInt64) }
