package checkpoint_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/internal/testutil/typetest"
	"github.com/gompio/gompio/mpiio"
)

const (
	name       = "/ck.npy"
	ghostValue = -1
)

var cube = []int{9, 7, 11}

type body = func(context.Context, *comm.Comm) error

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop")) }

func inMemory() (afero.Fs, mpiio.Option) {
	memory := afero.NewMemMapFs()
	return memory, mpiio.WithDriver(aferofs.New(memory))
}

// numbered gives cell i of the whole array, in C order, value(i).
func numbered[T checkpoint.Element](block checkpoint.Block, ghost T, value func(int) T) []T {
	data := slices.Repeat([]T{ghost}, block.Len())
	for place, index := range block.Cells() {
		var i int
		for d := range index {
			i = i*block.Shape[d] + index[d]
		}
		data[place] = value(i)
	}
	return data
}

func field(block checkpoint.Block, base int) []int32 {
	return numbered(block, ghostValue, func(i int) int32 { return int32(base + i) })
}

func saving(name string, shape []int, ghost, base int, options ...mpiio.Option) body {
	return func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, shape, ghost)
		_, err := checkpoint.Save(ctx, c, name, block, field(block, base), options...)
		return err
	}
}

// verifying loads, and fails unless the array starts at one of the bases.
func verifying(name string, shape []int, ghost int, option mpiio.Option, bases ...int) body {
	return func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, shape, ghost)
		got := slices.Repeat([]int32{ghostValue}, block.Len())
		if _, err := checkpoint.Load(ctx, c, name, block, got, option); err != nil {
			return err
		}
		if !slices.ContainsFunc(bases, func(base int) bool { return slices.Equal(got, field(block, base)) }) {
			return fmt.Errorf("loaded %v", got)
		}
		return nil
	}
}

// commonError runs a body that must end alike on all ranks, and returns how.
func commonError(t *testing.T, ranks int, run body) error {
	t.Helper()
	errs := make([]error, ranks)
	require.NoError(t, comm.RunLocal(t.Context(), ranks, func(ctx context.Context, c *comm.Comm) error {
		errs[c.Rank()] = run(ctx, c)
		return c.Barrier(ctx)
	}))
	for _, err := range errs {
		require.Equal(t, fmt.Sprint(errs[0]), fmt.Sprint(err))
		require.Equal(t, mpiio.ClassOf(errs[0]), mpiio.ClassOf(err))
	}
	return errs[ranks-1]
}

func TestSaveAndLoadOnOtherRanks(t *testing.T) {
	typetest.Check(t, func(r *rapid.T) {
		shape := rapid.SliceOfN(rapid.SampledFrom([]int{5, 8, 3, 1, 13, 2, 0}), 0, 4).Draw(r, "shape")
		ranks, ghost := rapid.IntRange(1, 9), rapid.IntRange(0, 2)
		memory, option := inMemory()
		require.NoError(r, comm.RunLocal(t.Context(), ranks.Draw(r, "savers"), saving(name, shape, ghost.Draw(r, "ghost"), 7, option)))

		want := []int32{7}
		for _, length := range shape {
			want = make([]int32, len(want)*length)
		}
		for i := range want {
			want[i] = int32(7 + i)
		}
		wantBytes, err := binary.Append([]byte{}, binary.LittleEndian, want)
		require.NoError(r, err)
		file, err := afero.ReadFile(memory, name)
		require.NoError(r, err)
		require.Equal(r, wantBytes, file[bytes.IndexByte(file, '\n')+1:][:len(wantBytes)])

		require.NoError(r, comm.RunLocal(t.Context(), ranks.Draw(r, "loaders"), verifying(name, shape, ghost.Draw(r, "ghost"), option, 7)))
	})
}

func TestCellsSkipGhosts(t *testing.T) {
	block := checkpoint.Block{Shape: []int{5, 10}, Start: []int{3, 4}, Count: []int{2, 2}, Ghost: 1}
	assert.Equal(t, []int32{-1, -1, -1, -1, -1, 34, 35, -1, -1, 44, 45, -1, -1, -1, -1, -1}, field(block, 0))
}

func TestDecomposeIsBalanced(t *testing.T) {
	require.NoError(t, comm.RunLocal(t.Context(), 12, func(_ context.Context, c *comm.Comm) error {
		assert.InDeltaSlice(t, []float64{33.5, 50, 49.5}, checkpoint.Decompose(c, []int{101, 100, 99}, 0).Count, 0.5)
		return nil
	}))
}

func npy(version byte, dictionary string, data ...byte) []byte {
	file := []byte{0x93, 'N', 'U', 'M', 'P', 'Y', version, 0, byte(len(dictionary)), 0, 0, 0}
	if version == 1 {
		file = file[:10]
	}
	return slices.Concat(file, []byte(dictionary), data)
}

func TestLoadTakesEveryLayout(t *testing.T) {
	little := []byte{0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0, 5, 0, 0, 0}
	bigFortran := []byte{0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 1, 0, 0, 0, 4, 0, 0, 0, 2, 0, 0, 0, 5}
	for _, file := range [][]byte{
		npy(1, "{'descr': '<i4', 'fortran_order': False, 'shape': (2L, 3L), }  \n", little...),
		npy(2, "{ \"shape\" :(2,3,),\t\"descr\":\"=i4\",\r\n\"fortran_order\":False}", append(little, 9, 9)...),
		npy(3, "{'descr': '>i4', 'fortran_order': True, 'shape': (2, 3), }\n", bigFortran...),
	} {
		memory, option := inMemory()
		require.NoError(t, afero.WriteFile(memory, name, file, 0o600))
		require.NoError(t, comm.RunLocal(t.Context(), 2, verifying(name, []int{2, 3}, 1, option, 0)), "%q", file)
		require.NoError(t, comm.RunLocal(t.Context(), 2, func(ctx context.Context, c *comm.Comm) error {
			shape, err := checkpoint.Shape(ctx, c, name, option)
			assert.Equal(t, []int{2, 3}, shape)
			return err
		}))
	}
}

