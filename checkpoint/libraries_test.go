//go:build integration

package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
)

func python(t *testing.T, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "testdata/python", args...)
	command.Stderr = t.Output()
	output, err := command.Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(output))
}

var libraryShape = []int{31, 20, 43}

// A sample is an array with the values of libraries.py, or one that is to get them.
type sample struct {
	item  checkpoint.Item
	right func() bool
}

func sampleOf[T checkpoint.Element](c *comm.Comm, shape []int, filled bool, value func(int) T) sample {
	block := checkpoint.Decompose(c, shape, 1)
	want, data := numbered(block, *new(T), func(i int) T { return value(i % 101) }), make([]T, block.Len())
	if filled {
		data = want
	}
	return sample{checkpoint.Array(block, &data), func() bool { return slices.Equal(want, data) }}
}

func samples(c *comm.Comm, filled bool) map[string]sample {
	s := libraryShape
	return map[string]sample{
		"int8": sampleOf(c, s, filled, number[int8]), "int16": sampleOf(c, s, filled, number[int16]),
		"int32": sampleOf(c, s, filled, number[int32]), "int64": sampleOf(c, s, filled, number[int]),
		"uint8": sampleOf(c, s, filled, number[uint8]), "uint16": sampleOf(c, s, filled, number[uint16]),
		"uint32": sampleOf(c, s, filled, number[uint32]), "uint64": sampleOf(c, s, filled, number[uint64]),
		"float32": sampleOf(c, s, filled, number[float32]), "float64": sampleOf(c, s, filled, number[float64]),
		"bool": sampleOf(c, s, filled, everyThird), "complex64": sampleOf(c, s, filled, slope[complex64]),
		"complex128": sampleOf(c, s, filled, slope[complex128]),
		"lone":       sampleOf(c, nil, filled, number[int32]), "empty": sampleOf(c, []int{3, 0}, filled, number[int32]),
	}
}

func TestLibrariesOpenOurSets(t *testing.T) {
	directory := t.TempDir()
	require.NoError(t, comm.RunLocal(t.Context(), 3, func(ctx context.Context, c *comm.Comm) error {
		type record struct {
			ID   int16
			Pair [2]float32
		}
		var records []record
		for _, at := range checkpoint.Decompose(c, []int{1000}, 0).Cells() {
			records = append(records, record{int16(at[0] % 101), [2]float32{float32(2 * at[0] % 101), float32((2*at[0] + 1) % 101)}})
		}
		set := checkpoint.Set{"step": checkpoint.Attribute(new(7)), "records": checkpoint.List(&records, "record"),
			"large": sampleOf(c, []int{101, 103, 107}, true, number[float64]).item}
		for name, s := range samples(c, true) {
			set[name] = s.item
		}
		return errors.Join(checkpoint.SaveSet(ctx, c, directory+"/ours-plain", set), checkpoint.SaveSet(ctx, c, directory+"/ours-zstd", set, checkpoint.Zstd(3)))
	}))
	lines := strings.Split(python(t, "testdata/libraries.py", "check", directory), "\n")
	assert.Len(t, lines, 2*18)
	assert.Subset(t, lines, []string{"ours-zstd records.Pair float32 record records.Pair_1", "ours-plain lone int32", "ours-plain bool bool bool_0 bool_1 bool_2"})
}

func TestLibrariesArraysLoad(t *testing.T) {
	directory := t.TempDir()
	loading := func(folder string, options ...checkpoint.Option) body {
		return func(ctx context.Context, c *comm.Comm) error {
			s := sampleOf(c, libraryShape, false, number[int32])
			err := checkpoint.LoadSet(ctx, c, folder, checkpoint.Set{"a": s.item}, options...)
			if err == nil && !s.right() {
				err = fmt.Errorf("rank %d has wrong values", c.Rank())
			}
			return err
		}
	}
	require.NoError(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
		return checkpoint.SaveSet(ctx, c, directory+"/source", checkpoint.Set{"a": sampleOf(c, libraryShape, true, number[int32]).item})
	}))
	python(t, "testdata/libraries.py", "write", directory)

	readable, _ := filepath.Glob(directory + "/[ag]*-*")
	require.Len(t, readable, 11)
	for _, folder := range readable {
		require.NoError(t, commonError(t, 4, loading(folder)), folder)
	}
	for _, folder := range append(readable, directory+"/theirs") {
		contents, err := checkpoint.Verify(t.Context(), folder, nil)
		require.NoError(t, err)
		assert.False(t, contents.Sealed)
	}
	for _, name := range []string{"gzip", "transpose", "float16", "string", "format 2"} {
		err := commonError(t, 2, loading(directory+"/unread-"+name))
		require.ErrorIs(t, err, errors.ErrUnsupported)
		assert.Regexp(t, "cannot read .*"+name, err.Error())
	}
	require.ErrorIs(t, commonError(t, 1, loading(directory+"/source")), checkpoint.ErrCorrupt)
	require.EqualError(t, commonError(t, 1, loading(directory+"/source", checkpoint.AllowEdits())), "rank 0 has wrong values")

	require.NoError(t, commonError(t, 3, func(ctx context.Context, c *comm.Comm) error {
		var holes, shardedHoles []float32
		var limit float64
		all, nine := samples(c, false), checkpoint.Block{Shape: []int{9}, Start: []int{0}, Count: []int{9}}
		set := checkpoint.Set{"limit": checkpoint.Attribute(&limit), "holes": checkpoint.Array(nine, &holes), "sharded-holes": checkpoint.Array(nine, &shardedHoles)}
		for name, s := range all {
			set[name] = s.item
		}
		err := checkpoint.LoadSet(ctx, c, directory+"/theirs", set)
		for name, s := range all {
			assert.True(t, s.right(), name)
		}
		inf := float32(math.Inf(1))
		assert.Equal(t, []float32{inf, inf, 1, 1, inf, inf, inf, inf, inf}, holes)
		assert.Equal(t, holes, shardedHoles)
		assert.True(t, math.IsNaN(limit))
		return err
	}))
}
