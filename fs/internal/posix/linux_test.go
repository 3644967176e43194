//go:build linux

package posix

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/driver"
)

func create(t *testing.T, name string) *File {
	f := new(File)
	require.NoError(t, f.Open("ufs", name, driver.OpenOptions{Read: true, Write: true, Create: true, Perm: 0o600}, 0))
	t.Cleanup(func() { _ = f.Close() }) // The test may have closed it.
	return f
}

func TestOnlyKnownDisksAreLocal(t *testing.T) {
	for _, c := range []struct {
		magic                   uint32
		mountType, option       string
		driver                  string
		remote, coherent, locks bool
	}{
		{magicExt4, "", "", "ufs", false, true, true},
		{0x12345678, "", "", "ufs", true, false, false},
		{magicFUSE, "fuse.sshfs", "", "ufs", true, false, false},
		{magicFUSE, "fuse.ceph-fuse", "", "ceph", true, false, true},
		{magicFUSE, "fuse.daos", "", "daos", true, false, false},
		{unix.CEPH_SUPER_MAGIC, "", "", "ceph", true, true, true},
		{unix.OCFS2_SUPER_MAGIC, "", "", "ufs", true, true, false},
		{0x47504653, "", "", "gpfs", true, true, true},
		{0x0BD00BD0, "", "flock", "lustre", true, true, true},
		{0x0BD00BD0, "", "rw", "lustre", true, true, false},
		{unix.NFS_SUPER_MAGIC, "", "local_lock=flock", "nfs", true, false, true},
		{unix.NFS_SUPER_MAGIC, "", "local_lock=posix", "nfs", true, false, false},
		{unix.SMB2_SUPER_MAGIC, "", "nobrl", "smb", true, false, false},
	} {
		m := Mount{fileSystem: identify(c.magic, c.mountType), options: []string{c.option}}
		traits := m.Traits()
		assert.Equal(t, c.driver, m.Driver(), c)
		assert.Equal(t, []bool{c.remote, c.remote, c.coherent, c.locks, c.locks},
			[]bool{traits.Remote, traits.Latency > 0, traits.Coherent, traits.Locking != driver.NoLocks, traits.NoLocksReason == ""}, c)
	}
}

func TestCloseReportsAFailedFlushOffLocalDisks(t *testing.T) {
	for _, c := range []struct{ remote, wrote bool }{{true, true}, {true, false}, {false, true}} {
		f := create(t, filepath.Join(t.TempDir(), "data"))
		f.traits.Remote = c.remote
		if c.wrote {
			_, err := f.WriteAt([]byte("x"), 0)
			require.NoError(t, err)
		}
		null, err := os.Open(os.DevNull) // closes well, but refuses to flush
		require.NoError(t, err)
		require.NoError(t, unix.Dup3(int(null.Fd()), f.Fd(), unix.O_CLOEXEC))
		require.NoError(t, null.Close())
		assert.Equal(t, c.remote && c.wrote, f.Close() != nil, c)
	}
}

// cancelOnWrite ends a wait once it has been warned of.
type cancelOnWrite struct {
	strings.Builder
	cancel context.CancelFunc
}

func (w *cancelOnWrite) Write(p []byte) (int, error) {
	w.cancel()
	return w.Builder.Write(p)
}

func stalledLock(t *testing.T, f *File) string {
	ctx, cancel := context.WithCancel(t.Context())
	log, previous := &cancelOnWrite{cancel: cancel}, slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
	defer slog.SetDefault(previous)
	assert.ErrorIs(t, f.Lock(ctx, 0, 100, true), context.Canceled)
	return log.String()
}

func TestStalledLockNamesItsHolder(t *testing.T) {
	t.Setenv("GOMPIO_STALL_WARNING", "5ms")
	name := filepath.Join(t.TempDir(), "data")
	waiter := create(t, name)
	held, err := os.OpenFile(name, os.O_RDWR, 0)
	require.NoError(t, err)
	require.NoError(t, setLock(int(held.Fd()), &unix.Flock_t{Type: unix.F_WRLCK, Start: 10, Len: 5}))
	assert.Contains(t, stalledLock(t, waiter), fmt.Sprintf("this process (%d) through another handle, on 5 bytes at 10", os.Getpid()))

	child := exec.CommandContext(t.Context(), "sleep", "600")
	child.ExtraFiles = []*os.File{held}
	require.NoError(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() }) // It is killed.
	require.NoError(t, held.Close())
	assert.Contains(t, stalledLock(t, waiter), fmt.Sprintf(`holder="process %d (`, child.Process.Pid))
}

func TestUnreserveFreesOnlyWhatNobodyWrote(t *testing.T) {
	const reserved, neighbour = 8 << 20, 1 << 20
	name := filepath.Join(t.TempDir(), "data")
	allocated := func() int64 {
		var s unix.Stat_t
		require.NoError(t, unix.Stat(name, &s))
		return s.Blocks * 512
	}
	failed, other := create(t, name), create(t, name)
	failed.Reserve(0, reserved)
	if magic := failed.mount.magic; magic == magicExt4 || magic == magicXFS {
		require.GreaterOrEqual(t, allocated(), int64(reserved))
	}
	failed.Unreserve(0, reserved)
	_, err := other.WriteAt([]byte("kept"), neighbour)
	require.NoError(t, err)
	require.NoError(t, other.Close())
	require.NoError(t, failed.Close())
	assert.Less(t, allocated(), int64(2*neighbour))
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	assert.Equal(t, "kept", string(content[neighbour:]))
}

func TestFindEndCorrectsAnyGuess(t *testing.T) {
	f := create(t, filepath.Join(t.TempDir(), "data"))
	for _, size := range []int64{0, 1, 2, 5000} {
		require.NoError(t, f.Truncate(size))
		for _, guess := range []int64{0, 1, 2, 4999, 5000, 1 << 40} {
			end, err := findEnd(f, guess)
			require.NoError(t, err)
			assert.Equal(t, size, end, "guess %d", guess)
		}
	}
}
