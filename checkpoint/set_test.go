package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/testutil/commtest"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/internal/testutil/typetest"
	"github.com/gompio/gompio/mpiio"
)

const folder = "/set"

func setsInMemory() (afero.Fs, checkpoint.Option) {
	memory, option := inMemory()
	return memory, checkpoint.WithIO(option)
}

type particle struct {
	Alive    bool
	Position [3]float32
	_        int16
	id       int
}

// state is a small simulation's, at some version.
type state struct {
	block     checkpoint.Block
	heat      []int32
	particles []particle
	time      float64
}

func newState(c *comm.Comm, version int) *state {
	s := &state{block: checkpoint.Decompose(c, []int{3, 4}, 1), time: float64(version) / 4}
	s.heat = field(s.block, 100*version)
	share := checkpoint.Decompose(c, []int{5}, 0)
	for _, at := range share.Cells() {
		s.particles = append(s.particles, particle{Alive: at[0]%2 == 0, Position: [3]float32{float32(at[0]), 0.5, float32(version)}, id: at[0]})
	}
	return s
}

func (s *state) set() checkpoint.Set {
	return checkpoint.Set{"heat": checkpoint.Array(s.block, &s.heat, "y", "x"), "particles": checkpoint.List(&s.particles), "time": checkpoint.Attribute(&s.time)}
}

func (s *state) check(c *comm.Comm, version int) error {
	if want := newState(c, version); !slices.Equal(s.heat, want.heat) || !slices.Equal(s.particles, want.particles) || s.time != want.time {
		return fmt.Errorf("loaded %v, not %v", s, want)
	}
	return nil
}

func savingState(folder string, version int, options ...checkpoint.Option) body {
	return func(ctx context.Context, c *comm.Comm) error {
		return checkpoint.SaveSet(ctx, c, folder, newState(c, version).set(), options...)
	}
}

// loadingState fails unless the set is whole, and has one of the versions.
func loadingState(folder string, option checkpoint.Option, versions ...int) body {
	return func(ctx context.Context, c *comm.Comm) error {
		s := newState(c, -1)
		if err := checkpoint.LoadSet(ctx, c, folder, s.set(), option); err != nil {
			return err
		}
		return s.check(c, versions[max(slices.Index(versions, int(4*s.time)), 0)])
	}
}

func savingArray(shape []int, ghost, base int, options ...checkpoint.Option) body {
	return func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, shape, ghost)
		data := field(block, base)
		pending, err := checkpoint.StartSaveSet(ctx, c, folder, checkpoint.Set{"a": checkpoint.Array(block, &data)}, options...)
		if clear(data); err == nil {
			_, err = pending.Wait(ctx)
		}
		return err
	}
}

func loadingArray(shape []int, ghost, base int, options ...checkpoint.Option) body {
	return func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, shape, ghost)
		got := slices.Repeat([]int32{ghostValue}, block.Len())
		err := checkpoint.LoadSet(ctx, c, folder, checkpoint.Set{"a": checkpoint.Array(block, &got)}, options...)
		if err == nil && !slices.Equal(got, field(block, base)) {
			err = fmt.Errorf("rank %d loaded wrong values", c.Rank())
		}
		return err
	}
}

func TestSetLoadsOnOtherRanks(t *testing.T) {
	typetest.Check(t, func(r *rapid.T) {
		shape := rapid.SliceOfN(rapid.SampledFrom([]int{5, 47, 3, 1, 131, 2, 0}), 0, 3).Filter(func(shape []int) bool {
			return !slices.Equal(shape, []int{131, 131, 131})
		}).Draw(r, "shape")
		ranks, ghost := rapid.IntRange(1, 7), rapid.IntRange(0, 2)
		_, option := setsInMemory()
		save := savingArray(shape, ghost.Draw(r, "ghost"), 7, option, checkpoint.Zstd(rapid.IntRange(0, 1).Draw(r, "level")))
		if rapid.Bool().Draw(r, "binding") {
			require.NoError(r, commtest.Strict(t.Context(), ranks.Draw(r, "savers"), save))
		} else {
			require.NoError(r, comm.RunLocal(t.Context(), ranks.Draw(r, "savers"), save))
		}
		require.NoError(r, comm.RunLocal(t.Context(), ranks.Draw(r, "loaders"), loadingArray(shape, ghost.Draw(r, "ghost"), 7, option)))
	})
}

