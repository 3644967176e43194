package mpiio_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/mpiio"
)

func TestLocate(t *testing.T) {
	const path = "/dev/ck-12:30.dat"
	hinted := mpiio.WithInfo(mpiio.Info{"gompio_driver": "lustre"})
	for _, c := range []struct {
		prefix, forced string
		option         mpiio.Option
		want           string // empty if the driver is absent
	}{
		{"", "", nil, "ufs"},
		{"GPFS:", "", nil, "gpfs"},
		{"panfs:", "", nil, "panfs"},
		{"pvfs2:", "", nil, ""},
		{"", "nfs:", nil, "nfs"},
		{"", " Ceph ", nil, "ceph"},
		{"", "pvfs2:", nil, ""},
		{"", "nonsense:", nil, "ufs"},
		{"ufs:", "nfs:", nil, "ufs"},
		{"", "nfs:", hinted, "lustre"},
		{"afero:", "nfs:", mpiio.WithDriver(aferofs.New(afero.NewMemMapFs())), "afero"},
	} {
		t.Setenv("ROMIO_FSTYPE_FORCE", c.forced)
		place, err := mpiio.Locate(c.prefix+path, c.option)
		if c.want == "" {
			assert.ErrorIs(t, err, mpiio.ErrIO, c)
			assert.ErrorContains(t, err, `no driver "pvfs2"`, c)
			continue
		}
		require.NoError(t, err, c)
		assert.Equal(t, c.want, place.Driver.Name(), c)
		assert.Equal(t, mpiio.Location{Driver: place.Driver, Prefix: c.prefix, Path: path, System: c.want != "afero"}, place)
	}
}

func TestCreateLike(t *testing.T) {
	model, name := filepath.Join(t.TempDir(), "old"), filepath.Join(t.TempDir(), "new")
	assert.ErrorIs(t, mpiio.CreateLike(name, model), mpiio.ErrNoSuchFile)
	require.NoError(t, os.WriteFile(model, []byte("abc"), 0o600))
	require.NoError(t, os.Chmod(model, 0o462))
	if os.Getuid() == 0 {
		require.NoError(t, os.Chown(model, 1234, 5678))
	}
	require.NoError(t, mpiio.CreateLike("ufs:"+name, "ufs:"+model))
	var old, made syscall.Stat_t
	require.NoError(t, syscall.Stat(model, &old))
	require.NoError(t, syscall.Stat(name, &made))
	assert.Equal(t, []uint32{old.Uid, old.Gid}, []uint32{made.Uid, made.Gid})
	assert.Equal(t, fs.FileMode(0o662), fs.FileMode(made.Mode).Perm())
	assert.Zero(t, made.Size)
	assert.ErrorIs(t, mpiio.CreateLike(name, model), mpiio.ErrFileExists)
}
