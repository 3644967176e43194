package inventory

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/mpiio"
)

// A Place is how gompio would treat a file, or a new file in a folder.
type Place struct {
	Path   string `json:"path"`
	Driver string `json:"driver"`
	// Locking is "none", "costly" or "cheap".
	Locking       string `json:"locking"`
	NoLocksReason string `json:"no_locks_reason,omitempty"`
	Remote        bool   `json:"remote"`
	Vectored      bool   `json:"vectored"`
	// Latency and Bandwidth are the driver's assumptions, and 0 for a local page cache.
	LatencyMicroseconds int64 `json:"latency_microseconds"`
	BytesPerSecond      int64 `json:"bytes_per_second"`
	Alignment           int64 `json:"alignment"`
	StripeSize          int64 `json:"stripe_size"`
	StripeCount         int   `json:"stripe_count"`
	// Hints are those in effect for one rank.
	Hints mpiio.Info `json:"hints"`
}

var lockings = map[driver.Locking]string{driver.NoLocks: "none", driver.CostlyLocks: "costly", driver.CheapLocks: "cheap"}

// Examine opens a file for reading. In a folder it creates an empty file, and removes it again.
// The name may start with a driver's prefix.
func Examine(ctx context.Context, name string) (*Place, error) {
	location, err := mpiio.Locate(name)
	if err != nil {
		return nil, err
	}
	prefix, path := location.Prefix, location.Path
	stat, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	mode := mpiio.ReadOnly
	if stat.IsDir() {
		path = filepath.Join(path, ".gompio-info-"+rand.Text())
		mode = mpiio.ReadWrite | mpiio.Create | mpiio.Exclusive | mpiio.DeleteOnClose
	} else if !stat.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is neither a regular file nor a folder", path)
	}
	place := &Place{Path: name}
	var failure error // kept apart, since RunLocal would blame rank 0 for it
	err = comm.RunLocal(ctx, 1, func(ctx context.Context, c *comm.Comm) error {
		file, err := mpiio.Open(ctx, c, prefix+path, mode)
		if failure = err; err == nil {
			place.Hints = file.Info()
			failure = errors.Join(place.askDriver(path), file.Close(ctx))
		}
		return nil
	})
	if stat.IsDir() && (errors.Is(failure, fs.ErrPermission) || errors.Is(failure, mpiio.ErrReadOnly)) {
		return nil, fmt.Errorf("%w; name an existing file in a folder that cannot be written", failure)
	}
	return place, errors.Join(err, failure)
}

// askDriver takes the traits from the driver that the engine chose.
func (p *Place) askDriver(path string) error {
	p.Driver, _, _ = strings.Cut(strings.ToLower(p.Hints["romio_filesystem_type"]), ":")
	chosen, known := driver.Lookup(p.Driver)
	if !known {
		return fmt.Errorf("the engine reports the unknown driver %q", p.Driver)
	}
	handle, err := chosen.Open(path, driver.OpenOptions{Read: true, Token: 1})
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	traits := handle.Traits()
	if _, locks := handle.(driver.Locker); !locks {
		traits.Locking = driver.NoLocks
	}
	_, p.Vectored = handle.(driver.Vectored)
	p.Locking, p.NoLocksReason, p.Remote = lockings[traits.Locking], traits.NoLocksReason, traits.Remote
	p.LatencyMicroseconds, p.BytesPerSecond = traits.Latency.Microseconds(), traits.Bandwidth
	p.Alignment, p.StripeSize, p.StripeCount = traits.Alignment, traits.StripeSize, traits.StripeCount
	return handle.Close()
}