// The blocks are a pinwheel and an idle rank, and take several rounds.
func TestBlocksNeedNotLineUpWithChunks(t *testing.T) {
	shape := []int{2001, 2503}
	boxes := [][4]int{{0, 0, 300, 1900}, {0, 1900, 1700, 603}, {1700, 77, 301, 2426}, {300, 0, 1701, 77}, {300, 77, 1400, 1823}, {9, 9, 0, 5}}
	memory, option := setsInMemory()
	require.NoError(t, comm.RunLocal(t.Context(), len(boxes), func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Block{Shape: shape, Start: boxes[c.Rank()][:2], Count: boxes[c.Rank()][2:], Ghost: c.Rank() % 2}
		data := field(block, 0)
		return checkpoint.SaveSet(ctx, c, folder, checkpoint.Set{"a": checkpoint.Array(block, &data)}, option)
	}, comm.WithNodes(func(rank int) int { return rank % 2 })))
	require.NoError(t, comm.RunLocal(t.Context(), 2, loadingArray(shape, 0, 0, option)))
	assert.Equal(t, []string{"c.0.0", "zarr.json"}, filesIn(t, memory, folder+"/a"))
}

func TestRanksWriteALargeArrayApart(t *testing.T) {
	shape := []int{1501, 1700}
	local := func(ctx context.Context, ranks int, b body) error { return comm.RunLocal(ctx, ranks, b) }
	strict := func(ctx context.Context, ranks int, b body) error { return commtest.Strict(ctx, ranks, b) }
	for _, run := range []func(context.Context, int, body) error{local, strict} {
		memory, option := setsInMemory()
		require.NoError(t, run(t.Context(), 2, savingArray(shape, 1, 1, option)))
		full := checkpoint.WithIO(faulty(memory, func(op faultfs.Op) error {
			if op.Kind == "write" && op.Offset > 6<<20 && op.Offset < 8<<20 {
				return syscall.ENOSPC
			}
			return nil
		}))
		require.ErrorIs(t, run(t.Context(), 3, savingArray(shape, 1, 2, full)), mpiio.ErrNoSpace)
		require.NoError(t, commonError(t, 3, loadingArray(shape, 0, 1, option)))
		assert.Equal(t, []string{"set"}, filesIn(t, memory, "/"))
	}
	onDisk := t.TempDir() + "/set"
	require.NoError(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, shape, 0)
		var got []int32
		err := errors.Join(checkpoint.SaveSet(ctx, c, onDisk, checkpoint.Set{"a": checkpoint.Array(block, new(field(block, 1)))}),
			checkpoint.LoadSet(ctx, c, onDisk, checkpoint.Set{"a": checkpoint.Array(block, &got)}))
		assert.True(t, slices.Equal(field(block, 1), got))
		return err
	}))
}

func TestListsComeBackToTheirRanks(t *testing.T) {
	_, option := setsInMemory()
	lengths := []int{70000, 0, 3, 200001}
	list := func(start, length int) []int32 {
		return field(checkpoint.Block{Shape: []int{length}, Start: []int{0}, Count: []int{length}}, start)
	}
	require.NoError(t, commonError(t, 4, func(ctx context.Context, c *comm.Comm) error {
		start := []int{0, 70000, 70000, 70003}[c.Rank()]
		mine, got := list(start, lengths[c.Rank()]), []int32{1}
		if err := checkpoint.SaveSet(ctx, c, folder, checkpoint.Set{"a": checkpoint.List(&mine)}, option); err != nil {
			return err
		}
		err := checkpoint.LoadSet(ctx, c, folder, checkpoint.Set{"a": checkpoint.List(&got)}, option)
		assert.True(t, slices.Equal(mine, got))
		return err
	}))
	require.NoError(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
		var got []int32
		err := checkpoint.LoadSet(ctx, c, folder, checkpoint.Set{"a": checkpoint.List(&got)}, option)
		assert.True(t, slices.Equal(list(135002*c.Rank(), 135002), got))
		return err
	}))
}

func TestManyArrays(t *testing.T) {
	_, option := setsInMemory()
	require.NoError(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
		saved, loaded, from, into := make([][]int, 50), make([][]int, 50), checkpoint.Set{}, checkpoint.Set{}
		for i := range saved {
			saved[i] = slices.Repeat([]int{i, c.Rank()}, i%3)
			from[fmt.Sprint(i)], into[fmt.Sprint(i)] = checkpoint.List(&saved[i]), checkpoint.List(&loaded[i])
		}
		if err := checkpoint.SaveSet(ctx, c, folder, from, option); err != nil {
			return err
		}
		err := checkpoint.LoadSet(ctx, c, folder, into, option)
		assert.Equal(t, saved, loaded)
		return err
	}))
}

