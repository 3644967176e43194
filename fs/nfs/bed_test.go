//go:build nfsbed

// These tests run inside the virtual machine of scripts/nfsbed, where each pair of mounts
// has two separate caches of one export.

package nfs_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/driver/drivertest"
	"github.com/gompio/gompio/fs/internal/posix"
	"github.com/gompio/gompio/fs/nfs"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/faultfs"
)

func target(d driver.Driver, mount string) drivertest.Target {
	return drivertest.Target{Driver: d, Directory: "/mnt/" + mount + "a", OtherDirectory: "/mnt/" + mount + "b"}
}

func create(t *testing.T, d driver.Driver, name string) driver.File {
	f, err := d.Open(name, driver.OpenOptions{Read: true, Write: true, Create: true, Perm: 0o666})
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = f.Close(), d.Remove(name) }) // either may have been done
	return f
}

func TestContract(t *testing.T) {
	for _, mount := range []string{"v3", "v4", "nolock"} {
		t.Run(mount, func(t *testing.T) { assert.NoError(t, drivertest.Test(target(nfs.New(), mount))) })
	}
}

func TestPlainCallsBreakTheContract(t *testing.T) {
	err := drivertest.Test(target(faultfs.Naive(), "v3"))
	for _, check := range []string{"creation is seen", "size is fresh", "sync makes writes visible", "writes into one page survive"} {
		assert.ErrorContains(t, err, check+": ")
	}
}

// A program may force ufs, as ROMIO's users do. Only the directory's cached names can then mislead it.
func TestUFSKeepsTheBytes(t *testing.T) {
	err := drivertest.Test(target(ufs.New(), "v4"))
	for _, check := range []string{"size is fresh", "sync makes writes visible", "writes into one page survive", "locks carry data"} {
		assert.NotContains(t, fmt.Sprint(err), check+": ")
	}
}

func TestDetection(t *testing.T) {
	link := t.TempDir() + "/link"
	require.NoError(t, os.Symlink("/mnt/v3a/missing", link))
	for name, want := range map[string]bool{"/mnt/v3a/missing": true, "/mnt/v4b": true, link: true, "/export/big/missing": false} {
		assert.Equal(t, want, ufs.Detect(name).Name() == "nfs", name)
	}
}

func TestTraits(t *testing.T) {
	v3 := create(t, nfs.New(), "/mnt/v3a/traits").Traits()
	v4 := create(t, nfs.New(), "/mnt/v4b/traits").Traits()
	nolock := create(t, nfs.New(), "/mnt/nolocka/traits").Traits()
	assert.Equal(t, []driver.Locking{driver.CostlyLocks, driver.CostlyLocks, driver.NoLocks},
		[]driver.Locking{v3.Locking, v4.Locking, nolock.Locking})
	assert.Contains(t, nolock.NoLocksReason, "nolock")
	assert.Greater(t, v3.Alignment, int64(4096), "the mount's wsize")
	assert.Greater(t, v3.QueueDepth, 1)
	assert.False(t, v3.Coherent)
	assert.NotZero(t, v3.ID)
	assert.Equal(t, v3.ID, v4.ID)
	assert.NotEqual(t, v3.ID, create(t, nfs.New(), "/mnt/smalla/traits").Traits().ID)
}

func TestAHandleKeepsItsLockOwnerOnV4(t *testing.T) {
	open := func(name string, read bool) posix.Handle {
		f, err := nfs.New().Open(name, driver.OpenOptions{Read: read, Write: true, Create: true, Perm: 0o666})
		require.NoError(t, err)
		return f.(posix.Handle)
	}
	for mount, kept := range map[string]int{"v3": 0, "v4": 3} {
		handles := []posix.Handle{open("/mnt/"+mount+"a/owner", true), open("/mnt/"+mount+"b/owner", false), open("/mnt/"+mount+"b/owner", false)}
		once, cancel := context.WithCancel(t.Context())
		cancel()
		for _, f := range slices.Repeat(handles, 2) {
			require.NoError(t, f.Lock(once, 0, math.MaxInt64, true), "what is kept is in no range's way")
			require.NoError(t, f.Unlock(0, math.MaxInt64))
		}
		assert.Equal(t, kept, locksOnServer(t, "/export/big/owner"), mount)
		for _, f := range handles {
			require.NoError(t, f.Close())
		}
		assert.Zero(t, locksOnServer(t, "/export/big/owner"), mount)
	}
}

func locksOnServer(t *testing.T, name string) int {
	var stat unix.Stat_t
	require.NoError(t, unix.Stat(name, &stat))
	table, err := os.ReadFile("/proc/locks")
	require.NoError(t, err)
	return strings.Count(string(table), fmt.Sprintf(" %02x:%02x:%d ", unix.Major(stat.Dev), unix.Minor(stat.Dev), stat.Ino))
}

// overflow is more than the small export holds.
const overflow = 12 << 20

func TestFullDiskFailsTheWrite(t *testing.T) {
	f := create(t, nfs.New(), "/mnt/smalla/full")
	data := make([]byte, overflow)
	for i := range data {
		data[i] = byte(i%251) + 1
	}
	n, err := posix.WriteFull(f, data, 0)
	require.ErrorIs(t, err, syscall.ENOSPC)
	stored, err := os.ReadFile("/export/small/full")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(stored), n)
	assert.True(t, string(stored[:n]) == string(data[:n]), "the %d bytes reported as written are on the server", n)
}
