//go:build integration

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/testutil/peertest"
)

func TestSameFileAsMPICH(t *testing.T) {
	directory, inC := t.TempDir(), peertest.Compile(t, "testdata/field.c")
	ours, theirs := filepath.Join(directory, "gompio.bin"), filepath.Join(directory, "mpich.bin")
	views := func(args ...string) string {
		output, err := exec.CommandContext(t.Context(), "go", append([]string{"run", "."}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	views(ours)
	peertest.Run(t, "run", "mpich", "4", inC, "write", theirs)

	ourBytes, err := os.ReadFile(ours)
	require.NoError(t, err)
	theirBytes, err := os.ReadFile(theirs)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(ourBytes, theirBytes), "the files differ")

	assert.Equal(t, 4, strings.Count(views("-verify", theirs), "verified"))
	assert.Equal(t, 4, strings.Count(peertest.Run(t, "run", "mpich", "4", inC, "verify", ours), "verified"))
}
