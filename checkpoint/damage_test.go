package checkpoint_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/mpiio"
)

func readFile(t *testing.T, files afero.Fs, name string) []byte {
	t.Helper()
	content, err := afero.ReadFile(files, name)
	require.NoError(t, err)
	return content
}

func writeFile(t *testing.T, files afero.Fs, name string, content []byte) {
	t.Helper()
	require.NoError(t, afero.WriteFile(files, name, content, 0o600))
}

func filesUnder(t *testing.T, files afero.Fs, root string) (names []string) {
	t.Helper()
	require.NoError(t, afero.Walk(files, root, func(name string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// spoil flips a bit of each byte of a file in turn, cuts it at each length, and adds to it.
func spoil(t *testing.T, files afero.Fs, name string, check func(how string)) {
	t.Helper()
	whole := readFile(t, files, name)
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1 << (i % 8)
		writeFile(t, files, name, flipped)
		check(fmt.Sprint(name, " flipped at ", i))
		if i < 100 || i%16 == 0 || i > len(whole)-100 {
			writeFile(t, files, name, whole[:i])
			check(fmt.Sprint(name, " cut at ", i))
		}
	}
	writeFile(t, files, name, append(slices.Clone(whole), ' '))
	check(name + " extended")
	writeFile(t, files, name, whole)
}

func TestEveryByteOfASetIsChecked(t *testing.T) {
	memory, option := setsInMemory()
	require.NoError(t, commonError(t, 2, savingState(folder, 1, option, checkpoint.Zstd(1))))
	for _, name := range filesUnder(t, memory, folder) {
		check := func(how string) {
			_, verified := checkpoint.Verify(t.Context(), path.Dir(name), nil, option)
			require.ErrorIs(t, verified, checkpoint.ErrCorrupt, how)
			err := comm.RunLocal(t.Context(), 1, loadingState(folder, option, 1))
			require.ErrorIs(t, err, checkpoint.ErrCorrupt, how)
			if array := path.Dir(name); array != folder {
				require.ErrorContains(t, err, fmt.Sprintf("array %q", path.Base(array)), how)
			}
		}
		if !strings.Contains(name, "particles") {
			spoil(t, memory, name, check)
		}
		require.NoError(t, memory.Rename(name, "/away"))
		check(name + " removed")
		require.NoError(t, memory.Rename("/away", name))
	}
	require.NoError(t, commonError(t, 3, loadingState(folder, option, 1)))
}

func TestEveryByteOfASetOfAttributesIsChecked(t *testing.T) {
	memory, option := setsInMemory()
	require.NoError(t, commonError(t, 1, func(ctx context.Context, c *comm.Comm) error {
		return checkpoint.SaveSet(ctx, c, folder, checkpoint.Set{"n": checkpoint.Attribute(new(3))}, option)
	}))
	spoil(t, memory, folder+"/zarr.json", func(how string) {
		_, err := checkpoint.Verify(t.Context(), folder, nil, option)
		require.ErrorIs(t, err, checkpoint.ErrCorrupt, how)
	})
}

func withChecksum(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

// Zarr's own checksums pass all of these.
func TestMisplacedChunksAreNoticed(t *testing.T) {
	const chunks, chunkSize, shard = 2, 4*200*100 + 4, folder + "/a/c.0.0"
	shape := []int{400, 100}
	memory, option := setsInMemory()
	require.NoError(t, commonError(t, 2, savingArray(shape, 0, 5, option)))
	earlier := readFile(t, memory, shard)
	require.NoError(t, commonError(t, 2, savingArray(shape, 0, 0, option)))
	whole := readFile(t, memory, shard)
	indexAt := len(whole) - 16*chunks - 4
	first, second := whole[indexAt:][:16], whole[indexAt+16:][:16]
	for _, test := range []struct {
		content []byte
		place   string
	}{
		{slices.Concat(whole[chunkSize:2*chunkSize], whole[:chunkSize], whole[2*chunkSize:]), "with cells ["},
		{slices.Concat(whole[:chunkSize], earlier[chunkSize:2*chunkSize], whole[2*chunkSize:]), "chunk [1 0] with cells [200:400, 0:100], at byte 80004 of a/c.0.0"},
		{slices.Concat(whole[:indexAt], withChecksum(slices.Concat(second, first))), "its index"},
		{slices.Concat(whole[:indexAt], withChecksum(slices.Concat(first, bytes.Repeat([]byte{255}, 16)))), "its index"},
		{earlier, "checkpoint.AllowEdits"},
	} {
		writeFile(t, memory, shard, test.content)
		err := commonError(t, 2, loadingArray(shape, 1, 0, option))
		require.ErrorIs(t, err, checkpoint.ErrCorrupt)
		assert.ErrorContains(t, err, test.place)
	}
	require.NoError(t, commonError(t, 2, loadingArray(shape, 1, 5, option, checkpoint.AllowEdits())))
}

func TestEditedMetadataIsNoticed(t *testing.T) {
	for _, edited := range []string{folder + "/zarr.json", folder + "/heat/zarr.json", ".json"} {
		memory, option := setsInMemory()
		require.NoError(t, commonError(t, 2, savingState(folder, 1, option)))
		for _, name := range filesUnder(t, memory, folder) {
			var indented bytes.Buffer
			if strings.HasSuffix(name, edited) {
				require.NoError(t, json.Indent(&indented, readFile(t, memory, name), "", " "))
				writeFile(t, memory, name, indented.Bytes())
			}
		}
		err := commonError(t, 2, loadingState(folder, option, 1))
		require.ErrorIs(t, err, checkpoint.ErrCorrupt)
		assert.ErrorContains(t, err, "checkpoint.AllowEdits")
		require.NoError(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
			s := newState(c, 0)
			return errors.Join(checkpoint.LoadSet(ctx, c, folder, s.set(), option, checkpoint.AllowEdits()), s.check(c, 1))
		}))
	}
}

func foreignArray(shape, dtype, chunk, codecs string) []byte {
	return fmt.Appendf(nil, `{"zarr_format": 3, "node_type": "array", "shape": %s, "data_type": %s, "fill_value": 7, "codecs": [%s],
		"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": %s}}, "chunk_key_encoding": {"name": "default"}}`, shape, dtype, codecs, chunk)
}

func TestBadForeignArrays(t *testing.T) {
	const plain, compressed = `"bytes"`, `"bytes", {"name": "zstd"}`
	sharded := func(chunk string) string {
		return `{"name": "sharding_indexed", "configuration": {"chunk_shape": ` + chunk + `, "codecs": ["bytes"], "index_codecs": ["bytes"]}}`
	}
	var streamed bytes.Buffer
	encoder, err := zstd.NewWriter(&streamed)
	require.NoError(t, err)
	_, err = encoder.Write(make([]byte, 1<<22))
	require.NoError(t, errors.Join(err, encoder.Close()))
	for _, test := range []struct {
		metadata, chunk []byte
		is              error
		cause           string
	}{
		{foreignArray("[4]", `"int32"`, "[4]", compressed), encoder.EncodeAll(make([]byte, 1<<22), nil), checkpoint.ErrCorrupt, "decompresses past its size"},
		{foreignArray("[4]", `"int32"`, "[4]", compressed), streamed.Bytes(), checkpoint.ErrCorrupt, "decompresses past its size"},
		{foreignArray("[4]", `"int32"`, "[4]", plain), make([]byte, 15), checkpoint.ErrCorrupt, "15 bytes, not 16"},
		{foreignArray("[4]", `"int32"`, "[4]", sharded("[4]")), bytes.Repeat([]byte{127}, 16), checkpoint.ErrCorrupt, "outside the shard"},
		{foreignArray("[4]", `"int32"`, "[4]", sharded("[4]")+`, "crc32c"`), withChecksum(bytes.Repeat([]byte{127}, 16)), checkpoint.ErrCorrupt, "outside the shard"},
		{foreignArray("[4]", `"int32"`, "[4]", sharded("[4]")+`, "zstd"`), streamed.Bytes(), checkpoint.ErrCorrupt, "decompresses past its size"},
		{foreignArray("[4]", `"int32"`, "[4]", sharded("[3]")), nil, checkpoint.ErrCorrupt, "do not divide"},
		{foreignArray("[4]", `"int32"`, "[16000000]", sharded("[1]")), nil, checkpoint.ErrCorrupt, "its index alone needs"},
		{foreignArray("[4]", `"int32"`, "[1000000000000]", sharded("[1]")), nil, checkpoint.ErrCorrupt, "chunks, and the limit is"},
		{foreignArray("[4]", `"int32"`, "[1000000000000]", compressed), nil, checkpoint.ErrCorrupt, "bytes, and the limit is"},
		{foreignArray("[4]", `"int32"`, "[0]", plain), nil, checkpoint.ErrCorrupt, "at least 1"},
		{foreignArray("[-4]", `"int32"`, "[4]", plain), nil, checkpoint.ErrCorrupt, "at least 0"},
		{foreignArray("[4611686018427387904]", `"int32"`, "[4]", plain), nil, checkpoint.ErrCorrupt, "more than 2^56 cells"},
		{foreignArray("[1e30]", `"int32"`, "[4]", plain), nil, checkpoint.ErrCorrupt, "shape cannot be [1e30]"},
		{foreignArray("[10000000000000000]", `"int32"`, "[4]", plain), make([]byte, 16), mpiio.ErrNoMem, "no memory for"},
		{foreignArray("[4]", `"int32"`, "[4]", `"bytes", {"name": "blosc"}`), nil, errors.ErrUnsupported, `the codec "blosc"`},
		{foreignArray("[4]", `{"name": "numpy.datetime64"}`, "[4]", plain), nil, errors.ErrUnsupported, `the data type "numpy.datetime64"`},
	} {
		memory, option := setsInMemory()
		writeFile(t, memory, folder+"/zarr.json", test.metadata)
		writeFile(t, memory, folder+"/c/0", test.chunk)
		err := commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
			return checkpoint.LoadSet(ctx, c, folder, checkpoint.Set{"a": checkpoint.List(new([]int32))}, option)
		})
		require.ErrorIs(t, err, test.is, test.cause)
		assert.ErrorContains(t, err, test.cause)
		if _, err = checkpoint.Verify(t.Context(), folder, nil, option); errors.Is(test.is, mpiio.ErrNoMem) {
			assert.NoError(t, err, "an array may be huge and nearly empty")
		} else {
			assert.ErrorIs(t, err, test.is, test.cause)
		}
	}
}

