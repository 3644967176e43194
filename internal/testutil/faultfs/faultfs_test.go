package faultfs_test

import (
	"context"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/driver/drivertest"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/faultfs"
)

var creating = driver.OpenOptions{Read: true, Write: true, Create: true, Perm: 0o666}

func TestShortTransfersKeepTheContract(t *testing.T) {
	short := faultfs.Wrap(ufs.New(), func(faultfs.Op) error { return faultfs.ErrShort })
	assert.NoError(t, drivertest.Test(drivertest.Target{Driver: short, Directory: t.TempDir()}))
}

func TestCallsAreReportedAndShortened(t *testing.T) {
	var ops []faultfs.Op
	name := filepath.Join(t.TempDir(), "data")
	f, err := faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
		ops = append(ops, op)
		return faultfs.ErrShort
	}).Open(name, creating)
	require.NoError(t, err)
	n, err := f.(driver.Vectored).WritevAt([][]byte{[]byte("ab"), []byte("cdef")}, 7)
	assert.NoError(t, err)
	assert.Equal(t, 3, n)
	assert.NoError(t, f.Close())
	assert.Equal(t, []faultfs.Op{
		{Kind: "open", Name: name}, {Kind: "write", Name: name, Offset: 7, Length: 6}, {Kind: "close", Name: name},
	}, ops)
}

func TestFailedUnlockAndCloseStillRelease(t *testing.T) {
	d := faultfs.Wrap(aferofs.New(afero.NewMemMapFs()), func(op faultfs.Op) error {
		if op.Kind == "unlock" || op.Kind == "close" {
			return syscall.EIO
		}
		return nil
	})
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	lockNew := func() driver.File {
		f, err := d.Open("data", creating)
		require.NoError(t, err)
		require.NoError(t, f.(driver.Locker).Lock(impatient, 0, 1, true))
		return f
	}
	assert.ErrorIs(t, lockNew().(driver.Locker).Unlock(0, 1), syscall.EIO)
	assert.ErrorIs(t, lockNew().Close(), syscall.EIO)
	assert.NotImplements(t, (*driver.Vectored)(nil), lockNew())
}
