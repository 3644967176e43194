package posix

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/driver"
)

// recorder notes which bytes of a file are written.
type recorder struct {
	*os.File
	written []bool
}

func (r recorder) WriteAt(p []byte, offset int64) (int, error) {
	for i := range p {
		r.written[offset+int64(i)] = true
	}
	return r.File.WriteAt(p, offset)
}

func TestFillWritesEveryHoleAndNoData(t *testing.T) {
	const size = fillChunk + 3000
	want := make([]byte, size)
	dataAt := []int{700, fillChunk - 1, fillChunk + 600}
	file, err := os.Create(filepath.Join(t.TempDir(), "data"))
	require.NoError(t, err)
	defer file.Close()
	for _, at := range dataAt {
		want[at] = 'x'
		_, err = file.WriteAt([]byte("x"), int64(at))
		require.NoError(t, err)
	}
	r := recorder{file, make([]bool, size)}
	require.NoError(t, Fill(r, size))
	got, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, got))
	for _, at := range dataAt {
		assert.False(t, r.written[at], "data at %d", at)
	}
	for _, at := range []int{0, 511, 1024, fillChunk - 513, fillChunk, fillChunk + 601, size - 1} {
		assert.True(t, r.written[at], "hole at %d", at)
	}
}

func TestFailedSyncIsRemembered(t *testing.T) {
	var f File
	require.NoError(t, f.Open("ufs", filepath.Join(t.TempDir(), "data"), driver.OpenOptions{Write: true, Create: true, Perm: 0o600}, 0))
	fd := f.fd.Swap(-1)
	require.ErrorIs(t, f.Sync(), syscall.EBADF)
	f.fd.Store(fd)
	assert.ErrorIs(t, f.Sync(), syscall.EBADF)
	assert.ErrorIs(t, f.Close(), syscall.EBADF)
}

func TestFollowLinks(t *testing.T) {
	directory := t.TempDir()
	require.NoError(t, os.Symlink("second", directory+"/first"))
	require.NoError(t, os.Symlink("/dev/missing", directory+"/second"))
	require.NoError(t, os.Symlink("loop", directory+"/loop"))
	assert.Equal(t, "/dev/missing", FollowLinks(directory+"/first"))
	assert.Equal(t, MountOf("/dev").magic, MountOf(directory+"/first").magic)
	assert.Same(t, &unknownFileSystem, MountOf(directory+"/loop").fileSystem)
}

const mountTable = `21 1 254:0 / / rw,relatime shared:1 - ext4 /dev/vda rw
33 21 0:31 / /mnt/a\040b rw,relatime - nfs server:/export rw,vers=3,wsize=65536,nolock,local_lock=all
`

func TestFindMount(t *testing.T) {
	mountType, options, err := findMount(mountTable, "0:31")
	require.NoError(t, err)
	assert.Equal(t, "nfs", mountType)
	assert.Equal(t, "65536", NewMount("nfs", options...).Option("wsize"))
	_, _, err = findMount(mountTable, "0:3")
	assert.ErrorContains(t, err, "0:3 is not in the mount table")
}

func FuzzFindMount(f *testing.F) {
	f.Add(mountTable, "0:31")
	f.Fuzz(func(t *testing.T, table, device string) {
		if _, options, err := findMount(table, device); err == nil {
			assert.Contains(t, table, device)
			assert.NotEmpty(t, options)
		}
	})
}
