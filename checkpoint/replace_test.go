package checkpoint_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/mpiio"
)

func TestSaveKeepsPermissions(t *testing.T) {
	name := filepath.Join(t.TempDir(), "ck.npy")
	require.NoError(t, commonError(t, 3, saving(name, cube, 1, 0)))
	for _, mode := range []fs.FileMode{0o600, 0o666, 0o440} {
		require.NoError(t, os.Chmod(name, mode))
		require.NoError(t, commonError(t, 3, saving(name, cube, 1, 0)))
		info, err := os.Stat(name)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode())
	}
}

func TestSaveFollowsLinks(t *testing.T) {
	home, scratch := t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink("latest", home+"/ck.npy"))
	require.NoError(t, os.Symlink(scratch+"/run.npy", home+"/latest"))
	for base, prefix := range []string{"", "", "UFS:"} { // At first the links lead to no file.
		require.NoError(t, commonError(t, 3, saving(prefix+home+"/ck.npy", cube, 1, base)))
		require.NoError(t, commonError(t, 2, verifying(scratch+"/run.npy", cube, 0, nil, base)))
		assert.Equal(t, []string{"ck.npy", "latest"}, filesIn(t, afero.NewOsFs(), home))
		assert.Equal(t, []string{"run.npy"}, filesIn(t, afero.NewOsFs(), scratch))
	}

	memory, option := inMemory()
	require.NoError(t, commonError(t, 3, saving(home+"/ck.npy", cube, 1, 0, option)))
	assert.Equal(t, []string{"ck.npy"}, filesIn(t, memory, home), "a link on disk means nothing in memory")
}

func TestSaveReplacesOnlyFiles(t *testing.T) {
	directory := t.TempDir()
	require.NoError(t, syscall.Mkfifo(directory+"/pipe", 0o600))
	require.NoError(t, os.Mkdir(directory+"/folder", 0o700))
	require.NoError(t, os.Symlink("loop", directory+"/loop"))
	for base, cause := range map[string]string{"pipe": "not a regular file", "folder": "not a regular file", "loop": "symbolic links"} {
		err := commonError(t, 3, saving(directory+"/"+base, cube, 1, 0))
		require.ErrorIs(t, err, mpiio.ErrBadFile, base)
		assert.ErrorContains(t, err, cause)
	}
	assert.Equal(t, []string{"folder", "loop", "pipe"}, filesIn(t, afero.NewOsFs(), directory))
}

func TestSaveSparesForeignPartialFiles(t *testing.T) {
	memory, option := inMemory()
	names := []string{"ck.npy.partial", "ck.npy.partial-" + strings.Repeat("0123456789", 4), "other.partial-1"}
	for _, name := range names {
		require.NoError(t, afero.WriteFile(memory, "/"+name, []byte("half of a download"), 0o600))
	}
	require.NoError(t, commonError(t, 3, saving(name, cube, 1, 0, option)))
	assert.Equal(t, append([]string{"ck.npy"}, names...), filesIn(t, memory, "/"))
}

func TestSaveKeepsOwnerAndGroup(t *testing.T) {
	// Only root can give a file away. Anybody can give it one of their own groups.
	owner, group := os.Getuid(), os.Getgid()
	if groups, _ := os.Getgroups(); owner == 0 {
		owner, group = 1234, 5678
	} else if len(groups) > 0 {
		group = groups[len(groups)-1]
	}
	file, set := filepath.Join(t.TempDir(), "ck.npy"), filepath.Join(t.TempDir(), "set")
	for name, save := range map[string]body{file: saving(file, cube, 1, 0), set: savingState(set, 1)} {
		require.NoError(t, commonError(t, 3, save))
		require.NoError(t, os.Chown(name, owner, group))
		require.NoError(t, os.Chmod(name, 0o750))
		require.NoError(t, commonError(t, 3, save))
		info, err := os.Stat(name)
		require.NoError(t, err)
		stat := info.Sys().(*syscall.Stat_t)
		assert.Equal(t, []int{owner, group, 0o750}, []int{int(stat.Uid), int(stat.Gid), int(info.Mode().Perm())})
		assert.Len(t, filesIn(t, afero.NewOsFs(), filepath.Dir(name)), 1)
	}
}

func TestALongNameCanBeSaved(t *testing.T) {
	name := filepath.Join(t.TempDir(), strings.Repeat("é", 125)+".npy")
	require.NoError(t, commonError(t, 2, saving(name, cube, 0, 0)))
	require.NoError(t, commonError(t, 2, verifying(name, cube, 0, nil, 0)))
}
