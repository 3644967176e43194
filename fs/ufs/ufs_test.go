package ufs_test

import (
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/driver/drivertest"
	"github.com/gompio/gompio/fs/ufs"
)

var creating = driver.OpenOptions{Read: true, Write: true, Create: true, Perm: 0o600}

func ExampleNew() {
	directory, err := os.MkdirTemp("", "ufs")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(directory)
	f, err := ufs.New().Open(filepath.Join(directory, "data"), driver.OpenOptions{Write: true, Create: true, Perm: 0o666})
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	fmt.Println(f.WriteAt([]byte("tail"), 100))
	fmt.Println(f.Size())
	// Output:
	// 4 <nil>
	// 104 <nil>
}

func TestContract(t *testing.T) {
	directory, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(directory, link))
	require.NoError(t, drivertest.Test(drivertest.Target{Driver: ufs.New(), Directory: directory, OtherDirectory: link}))
	left, err := os.ReadDir(directory)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestPipeIsRefusedWithoutHanging(t *testing.T) {
	name := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(name, 0o600))
	_, err := ufs.New().Open(name, driver.OpenOptions{Read: true})
	assert.ErrorIs(t, err, syscall.ESPIPE)
}

func TestNullDevice(t *testing.T) {
	f, err := ufs.New().Open(os.DevNull, driver.OpenOptions{Write: true})
	require.NoError(t, err)
	n, err := f.WriteAt([]byte("abc"), 10)
	assert.NoError(t, err)
	assert.Equal(t, 3, n)
	assert.Equal(t, driver.NoLocks, f.Traits().Locking)
	assert.NoError(t, f.Sync())
	assert.NoError(t, f.Close())
}

// Like squashfs, /proc has no call to flush a file.
func TestSyncWithNothingToFlush(t *testing.T) {
	f, err := ufs.New().Open("/proc/version", driver.OpenOptions{Read: true})
	require.NoError(t, err)
	assert.NoError(t, f.Sync())
	assert.NoError(t, f.Close())
}

func TestFileThatMayOnlyBeWritten(t *testing.T) {
	name := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(name, nil, 0o200))
	f, err := ufs.New().Open(name, driver.OpenOptions{Write: true})
	require.NoError(t, err)
	defer f.Close()
	_, err = os.ReadFile(name)
	assert.Equal(t, err == nil, f.Traits().Readable, "only root may read it")
}

func TestPermission(t *testing.T) {
	name := filepath.Join(t.TempDir(), "data")
	f, err := ufs.New().Open(name, creating)
	require.NoError(t, err)
	defer f.Close()
	info, err := os.Stat(name)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
}

func BenchmarkOpenClose(b *testing.B) {
	name := filepath.Join(b.TempDir(), "data")
	b.ReportAllocs()
	for b.Loop() {
		f, err := ufs.New().Open(name, creating)
		if err != nil || f.Close() != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkLockedWrite(b *testing.B) {
	f, err := ufs.New().Open(filepath.Join(b.TempDir(), "data"), creating)
	require.NoError(b, err)
	defer f.Close()
	locker, p := f.(driver.Locker), make([]byte, 64)
	b.ReportAllocs()
	for b.Loop() {
		if err := locker.Lock(b.Context(), 0, 64, true); err != nil {
			b.Fatal(err)
		}
		if _, err := f.WriteAt(p, 0); err != nil || locker.Unlock(0, 64) != nil {
			b.Fatal(err)
		}
	}
}
