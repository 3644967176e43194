package mpiio

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/gompio/gompio/fbtl"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/diag"
)

// A counterFile stands in for the counter of a transport that has none. It holds the count and
// the number of ranks that have it open, and the last rank to open it removes its name.
type counterFile struct {
	owner *File
	path  string

	mutex  sync.Mutex
	handle driver.File // nil until first used
	bytes  *fbtl.File
	joined bool // all ranks have opened it
}

const counterRecord = 16

func newCounterFile(f *File) *counterFile {
	// Ranks may reach the file by different links, but must meet at one counter.
	path := f.target.path
	if real, err := filepath.EvalSymlinks(path); err == nil && f.target.onSystemPath() {
		path = real
	}
	folder, _ := filepath.Split(path)
	return &counterFile{owner: f, path: fmt.Sprintf("%s.gompio-pointer-%016x", folder, f.private.token)}
}

// add adds to the count, and returns what it was.
func (c *counterFile) add(ctx context.Context, delta int64) (old int64, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var arrivals int64
	if c.handle == nil {
		// Nobody removes the file before this rank has it open, so a missing one means 0.
		if err := c.open(delta != 0); delta == 0 && errors.Is(err, fs.ErrNotExist) {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		arrivals = 1
	}
	return c.update(ctx, delta, arrivals)
}

func (c *counterFile) open(create bool) error {
	f := c.owner
	if f.traits.Locking == driver.NoLocks && create {
		return ErrUnsupportedOperation.errorf("provider %s needs a counter file, and that needs locks: %s",
			f.comm.Provider(), f.noLocksReason())
	}
	// On a remote file system, only creating sees past a cached lookup that found nothing.
	create = create || f.traits.Remote && f.traits.Locking != driver.NoLocks
	options := driver.OpenOptions{Read: true, Write: true, Create: create, Perm: 0o600, Token: f.private.token | 1<<63}
	handle, err := f.target.driver.Open(c.path, options)
	if err != nil {
		return err
	}
	traits := handle.Traits()
	c.handle = handle
	c.bytes = fbtl.New(fbtl.Config{Handle: handle, Costs: access.CostsOf(&traits, 1, 1), Counters: new(access.Counters)})
	diag.Explain("the shared pointer uses a counter file", slog.String("path", c.path), slog.Int("rank", f.rank),
		slog.String("reason", "provider "+f.comm.Provider()+" has no atomics and no concurrent calls"))
	return nil
}

func (c *counterFile) update(ctx context.Context, delta, arrivals int64) (old int64, err error) {
	err = c.bytes.Hold(ctx, 0, counterRecord, true, func() error {
		record := make([]byte, counterRecord)
		if _, err := c.bytes.ReadWindow(record, 0); err != nil {
			return err
		}
		old = int64(binary.LittleEndian.Uint64(record))
		arrived := int64(binary.LittleEndian.Uint64(record[8:])) + arrivals
		binary.LittleEndian.PutUint64(record, uint64(old+delta))
		binary.LittleEndian.PutUint64(record[8:], uint64(arrived))
		if _, err := c.bytes.Move(context.WithoutCancel(ctx), new(access.Dense(true, record, 0))); err != nil {
			return err
		}
		// A remote file would vanish under the other clients, so it stays until close.
		if arrivals > 0 && arrived == int64(c.owner.comm.Size()) && !c.owner.traits.Remote {
			return c.owner.target.driver.Remove(c.path)
		}
		return nil
	})
	if err != nil {
		// Its offsets are not the data file's.
		err = classified{ClassOf(err), fmt.Errorf("%s: %s", c.path, err.Error())}
	}
	return old, err
}

// inUse reports whether this rank has the file open.
func (c *counterFile) inUse() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.handle != nil
}

// awaitsOthers reports whether the next collective should make all ranks open the file.
func (c *counterFile) awaitsOthers() bool { return c.inUse() && !c.joined }

func (c *counterFile) join(ctx context.Context) error {
	c.joined = true
	if c.inUse() {
		return nil
	}
	_, err := c.add(ctx, 0)
	return err
}

func (c *counterFile) close() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.handle == nil {
		return nil
	}
	err := c.handle.Close()
	if removed := c.owner.target.driver.Remove(c.path); !errors.Is(removed, fs.ErrNotExist) {
		err = cmp.Or(err, removed)
	}
	return err
}
