package disk

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/mpiio"
)

func TestAnotherHostsDraftGoesOnlyWhenItsSaveIsOver(t *testing.T) {
	locks, noLocks := afero.NewMemMapFs(), afero.NewBasePathFs(afero.NewOsFs(), t.TempDir())
	for i, test := range []struct {
		files         afero.Fs
		locked, wrote bool
		age           time.Duration
		stays         bool
	}{
		{locks, true, true, 100 * time.Hour, true},
		{locks, false, true, 0, false},
		{locks, false, false, 0, true}, // about to take its lock
		{locks, false, false, 2 * time.Hour, false},
		{noLocks, true, true, 2 * time.Hour, true},
		{noLocks, false, true, 25 * time.Hour, false},
	} {
		target, err := Locate("/ck.npy", "", []mpiio.Option{mpiio.WithDriver(aferofs.New(test.files))})
		require.NoError(t, err)
		d := &Draft{token: token{Host: thisHost() + 1, Time: uint32(time.Now().Add(-test.age).Unix()), Random: uint32(i)}}
		d.Path = target.fileDraft(d.token)
		require.NoError(t, afero.WriteFile(test.files, d.String(), map[bool][]byte{true: {1}}[test.wrote], 0o600))
		if test.locked {
			require.NoError(t, d.Lock(t.Context()))
		}
		_, err = target.Parent().Sweep()
		require.NoError(t, err)
		stays, _ := afero.Exists(test.files, d.String())
		assert.Equal(t, test.stays, stays, i)
		d.Discard()
	}
}

func TestRemovalFollowsNoLink(t *testing.T) {
	folder, precious := t.TempDir(), filepath.Join(t.TempDir(), "precious")
	require.NoError(t, os.WriteFile(precious, nil, 0o600))
	target, err := Locate(folder+"/set", "", nil)
	require.NoError(t, err)
	require.NoError(t, os.Symlink(filepath.Dir(precious), target.leftover(removed, newToken()).String()))
	_, err = target.Parent().Sweep()
	require.NoError(t, err)
	assert.FileExists(t, precious)
}
