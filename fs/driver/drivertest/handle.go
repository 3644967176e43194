package drivertest

import (
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
)

// handleChecks need one client.
func handleChecks() []check {
	return []check{
		{"open errors", openErrors},
		{"open keeps the content", openKeepsContent},
		{"read-only handle", readOnlyHandle},
		{"write-only handle", writeOnlyHandle},
		{"end of file", endOfFile},
		{"bad calls", badCalls},
		{"gaps and truncation", gapsAndTruncation},
		{"allocate", allocate},
		{"random transfers", randomTransfers},
		{"concurrent calls", concurrentCalls},
		{"vectors", vectors},
		{"remove and rename", removeAndRename},
		{"directories", directories},
		{"traits", traits},
	}
}

func zeros(n int) string { return strings.Repeat("\x00", n) }

func openErrors(t *trial) {
	name, _ := t.newName()
	for _, options := range []driver.OpenOptions{readOnly, readWrite} {
		_, err := t.tryOpen(name, options)
		t.ErrorIs(err, fs.ErrNotExist)
	}
	exclusive := driver.OpenOptions{Write: true, Create: true, Exclusive: true}
	t.open(name, exclusive)
	_, err := t.tryOpen(name, exclusive)
	t.ErrorIs(err, fs.ErrExist)
	for _, options := range []driver.OpenOptions{readOnly, readWrite} {
		_, err = t.tryOpen(t.Directory, options)
		t.ErrorIs(err, syscall.EISDIR)
	}
}

func openKeepsContent(t *trial) {
	name, _ := t.seed("abcdef")
	f := t.open(name, creating)
	t.write(f, "XY", 1)
	t.holds(f, "aXYdef")
}

func readOnlyHandle(t *trial) {
	name, _ := t.seed("abc")
	f := t.open(name, readOnly)
	_, err := f.WriteAt([]byte("x"), 0)
	t.Error(err, "write")
	t.Error(f.Truncate(1), "truncate")
	t.NoError(f.Sync())
	t.holds(f, "abc")
	t.NoError(f.Close())
}

func writeOnlyHandle(t *trial) {
	name, _ := t.seed("abc")
	f := t.open(name, driver.OpenOptions{Write: true})
	t.write(f, "X", 1)
	if f.Traits().Readable {
		t.holds(f, "aXc")
	}
	t.NoError(f.Close())
	t.holds(t.open(name, readOnly), "aXc")
}

func endOfFile(t *trial) {
	f := t.create("abcdef")
	p := make([]byte, 10)
	n, err := posix.ReadFull(f, p, 4)
	t.ErrorIs(err, io.EOF)
	t.Equal("ef", string(p[:n]))
	for _, offset := range []int64{6, 7, 1 << 20, 1 << 40, math.MaxInt64 - 2} {
		n, err = f.ReadAt(p, offset)
		t.ErrorIs(err, io.EOF, "at %d", offset)
		t.Zero(n)
	}
	_, err = f.ReadAt(nil, 100)
	t.NoError(err, "an empty read")
	_, err = f.WriteAt(nil, 100)
	t.NoError(err, "an empty write")
	t.holds(f, "abcdef")
}

func badCalls(t *trial) {
	f := t.create("abc")
	p := make([]byte, 2)
	n, err := f.ReadAt(p, -1)
	t.True(n == 0 && err != nil, "a read at a negative offset gave %d, %v", n, err)
	for _, offset := range []int64{-1, math.MaxInt64 - 1} {
		n, err = f.WriteAt(p, offset)
		t.True(n == 0 && err != nil, "a write at %d gave %d, %v", offset, n, err)
	}
	t.Error(f.Truncate(-1))
	t.holds(f, "abc")
	t.NoError(f.Close())
	next := t.create("next") // may be given the same descriptor
	_, err = f.WriteAt(p, 0)
	t.Error(err, "a write after Close")
	t.Error(f.Close(), "a second Close")
	t.holds(next, "next")
}

func gapsAndTruncation(t *trial) {
	f := t.create("abcdef")
	t.write(f, "z", 70000)
	t.holds(f, "abcdef"+zeros(70000-6)+"z")
	t.NoError(f.Truncate(2))
	t.holds(f, "ab")
	t.write(f, "y", 4)
	t.NoError(f.Truncate(70001))
	t.holds(f, "ab\x00\x00y"+zeros(70001-5))
}

func allocate(t *trial) {
	f := t.create("abc")
	t.write(f, "z", 9000)
	want := "abc" + zeros(9000-3) + "z"
	for _, size := range []int{0, 2, 9001, 1<<20 + 5, 100} {
		t.NoError(f.Allocate(int64(size)))
		want += zeros(max(size-len(want), 0))
		t.holds(f, want)
	}
}

