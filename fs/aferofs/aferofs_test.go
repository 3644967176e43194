package aferofs_test

import (
	"context"
	"io/fs"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/driver/drivertest"
	"github.com/gompio/gompio/fs/ufs"
)

var creating = driver.OpenOptions{Read: true, Write: true, Create: true, Perm: 0o666}

func TestContract(t *testing.T) {
	for name, files := range map[string]afero.Fs{
		"memory":       afero.NewMemMapFs(),
		"below a path": afero.NewBasePathFs(afero.NewMemMapFs(), "/base"),
		"disk":         afero.NewBasePathFs(afero.NewOsFs(), t.TempDir()),
	} {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, files.MkdirAll("/scratch", 0o777))
			assert.NoError(t, drivertest.Test(drivertest.Target{Driver: aferofs.New(files), Directory: "/scratch"}))
		})
	}
}

func open(t *testing.T, files afero.Fs, name string, options driver.OpenOptions) driver.File {
	f, err := aferofs.New(files).Open(name, options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f
}

func TestDriversOfOneFileSystemShareLocks(t *testing.T) {
	memory := afero.NewMemMapFs()
	a := open(t, memory, "/base/data", creating)
	b := open(t, afero.NewBasePathFs(memory, "/base"), "data", creating)
	assert.Equal(t, driver.CheapLocks, a.Traits().Locking)
	require.NoError(t, a.(driver.Locker).Lock(t.Context(), 0, 4, true))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, b.(driver.Locker).Lock(ended, 3, 1, true), context.Canceled)
}

func TestOnlyWhatIsKnownIsCoherent(t *testing.T) {
	directory := t.TempDir()
	disk := afero.NewBasePathFs(afero.NewOsFs(), directory)
	traits := open(t, disk, "data", creating).Traits()
	plain, err := ufs.New().Open(directory+"/data", creating)
	require.NoError(t, err)
	defer plain.Close()
	assert.Equal(t, plain.Traits(), traits)

	assert.True(t, open(t, afero.NewMemMapFs(), "data", creating).Traits().Coherent)
	traits = open(t, afero.NewCacheOnReadFs(disk, afero.NewMemMapFs(), 0), "data", creating).Traits()
	assert.False(t, traits.Coherent)
	assert.Equal(t, driver.NoLocks, traits.Locking)
	assert.NotEmpty(t, traits.NoLocksReason)
}

func TestHugeGapIsRefused(t *testing.T) {
	f := open(t, afero.NewMemMapFs(), "data", creating)
	_, err := f.WriteAt([]byte("x"), 1<<40)
	assert.ErrorIs(t, err, syscall.EFBIG)
	assert.ErrorContains(t, err, "gap of 1099511627776 bytes")
	assert.ErrorIs(t, f.Truncate(1<<40), syscall.EFBIG)
	assert.ErrorIs(t, f.Allocate(1<<40), syscall.EFBIG)
}

func TestReadOnlyFileSystem(t *testing.T) {
	memory := afero.NewMemMapFs()
	require.NoError(t, afero.WriteFile(memory, "data", []byte("abc"), 0o666))
	files := afero.NewReadOnlyFs(memory)
	assert.NoError(t, open(t, files, "data", driver.OpenOptions{Read: true}).Sync())
	_, err := aferofs.New(files).Open("data", creating)
	assert.ErrorIs(t, err, fs.ErrPermission)
}
