package nfs

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/driver/drivertest"
	"github.com/gompio/gompio/fs/internal/posix"
)

func TestContractOnALocalDisk(t *testing.T) {
	assert.NoError(t, drivertest.Test(drivertest.Target{Driver: New(), Directory: t.TempDir()}))
}

func TestYoungEmptyFileMayBeNew(t *testing.T) {
	var f posix.File
	require.NoError(t, f.Open(driverName, filepath.Join(t.TempDir(), "data"), driver.OpenOptions{Write: true, Create: true, Perm: 0o600}, 0))
	defer f.Close()
	var stat unix.Stat_t
	require.NoError(t, unix.Fstat(f.Fd(), &stat))
	for after, want := range map[int64]bool{-1: true, 0: true, 1: false} {
		parent := directory{changed: unix.NsecToTimespec(stat.Ctim.Nano() + after)}
		assert.Equal(t, want, parent.mayHaveCreated(&f), "the directory changed %d ns after the file", after)
	}
}

const volumes = `NV SERVER   PORT DEV          FSID                              FSC
v3 7f000001  801 0:31         ff:0                              no
v4 7f000001  801 0:32         f0:f                              no
`

func TestFindVolume(t *testing.T) {
	for device, want := range map[string]uint64{"0:31": 0xff, "0:32": 0xff, "0:3": 0, "DEV": 0} {
		volume, ok := findVolume(volumes, device)
		assert.Equal(t, want, volume, device)
		assert.Equal(t, want != 0, ok, device)
	}
}

func FuzzFindVolume(f *testing.F) {
	f.Add(volumes, "0:32")
	f.Fuzz(func(t *testing.T, table, device string) {
		if _, ok := findVolume(table, device); ok {
			assert.Contains(t, table, device)
		}
	})
}