func TestEveryByteOfANumPyFileIsChecked(t *testing.T) {
	for _, shape := range [][]int{{3, 5}, {}, {0}} {
		memory, option := inMemory()
		require.NoError(t, commonError(t, 2, saving(name, shape, 1, 0, option)))
		spoil(t, memory, name, func(how string) {
			require.ErrorIs(t, comm.RunLocal(t.Context(), 2, verifying(name, shape, 0, option, 0)), checkpoint.ErrCorrupt, how)
			_, err := checkpoint.Verify(t.Context(), name, nil, checkpoint.WithIO(option))
			require.ErrorIs(t, err, checkpoint.ErrCorrupt, how)
		})
	}
}

func TestNumPyDamageHasAPlace(t *testing.T) {
	shape := []int{700, 1000}
	memory, option := inMemory()
	require.NoError(t, commonError(t, 6, saving(name, shape, 1, 0, option)))
	content := readFile(t, memory, name)
	content[128+4*300_000]++
	writeFile(t, memory, name, content)
	err := commonError(t, 4, verifying(name, shape, 0, option, 0))
	assert.ErrorContains(t, err, "cells [262 144] to [524 287]; if it was edited on purpose, load it with checkpoint.LoadEdited")

	for row, want := range map[int]error{100: nil, 300: checkpoint.ErrCorrupt, 699: nil} {
		require.ErrorIs(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
			block, cell := checkpoint.Block{Shape: shape, Start: []int{row, 0}, Count: []int{1, 1}}, []int32{0}
			_, err := checkpoint.Load(ctx, c, name, block, cell, option)
			if err != nil {
				_, _ = checkpoint.LoadEdited(ctx, c, name, block, cell, option)
				cell[0]--
			}
			assert.EqualValues(t, 1000*row, cell[0])
			return err
		}), want)
	}
}

