// Package drivertest checks that a driver keeps the contract of package driver.
package drivertest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"runtime"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
)

// A Target is a driver and a place to try it.
type Target struct {
	Driver driver.Driver
	// Directory must exist. The checks make their files in it, and remove them.
	Directory string
	// OtherDirectory is the same directory as a second client sees it, such as through
	// another mount. If it is empty, both clients use Directory.
	OtherDirectory string
	// Hints are passed to every open.
	Hints map[string]string
}

// Test runs every check. It returns nil if all pass, or else an error with the name and the
// complaint of each that failed.
func Test(target Target) error {
	target.OtherDirectory = cmp.Or(target.OtherDirectory, target.Directory)
	var failures []error
	for _, check := range append(handleChecks(), sharingChecks()...) {
		if err := check.run(target); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", check.name, err))
		}
	}
	return errors.Join(failures...)
}

type check struct {
	name string
	body func(*trial)
}

func (c check) run(target Target) error {
	t := &trial{Target: target, token: rand.Uint64() | 1}
	t.Assertions = require.New(reporter{t})
	var running sync.WaitGroup
	running.Go(func() { // a failed assertion ends the goroutine
		defer t.cleanUp()
		c.body(t)
	})
	running.Wait()
	if len(t.complaints) > 0 {
		return errors.New(strings.Join(t.complaints, "\n"))
	}
	return nil
}

// A trial is one run of one check.
type trial struct {
	Target
	*require.Assertions
	token      uint64
	names      []string
	files      []driver.File
	complaints []string
}

type reporter struct{ *trial }

func (r reporter) Errorf(format string, args ...any) {
	r.complaints = append(r.complaints, fmt.Sprintf(format, args...))
}

func (reporter) FailNow() { runtime.Goexit() }

// cleanUp ignores errors: a check may have closed or removed its files itself.
func (t *trial) cleanUp() {
	for _, f := range t.files {
		_ = f.Close()
	}
	for _, name := range t.names {
		_ = t.Driver.Remove(name)
	}
}

// newName returns one unused name as each of the two clients spells it.
func (t *trial) newName() (first, second string) {
	base := fmt.Sprintf("drivertest-%x-%d", t.token, len(t.names))
	t.names = append(t.names, path.Join(t.Directory, base))
	return path.Join(t.Directory, base), path.Join(t.OtherDirectory, base)
}

var (
	readOnly  = driver.OpenOptions{Read: true}
	readWrite = driver.OpenOptions{Read: true, Write: true}
	creating  = driver.OpenOptions{Read: true, Write: true, Create: true}
)

func (t *trial) tryOpen(name string, options driver.OpenOptions) (driver.File, error) {
	options.Perm, options.Hints, options.Token = 0o666, t.Hints, t.token
	f, err := t.Driver.Open(name, options)
	if err == nil {
		t.files = append(t.files, f)
	}
	return f, err
}

func (t *trial) open(name string, options driver.OpenOptions) driver.File {
	f, err := t.tryOpen(name, options)
	t.NoError(err, "open %s", name)
	return f
}

// create returns a new, open file.
func (t *trial) create(content string) driver.File {
	name, _ := t.newName()
	f := t.open(name, creating)
	t.write(f, content, 0)
	return f
}

// seed makes a closed file.
func (t *trial) seed(content string) (first, second string) {
	first, second = t.newName()
	f := t.open(first, creating)
	t.write(f, content, 0)
	t.NoError(f.Close())
	return first, second
}

// pair opens a new file on both clients, each of which has read it.
func (t *trial) pair(content string) (a, b driver.File) {
	first, second := t.seed(content)
	a, b = t.open(first, readWrite), t.open(second, readWrite)
	t.holds(a, content)
	t.holds(b, content)
	return a, b
}

func (t *trial) write(f driver.File, content string, offset int64) {
	_, err := posix.WriteFull(f, []byte(content), offset)
	t.NoError(err, "write %d bytes at %d", len(content), offset)
}

func (t *trial) read(f driver.File, length int, offset int64) string {
	p := make([]byte, length)
	_, err := posix.ReadFull(f, p, offset)
	t.NoError(err, "read %d bytes at %d", length, offset)
	return string(p)
}

func (t *trial) size(f driver.File) int64 {
	size, err := f.Size()
	t.NoError(err)
	return size
}

// holds checks a file's whole content.
func (t *trial) holds(f driver.File, want string) {
	t.EqualValues(len(want), t.size(f), "size")
	got := t.read(f, len(want), 0)
	for i := range len(want) {
		if got[i] != want[i] {
			end := min(i+16, len(want))
			t.Equal(want[i:end], got[i:end], "content at offset %d", i)
		}
	}
}

// publish is MPI's sync, barrier, sync.
func (t *trial) publish(files ...driver.File) {
	for range 2 {
		for _, f := range files {
			t.NoError(f.Sync())
		}
	}
}
