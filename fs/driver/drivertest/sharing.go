package drivertest

import (
	"context"
	"io/fs"
	"strings"
	"time"

	"github.com/gompio/gompio/fs/driver"
)

const (
	// patience is how long a lock that should be granted may take.
	patience = 30 * time.Second
	// moment is how long a lock that should be refused is waited for.
	moment = 30 * time.Millisecond
)

// sharingChecks are between two clients.
func sharingChecks() []check {
	return []check{
		{"identity", identity},
		{"creation is seen", creationIsSeen},
		{"replacement is seen", replacementIsSeen},
		{"size is fresh", sizeIsFresh},
		{"sync makes writes visible", syncMakesWritesVisible},
		{"open sees earlier closes", openSeesEarlierCloses},
		{"coherent writes need no sync", coherentWritesNeedNoSync},
		{"writes into one page survive", writesIntoOnePageSurvive},
		{"interleaved writes survive", interleavedWritesSurvive},
		{"locks exclude", withLocks(locksExclude)},
		{"locks outlast writes", withLocks(locksOutlastWrites)},
		{"locks carry data", withLocks(locksCarryData)},
		{"close releases locks", withLocks(closeReleasesLocks)},
	}
}

func identity(t *trial) {
	a, b := t.pair("abc")
	t.Equal(a.Traits().ID, b.Traits().ID, "one file")
	if id := a.Traits().ID; id != 0 {
		t.NotEqual(id, t.create("abc").Traits().ID, "two files")
	}
}

// creationIsSeen goes round several times, so that creations fall within one clock tick.
func creationIsSeen(t *trial) {
	for range 20 {
		first, second := t.newName()
		_, err := t.tryOpen(second, readOnly)
		t.ErrorIs(err, fs.ErrNotExist)
		t.open(first, creating)
		t.open(second, readWrite)
	}
}

func replacementIsSeen(t *trial) {
	first, second := t.seed("old")
	t.holds(t.open(second, readOnly), "old")
	aside, _ := t.newName()
	fresh, _ := t.seed("fresh")
	t.NoError(t.Driver.Rename(first, aside))
	t.NoError(t.Driver.Rename(fresh, first))
	t.holds(t.open(second, readOnly), "fresh")
}

func sizeIsFresh(t *trial) {
	a, b := t.pair("old!")
	t.write(a, "more", 4)
	t.NoError(a.Sync())
	t.EqualValues(8, t.size(b), "after the other client's write")
	t.write(b, "last", 8)
	t.publish(a, b)
	t.holds(a, "old!morelast")
	t.NoError(a.Truncate(2))
	t.NoError(a.Sync())
	t.EqualValues(2, t.size(b), "after the other client's truncation")
}

func syncMakesWritesVisible(t *trial) {
	first, second := t.seed("old!")
	readers := []driver.File{t.open(second, readWrite), t.open(second, readOnly)}
	writer := t.open(first, readWrite)
	previous := "old!"
	for _, content := range []string{"NEW!", "new!more"} {
		for _, reader := range readers {
			t.Equal(previous, t.read(reader, len(previous), 0))
		}
		t.write(writer, content, 0)
		t.NoError(writer.Sync())
		for _, reader := range readers {
			t.NoError(reader.Sync())
			t.Equal(content, t.read(reader, len(content), 0))
		}
		previous = content
	}
}

// openSeesEarlierCloses keeps the size, which is all that some clients compare.
func openSeesEarlierCloses(t *trial) {
	first, second := t.seed("old!")
	previous := "old!"
	for _, content := range []string{"NEW!", "new!", "last"} {
		writer, reader := t.open(first, readWrite), t.open(second, readOnly)
		t.holds(reader, previous)
		t.write(writer, content, 0)
		t.NoError(reader.Close())
		t.NoError(writer.Close())
		previous = content
	}
	t.holds(t.open(second, readOnly), previous)
}

func coherentWritesNeedNoSync(t *trial) {
	if a, b := t.pair("old!"); a.Traits().Coherent {
		t.write(a, "NEW!more", 0)
		t.holds(b, "NEW!more")
	}
}

func writesIntoOnePageSurvive(t *trial) {
	rest := strings.Repeat(".", 8000)
	a, b := t.pair("........" + rest)
	t.write(a, "A", 0)
	t.write(b, "B", 2)
	t.write(a, "A", 4)
	t.write(b, "B", 6)
	t.publish(a, b)
	t.holds(a, "A.B.A.B."+rest)
	t.holds(b, "A.B.A.B."+rest)
}

func interleavedWritesSurvive(t *trial) {
	for _, block := range []int{100, 4096, 9000} {
		a, b := t.pair(strings.Repeat(".", 20*block))
		want := interleave(t, []driver.File{a, b}, block, 15)
		t.publish(a, b)
		t.holds(a, want)
		t.holds(b, want)
	}
}

type lockable interface {
	driver.File
	driver.Locker
}

// withLocks runs a check if the file claims to have locks.
func withLocks(body func(t *trial, a, b lockable)) func(*trial) {
	return func(t *trial) {
		a, b := t.pair("old!")
		if a.Traits().Locking != driver.NoLocks {
			t.Implements((*driver.Locker)(nil), a)
			body(t, a.(lockable), b.(lockable))
		}
	}
}

func lockWithin(limit time.Duration, f lockable, offset, length int64, exclusive bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return f.Lock(ctx, offset, length, exclusive)
}

func (t *trial) granted(f lockable, offset, length int64, exclusive bool) {
	t.NoError(lockWithin(patience, f, offset, length, exclusive), "lock %d bytes at %d", length, offset)
}

func (t *trial) refused(f lockable, offset, length int64, exclusive bool) {
	t.ErrorIs(lockWithin(moment, f, offset, length, exclusive), context.DeadlineExceeded, "lock %d bytes at %d", length, offset)
}

func locksExclude(t *trial, a, b lockable) {
	const far = 1 << 33
	t.granted(a, far, 10, true)
	t.refused(b, far+9, 5, true)
	t.refused(b, 0, far+1, false)
	t.granted(b, far+10, 5, true)
	t.NoError(b.Unlock(far+10, 5))

	waiter := make(chan error, 1)
	go func() { waiter <- lockWithin(patience, b, far, 1, false) }()
	time.Sleep(moment)
	t.Empty(waiter, "a lock was granted while another handle held the range")
	t.NoError(a.Unlock(far, 10))
	t.NoError(<-waiter)

	t.refused(a, far, 1, true)
	t.granted(a, far, 1, false)
}

// locksOutlastWrites catches a driver whose own locks release the engine's.
func locksOutlastWrites(t *trial, a, b lockable) {
	t.granted(a, 0, 10000, true)
	t.write(a, "x", 1)
	t.read(a, 1, 0)
	t.size(a)
	t.NoError(a.Sync())
	t.refused(b, 1, 1, true)
}

func locksCarryData(t *trial, a, b lockable) {
	previous := "old!"
	for _, content := range []string{"NEW!", "new!more", "last one"} {
		t.granted(a, 0, 8, true)
		t.Equal(previous, t.read(a, len(previous), 0))
		t.write(a, content, 0)
		t.NoError(a.Unlock(0, 8))
		a, b, previous = b, a, content
	}
}

func closeReleasesLocks(t *trial, a, b lockable) {
	t.granted(a, 0, 4, true)
	t.NoError(a.Close())
	t.granted(b, 0, 4, true)
}