func FuzzVerify(f *testing.F) {
	seed, option := setsInMemory()
	require.NoError(f, comm.RunLocal(f.Context(), 1, savingArray([]int{3, 2}, 0, 0, option, checkpoint.Zstd(1))))
	require.NoError(f, comm.RunLocal(f.Context(), 1, saving(name, []int{3}, 0, 0, mpiio.WithDriver(aferofs.New(seed)))))
	metadata, _ := afero.ReadFile(seed, folder+"/a/zarr.json")
	shard, _ := afero.ReadFile(seed, folder+"/a/c.0.0")
	numpy, _ := afero.ReadFile(seed, name)
	f.Add(metadata, shard)
	f.Add(bytes.ReplaceAll(metadata, []byte(`,{"name":"crc32c"}`), nil), shard[:len(shard)-4])
	f.Add(foreignArray("[3, 2]", `"float32"`, "[2, 2]", `{"name": "bytes", "configuration": {"endian": "big"}}`), make([]byte, 16))
	f.Add(bytes.ReplaceAll(metadata, []byte(`"end"}}]`), []byte(`"end"}},"crc32c"]`)), withChecksum(slices.Clone(shard)))
	f.Add([]byte("{}"), numpy)
	f.Fuzz(func(t *testing.T, metadata, shard []byte) {
		memory, option := setsInMemory()
		writeFile(t, memory, folder+"/zarr.json", metadata)
		for _, name := range []string{name, folder + "/c.0.0", folder + "/c/0/0"} {
			writeFile(t, memory, name, shard)
		}
		for _, name := range []string{name, folder} {
			for _, edits := range []checkpoint.Option{nil, checkpoint.AllowEdits()} {
				_, err := checkpoint.Verify(t.Context(), name, nil, option, edits)
				require.True(t, err == nil || errors.Is(err, checkpoint.ErrCorrupt) || errors.Is(err, errors.ErrUnsupported), err)
			}
		}
	})
}
