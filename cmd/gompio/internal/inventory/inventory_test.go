package inventory

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/hint"
)

func TestEveryEntryExplainsItself(t *testing.T) {
	all := Take()
	text := all.String()
	require.GreaterOrEqual(t, len(all.Providers), 5)
	for _, p := range all.Providers {
		assert.Equal(t, p.Available, p.Reason == "", p.Name)
		assert.True(t, !p.Available || p.Capabilities != nil, p.Name)
		assert.Contains(t, text, p.Reason)
	}
	require.GreaterOrEqual(t, len(all.Drivers), 3)
	for _, d := range all.Drivers {
		assert.NotEqual(t, "registered by the program", d.Description, d.Name)
	}
	for _, h := range hint.Definitions() {
		assert.Contains(t, text, h.Key)
	}
}

func TestAlgorithmsAreThoseTheHintTakes(t *testing.T) {
	var names string
	for _, a := range algorithms {
		names += ", " + a.Name
	}
	assert.Contains(t, hint.Definitions(), hint.Definition{
		Key: "gompio_algorithm", Values: names[2:] + " or automatic", Meaning: "the collective algorithm; a call that cannot use it fails",
	})
}

func TestExamineLeavesNothingBehind(t *testing.T) {
	folder := t.TempDir()
	file := filepath.Join(folder, "a:b")
	require.NoError(t, os.WriteFile(file, []byte("kept"), 0o400))
	for name, want := range map[string]string{"ufs:" + folder: "ufs", "ufs:" + file: "ufs", "NFS:" + folder: "nfs"} {
		place, err := Examine(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, want, place.Driver)
		assert.Equal(t, want == "nfs", place.Remote)
		assert.Contains(t, (&Inventory{Place: place}).String(), "cb_buffer_size")
	}
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, "kept", string(content))
}

func TestExamineRefusesWhatIsNoFile(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	_, err := Examine(t.Context(), pipe)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	_, err = Examine(t.Context(), pipe)
	assert.ErrorContains(t, err, "neither a regular file nor a folder")
}