func TestLoadAPart(t *testing.T) {
	_, option := setsInMemory()
	require.NoError(t, commonError(t, 3, savingState(folder, 2, option)))
	require.NoError(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
		contents, err := checkpoint.Inspect(ctx, c, folder, option)
		assert.NoError(t, err)
		assert.Equal(t, "0.5", string(contents.Attributes["time"]))
		assert.Len(t, contents.Attributes, 1)
		var described []string
		for _, a := range contents.Arrays {
			described = append(described, fmt.Sprint(a.Name, " ", a.Type, a.Shape, a.Dimensions))
		}
		assert.Equal(t, []string{"heat int32[3 4] [y x]", "particles.Alive bool[5] [particles_0]",
			"particles.Position float32[5 3] [particles_0 particles.Position_1]", "particles.id int64[5] [particles_0]"}, described)

		var corner []int32
		var ids []struct{ id int }
		err = checkpoint.LoadSet(ctx, c, folder, checkpoint.Set{
			"heat":      checkpoint.Array(checkpoint.Block{Shape: []int{3, 4}, Start: []int{1, 2}, Count: []int{2, 2}}, &corner),
			"particles": checkpoint.Array(checkpoint.Block{Shape: []int{5}, Start: []int{3}, Count: []int{1}}, &ids),
		}, option)
		assert.Equal(t, []int32{206, 207, 210, 211}, corner)
		assert.Equal(t, []struct{ id int }{{3}}, ids)
		return err
	}))
}

func TestNestedStructsAndAttributes(t *testing.T) {
	type cell struct {
		Corners [2]struct {
			Kind  uint8
			Value [2]complex64
		}
	}
	type run struct {
		Cells []cell
		Lone  []cell
		Limit float32
		Seed  uint64
		Notes map[string][]string
	}
	set := func(r *run) checkpoint.Set {
		return checkpoint.Set{"größe": checkpoint.List(&r.Cells), "lone": checkpoint.Array(checkpoint.Block{}, &r.Lone),
			"limit": checkpoint.Attribute(&r.Limit), "seed": checkpoint.Attribute(&r.Seed), "notes": checkpoint.Attribute(&r.Notes)}
	}
	_, option := setsInMemory()
	require.NoError(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
		saved := run{make([]cell, 3), make([]cell, 1), float32(math.Inf(-1)), math.MaxUint64, map[string][]string{"<&>": {`"NaN"`, "\u2028"}}}
		saved.Cells[c.Rank()].Corners[1].Value[0], saved.Cells[2].Corners[0].Kind, saved.Lone[0].Corners[1].Kind = 1+2i, 9, 4
		var loaded run
		if err := checkpoint.SaveSet(ctx, c, folder, set(&saved), option); err != nil {
			return err
		}
		err := checkpoint.LoadSet(ctx, c, folder, set(&loaded), option)
		assert.Equal(t, saved, loaded)
		return err
	}))
}

func TestBadSetsLoseNothing(t *testing.T) {
	memory, option := setsInMemory()
	require.NoError(t, commonError(t, 1, savingState(folder, 1, option)))
	numbers := func(s *state) checkpoint.Item { return checkpoint.Array(s.block, &s.heat) }
	named := func(name string) func(*state) checkpoint.Set {
		return func(s *state) checkpoint.Set { return checkpoint.Set{name: numbers(s)} }
	}
	only := func(item checkpoint.Item) func(*state) checkpoint.Set {
		return func(*state) checkpoint.Set { return checkpoint.Set{"a": item} }
	}
	for cause, set := range map[string]func(*state) checkpoint.Set{
		"contain a slash":        named("a/b"),
		`contain ".."`:           named(".."),
		"may not be empty":       named(""),
		`be "zarr.json"`:         named("zarr.json"),
		"control character":      named("a\x00"),
		`begin with "gompio_"`:   named("gompio_checksum"),
		"points at nothing":      only(checkpoint.Item{}),
		".Name is a string":      only(checkpoint.List(&[]struct{ Name string }{})),
		"holds no numbers":       only(checkpoint.List(&[]struct{}{})),
		"not the names of 1 dim": only(checkpoint.List(&[]int{}, "x", "y")),
		"unexported field hi":    only(checkpoint.Attribute(rand.NewPCG(1, 2))),
		"the slice has 1 elem":   only(checkpoint.Array(checkpoint.Block{Shape: []int{2}, Start: []int{0}, Count: []int{2}}, &[]int{1})),
		"overlap or leave gaps":  only(checkpoint.Array(checkpoint.Block{Shape: []int{1}, Start: []int{0}, Count: []int{1}}, &[]int{1})),
		"but rank 0's is":        func(s *state) checkpoint.Set { return named(fmt.Sprint("a", s.block.Start))(s) },
		`stored as "p.id" too`: func(s *state) checkpoint.Set {
			return checkpoint.Set{"p": checkpoint.List(&s.particles), "p.id": numbers(s)}
		},
		`the dimension "x" has`: func(s *state) checkpoint.Set {
			return checkpoint.Set{"a": checkpoint.Array(s.block, &s.heat, "x", "x")}
		},
	} {
		err := commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
			return checkpoint.SaveSet(ctx, c, folder, set(newState(c, 2)), option)
		})
		require.ErrorContains(t, err, cause)
		assert.Contains(t, []mpiio.Class{mpiio.ErrArg, mpiio.ErrNotSame}, mpiio.ClassOf(err), cause)
	}
	require.ErrorContains(t, commonError(t, 2, savingState(folder, 2, option, checkpoint.Zstd(23))), "zstd level 23")
	assert.Equal(t, []string{"set"}, filesIn(t, memory, "/"))
	require.NoError(t, commonError(t, 2, loadingState(folder, option, 1)))
}