// randomTransfers puts offsets, lengths and addresses on, beside and between page boundaries.
func randomTransfers(t *trial) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	near := func(pages int) int { return max(random.IntN(pages)*4096+[]int{0, 0, -1, 1, 1000}[random.IntN(5)], 0) }
	memory := make([]byte, 1<<17)
	f := t.create("")
	var model []byte
	for range 60 {
		p, offset := memory[near(2):][:near(20)], near(50)
		if random.IntN(2) == 0 && len(p) > 0 {
			_, _ = source.Read(p) // never fails
			_, err := posix.WriteFull(f, p, int64(offset))
			t.NoError(err)
			model = append(model, zeros(max(offset+len(p)-len(model), 0))...)
			copy(model[offset:], p)
			continue
		}
		want := model[min(offset, len(model)):min(offset+len(p), len(model))]
		n, err := posix.ReadFull(f, p, int64(offset))
		if len(want) < len(p) {
			t.ErrorIs(err, io.EOF)
		} else {
			t.NoError(err)
		}
		t.True(slices.Equal(want, p[:n]), "a read of %d bytes at %d gave other bytes than were written", len(p), offset)
	}
	t.holds(f, string(model))
}

// interleave has each handle write its own byte, all at once, to every len(files)-th block.
func interleave(t *trial, files []driver.File, block, rounds int) (want string) {
	var writers errgroup.Group
	for i, f := range files {
		mine := strings.Repeat(string(rune('a'+i)), block)
		want += mine
		writers.Go(func() error {
			for round := range rounds {
				if _, err := posix.WriteFull(f, []byte(mine), int64((round*len(files)+i)*block)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	t.NoError(writers.Wait())
	return strings.Repeat(want, rounds)
}

func concurrentCalls(t *trial) {
	f := t.create("")
	t.holds(f, interleave(t, []driver.File{f, f, f, f}, 301, 20))
}

func vectors(t *trial) {
	f := t.create("")
	vectored, ok := f.(driver.Vectored)
	if !ok {
		return
	}
	want := strings.Repeat("0123456789a", 700)
	transfer := func(call func([][]byte, int64) (int, error), p []byte) {
		for done := 0; done < len(p); {
			buffers := slices.AppendSeq(make([][]byte, 1500), slices.Chunk(p[done:], 3)) // the first are empty
			n, err := call(buffers, int64(5+done))
			t.NoError(err)
			t.Positive(n)
			done += n
		}
	}
	transfer(vectored.WritevAt, []byte(want))
	t.holds(f, zeros(5)+want)
	got := make([]byte, len(want))
	transfer(vectored.ReadvAt, got)
	t.Equal(want, string(got))
	_, err := vectored.ReadvAt([][]byte{got}, t.size(f))
	t.ErrorIs(err, io.EOF)
}

func removeAndRename(t *trial) {
	old, _ := t.seed("old")
	fresh, _ := t.seed("fresh")
	t.NoError(t.Driver.Rename(fresh, old))
	t.ErrorIs(t.Driver.Rename(fresh, old), fs.ErrNotExist)
	t.ErrorIs(t.Driver.Remove(fresh), fs.ErrNotExist)
	f := t.open(old, readOnly)
	t.holds(f, "fresh")
	t.NoError(f.Close())
	t.Error(t.Driver.Remove(t.Directory), "remove a directory")
	t.NoError(t.Driver.Remove(old))
	_, err := t.tryOpen(old, readOnly)
	t.ErrorIs(err, fs.ErrNotExist)
}

func directories(t *trial) {
	d, ok := t.Driver.(driver.Directories)
	if !ok {
		return
	}
	made, _ := t.newName()
	moved, _ := t.newName()
	t.names = append(t.names, moved+"/data")
	t.NoError(d.Mkdir(made))
	t.ErrorIs(d.Mkdir(made), fs.ErrExist)
	t.NoError(t.open(made+"/data", creating).Close())
	t.NoError(d.SyncDir(made))
	t.NoError(t.Driver.Rename(made, moved))
	entries, err := d.ReadDir(moved)
	t.NoError(err)
	t.Len(entries, 1)
	t.Equal("data", entries[0].Name())
	t.ErrorIs(d.RemoveDir(moved), syscall.ENOTEMPTY)
	t.NoError(t.Driver.Remove(moved + "/data"))
	t.NoError(d.RemoveDir(moved))
	_, err = d.ReadDir(moved)
	t.ErrorIs(err, fs.ErrNotExist)
}

func traits(t *trial) {
	t.Regexp(`^[a-z][a-z0-9_]*$`, t.Driver.Name())
	f := t.create("")
	before := f.Traits()
	t.write(f, "abc", 1<<20)
	t.Equal(before, f.Traits())
	t.Equal(before.StripeSize > 0, before.StripeCount > 0, "StripeSize and StripeCount go together")
	if before.Locking != driver.NoLocks {
		t.Implements((*driver.Locker)(nil), f)
	}
}
