package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckpointListsAndVerifies(t *testing.T) {
	const samples = "../../checkpoint/testdata/"
	store := t.TempDir()
	assert.Contains(t, outputOf(t, "checkpoint verify "+store), "no checkpoints")
	require.NoError(t, os.CopyFS(store+"/step-3", os.DirFS(samples+"format1/zstd")))
	assert.Regexp(t, `step-3: 4 arrays, .*\n  step = 3\n  time = 0.75\n  heat +int32 +\[3, 4\] .* zstd crc32c\n`, outputOf(t, "checkpoint ls "+store))
	assert.Contains(t, outputOf(t, "checkpoint verify "+store), "step-3: ok (4 arrays")
	assert.Contains(t, outputOf(t, "checkpoint ls "+samples+"format1/cube.npy"), "int32  [9, 7, 11]")
	assert.Contains(t, outputOf(t, "checkpoint verify "+samples+"unchecked.npy"), "without checksums")
	assert.Equal(t, couldNotRun, invoke(t, "checkpoint verify "+store+"/none").status)

	shard, err := os.OpenFile(store+"/step-3/heat/c.0.0", os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = shard.WriteAt([]byte("?"), 1)
	require.NoError(t, err)
	require.NoError(t, shard.Close())
	for _, path := range []string{store, store + "/step-3/", store + "/step-3/heat"} {
		result := invoke(t, "checkpoint verify "+path)
		assert.Equal(t, 1, result.status)
		assert.Contains(t, result.stdout, `array "heat", chunk [0 0] with cells [0:3, 0:4]`)
	}
	require.NoError(t, os.Remove(store+"/step-3/zarr.json"))
	assert.Equal(t, 1, invoke(t, "checkpoint ls "+store).status)
	assert.Equal(t, 1, invoke(t, "checkpoint ls "+store+"/step-3").status)
}

func TestProgressBar(t *testing.T) {
	var terminal strings.Builder
	progressBar(&terminal)(1<<20, 4<<20)
	assert.Equal(t, "\r[#######                       ]  25% of 4.0 MiB\x1b[K", terminal.String())
}