func TestMismatchChangesNothing(t *testing.T) {
	_, option := setsInMemory()
	require.NoError(t, commonError(t, 1, savingState(folder, 1, option)))
	for cause, item := range map[string]checkpoint.Set{
		`there is no array "wind"`:                   {"wind": checkpoint.List(new([]int))},
		`there is no attribute "dt"`:                 {"dt": checkpoint.Attribute(new(int))},
		`attribute "time" is 0.25`:                   {"time": checkpoint.Attribute(new(int))},
		"holds int64 of shape [5], not uint64 of":    {"particles": checkpoint.List(new([]struct{ id uint }))},
		"of shape [5 3], not float32 of shape [5 2]": {"particles": checkpoint.List(new([]struct{ Position [2]float32 }))},
	} {
		err := commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
			s := newState(c, 5)
			set := s.set()
			maps.Copy(set, item)
			err := checkpoint.LoadSet(ctx, c, folder, set, option)
			assert.NoError(t, s.check(c, 5))
			return err
		})
		require.ErrorIs(t, err, checkpoint.ErrMismatch)
		assert.ErrorContains(t, err, cause)
	}
	require.ErrorIs(t, commonError(t, 2, loadingState("/none", option, 1)), mpiio.ErrNoSuchFile)
}

func TestSaveSetReplacesOnlyItsOwn(t *testing.T) {
	for _, stranger := range []string{folder, folder + "/notes.txt", folder + "/heat/c.0.0.bak", folder + "/mine/zarr.json"} {
		memory, option := setsInMemory()
		if stranger != folder {
			require.NoError(t, commonError(t, 2, savingState(folder, 1, option)))
		}
		require.NoError(t, afero.WriteFile(memory, stranger, []byte("{}"), 0o600))
		require.ErrorIs(t, commonError(t, 2, savingState(folder, 2, option)), mpiio.ErrFileExists)
		assert.Equal(t, "{}", string(readFile(t, memory, stranger)))
		assert.Equal(t, []string{"set"}, filesIn(t, memory, "/"))
	}
}

func TestReplacingASetSurvivesACrashAtEveryCall(t *testing.T) {
	for last, done := int64(0), false; !done; last++ {
		memory, healthy := setsInMemory()
		require.NoError(t, commonError(t, 1, savingState(folder, 1, healthy)))
		dead := dying(last)
		err := commonError(t, 1, savingState(folder, 2, checkpoint.WithIO(faulty(memory, dead))))
		if done = dead(faultfs.Op{}) == nil; err == nil {
			require.NoError(t, commonError(t, 2, loadingState(folder, healthy, 2)), last)
		}
		require.NoError(t, commonError(t, 2, loadingState(folder, healthy, 1, 2)), last)
		require.NoError(t, commonError(t, 1, savingState(folder, 3, healthy)))
		require.Equal(t, []string{"set"}, filesIn(t, memory, "/"), last)
	}
}

// What users have stored must load for good. Never write these files again.
func TestStoredCheckpointsLoad(t *testing.T) {
	for _, folder := range []string{"testdata/format1/plain", "testdata/format1/zstd"} {
		require.NoError(t, commonError(t, 2, loadingState(folder, nil, 3)))
		contents, err := checkpoint.Verify(t.Context(), folder, nil)
		require.NoError(t, err)
		assert.True(t, contents.Sealed)
	}
	for name, sealed := range map[string]bool{"testdata/format1/cube.npy": true, "testdata/unchecked.npy": false} {
		require.NoError(t, commonError(t, 2, verifying(name, cube, 1, nil, 3)))
		contents, err := checkpoint.Verify(t.Context(), name, nil)
		require.NoError(t, err)
		assert.Equal(t, sealed, contents.Sealed)
	}
}