func TestLoadRefusesWrongFiles(t *testing.T) {
	with := func(descr, shape string) []byte {
		return npy(1, "{'descr': "+descr+", 'fortran_order': False, 'shape': "+shape+"}", make([]byte, 8)...)
	}
	type refusal struct {
		file  []byte
		is    error
		cause string
	}
	refusals := []refusal{
		{with("'<f4'", "(2,)"), checkpoint.ErrMismatch, "holds f4 of shape [2], not i4 of shape [2]"},
		{with("'<i4'", "(1, 2)"), checkpoint.ErrMismatch, "shape [1 2]"},
		{with("[('a', '<i4')]", "(2,)"), checkpoint.ErrMismatch, "records"},
		{with("'<i4'", "(-2,)"), checkpoint.ErrCorrupt, "cannot make sense"},
		{with("'<i4'", "(99999999999999999999,)"), checkpoint.ErrCorrupt, "more than 2^56 cells"},
		{npy(4, "{}"), checkpoint.ErrCorrupt, "version 4.0"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), checkpoint.ErrCorrupt, "the limit is"},
	}
	whole := with("'<i4'", "(2,)")
	for cut := range whole {
		refusals = append(refusals, refusal{whole[:cut], checkpoint.ErrCorrupt, name})
	}
	for _, test := range refusals {
		memory, option := inMemory()
		require.NoError(t, afero.WriteFile(memory, name, test.file, 0o600))
		err := commonError(t, 3, func(ctx context.Context, c *comm.Comm) error {
			block := checkpoint.Decompose(c, []int{2}, 1)
			data := field(block, 5)
			_, err := checkpoint.Load(ctx, c, name, block, data, option)
			assert.Equal(t, field(block, 5), data)
			return err
		})
		require.ErrorIs(t, err, test.is, "%q", test.file)
		assert.ErrorContains(t, err, test.cause)
	}
	_, option := inMemory()
	require.ErrorIs(t, commonError(t, 3, verifying(name, cube, 0, option)), mpiio.ErrNoSuchFile)
}

func TestOneRanksBadBlockFailsAll(t *testing.T) {
	for cause, spoil := range map[string]func(*checkpoint.Block){
		"differ in length":      func(b *checkpoint.Block) { b.Count = nil },
		"ghost width -1":        func(b *checkpoint.Block) { b.Ghost = -1 },
		"negative length":       func(b *checkpoint.Block) { b.Shape[0] = -1 },
		"does not lie within":   func(b *checkpoint.Block) { b.Start[0] = 9 },
		"more than 2^56 cells":  func(b *checkpoint.Block) { b.Ghost = 1 << 40 },
		"the slice has":         func(b *checkpoint.Block) { b.Ghost = 1 },
		"but rank 0's is":       func(b *checkpoint.Block) { b.Shape[0]++ },
		"overlap or leave gaps": func(b *checkpoint.Block) { b.Start[2]-- },
		"and the limit is 64":   func(b *checkpoint.Block) { b.Shape = make([]int, 65) },
	} {
		memory, option := inMemory()
		err := commonError(t, 3, func(ctx context.Context, c *comm.Comm) error {
			block := checkpoint.Decompose(c, cube, 0)
			data := field(block, 0)
			if c.Rank() == 1 {
				spoil(&block)
			}
			_, err := checkpoint.Save(ctx, c, name, block, data, option)
			return err
		})
		require.ErrorContains(t, err, cause)
		assert.Contains(t, []mpiio.Class{mpiio.ErrArg, mpiio.ErrNotSame}, mpiio.ClassOf(err))
		assert.Empty(t, filesIn(t, memory, "/"))
	}
}

func filesIn(t *testing.T, fs afero.Fs, directory string) (names []string) {
	t.Helper()
	infos, err := afero.ReadDir(fs, directory)
	require.NoError(t, err)
	for _, info := range infos {
		names = append(names, info.Name())
	}
	return names
}

func TestOwnBlocks(t *testing.T) {
	shape := []int{4, 5}
	// A pinwheel, which no grid can make, and an idle rank.
	boxes := [][4]int{{0, 0, 1, 3}, {0, 3, 3, 2}, {3, 1, 1, 4}, {1, 0, 3, 1}, {1, 1, 2, 2}, {0, 0, 0, 0}}
	_, option := inMemory()
	require.NoError(t, comm.RunLocal(t.Context(), len(boxes), func(ctx context.Context, c *comm.Comm) error {
		box := boxes[c.Rank()]
		block := checkpoint.Block{Shape: shape, Start: box[:2], Count: box[2:], Ghost: c.Rank() % 2}
		if _, err := checkpoint.Save(ctx, c, name, block, field(block, 0), option); err != nil {
			return err
		}
		whole, got := checkpoint.Block{Shape: shape, Start: []int{0, 0}, Count: shape}, make([]int32, 20)
		_, err := checkpoint.Load(ctx, c, name, whole, got, option)
		assert.Equal(t, field(whole, 0), got)
		return err
	}))
}
