package layout_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/datatype/layout"
	"github.com/gompio/gompio/internal/datatype/typemap"
	"github.com/gompio/gompio/internal/testutil/typetest"
)

const maxMemory = 1 << 20

func streamOf(t *datatype.Type, origin int64) layout.Stream {
	shape, err := (*typemap.Type)(t).In(typemap.Native)
	if err != nil {
		panic(err)
	}
	return layout.Stream{Tile: shape.Layout, Origin: origin, Extent: shape.Extent}
}

// sample is a slice of a random stream, moved so that no offset is negative.
type sample struct {
	layout.Stream
	model   typetest.Map
	all     []int64 // the offsets of some whole tiles
	pos, n  int64
	offsets []int64 // all[pos:pos+n]
	memory  int64
}

var fitsMemory = func(c typetest.Case) bool {
	_, reach := c.Native.Tiled(0, 2).TrueExtent()
	return reach > 0 && reach < maxMemory
}

func drawSample(t *rapid.T, ascending bool) sample {
	c := typetest.Types(typetest.Options{Ascending: ascending}).Filter(fitsMemory).Draw(t, "type")
	_, extent := c.Native.Extent()
	tiles := 2 + rapid.Int64Range(0, min(8000/c.Native.Size(), maxMemory/max(extent, -extent, 1))).Draw(t, "tiles")
	lo, reach := c.Native.Tiled(0, tiles).TrueExtent()
	margin := rapid.SampledFrom([]int64{0, 64, 8, 3}).Draw(t, "margin")
	s := sample{Stream: streamOf(c.Type, margin-lo), model: c.Native.Tiled(margin-lo, tiles), memory: reach + margin}
	s.all = s.model.Offsets()
	size := int64(len(s.all))
	s.pos = rapid.Int64Range(0, size-1).Draw(t, "pos")
	s.n = size - s.pos - rapid.Int64Range(0, size-s.pos-1).Draw(t, "cut")
	if rapid.IntRange(0, 3).Draw(t, "short") == 3 {
		s.n = rapid.Int64Range(1, s.n).Draw(t, "n")
	}
	s.offsets = s.all[s.pos : s.pos+s.n]
	return s
}

func forSamples(t *testing.T, property func(*rapid.T, sample)) {
	t.Helper()
	t.Run("any", func(t *testing.T) {
		typetest.Check(t, func(t *rapid.T) { property(t, drawSample(t, false)) })
	})
	t.Run("ascending", func(t *testing.T) {
		typetest.Check(t, func(t *rapid.T) { property(t, drawSample(t, true)) })
	})
}

func noise(seed byte, n int64) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b)
	return b
}

func collectRuns(s layout.Stream, pos, n int64) (runs [][2]int64) {
	for offset, length := range s.Runs(pos, n) {
		runs = append(runs, [2]int64{offset, length})
	}
	return runs
}

// checkOrder allows either answer where only the joining of blocks hides a decrease.
func checkOrder(t *rapid.T, model typetest.Map, got layout.Order) {
	runs := typetest.Runs(model.Offsets())
	want := layout.Disjoint
	for i, run := range runs[1:] {
		if run[0] < runs[i][0] {
			want = layout.Unordered
		} else if run[0] < runs[i][0]+runs[i][1] {
			want = max(want, layout.Overlapping)
		}
	}
	elementsAscend := slices.IsSortedFunc(model.Elements, func(a, b typetest.Element) int { return int(a.Offset - b.Offset) })
	if want != layout.Overlapping || got != layout.Unordered || elementsAscend {
		require.Equal(t, want, got)
	}
}

func TestQueries(t *testing.T) {
	forSamples(t, func(t *rapid.T, s sample) {
		checkOrder(t, s.model, s.Order())
		require.Equal(t, s.offsets[0], s.Offset(s.pos))

		lo, hi, ok := s.Span(s.pos, s.n)
		require.True(t, ok)
		require.Equal(t, []int64{slices.Min(s.offsets), slices.Max(s.offsets) + 1}, []int64{lo, hi})

		runs := typetest.Runs(s.offsets)
		require.Equal(t, runs, collectRuns(s.Stream, s.pos, s.n))
		require.EqualValues(t, len(runs), s.Pieces(s.pos, s.n))
		require.Equal(t, len(runs) == 1, s.Contiguous(s.pos, s.n))
	})
}

func TestTileOrder(t *testing.T) {
	typetest.Check(t, func(t *rapid.T) {
		c := typetest.Types(typetest.Options{}).Filter(fitsMemory).Draw(t, "type")
		checkOrder(t, c.Native, streamOf(c.Type, 0).Tile.Order())
	})
}

func TestLimits(t *testing.T) {
	forSamples(t, func(t *rapid.T, s sample) {
		for range 10 {
			limit := rapid.SampledFrom(s.all).Draw(t, "near") + rapid.Int64Range(-3, 3).Draw(t, "by")
			beyond := func(offset int64) bool { return offset >= limit }
			want := slices.IndexFunc(s.offsets, beyond)
			if want < 0 {
				want = len(s.offsets)
			}
			require.EqualValues(t, want, s.FirstBeyond(limit, s.pos, s.n))
			if below := slices.IndexFunc(s.all, beyond); below >= 0 && s.Order() == layout.Disjoint {
				require.EqualValues(t, below, s.BytesBelow(limit))
			}
		}
	})
}

// checkStored requires that each offset holds one of the values stored there, and that no other changed.
func checkStored(t *rapid.T, before, after []byte, offsets []int64, values []byte) {
	want := slices.Clone(before)
	for i, offset := range offsets {
		want[offset] = values[i]
	}
	for i, offset := range offsets {
		if after[offset] == values[i] {
			want[offset] = values[i]
		}
	}
	require.Equal(t, want, after)
}

func gather(mem []byte, offsets []int64) (values []byte) {
	for _, offset := range offsets {
		values = append(values, mem[offset])
	}
	return values
}

func TestPackAndUnpack(t *testing.T) {
	forSamples(t, func(t *rapid.T, s sample) {
		mem, data, packed := noise(1, s.memory), noise(2, s.n), make([]byte, s.n)
		s.Pack(packed, mem, s.pos)
		require.Equal(t, gather(mem, s.offsets), packed)
		before := slices.Clone(mem)
		s.Unpack(mem, data, s.pos)
		checkStored(t, before, mem, s.offsets, data)
	})
}

func TestCopy(t *testing.T) {
	forSamples(t, func(t *rapid.T, to sample) {
		from := to
		if rapid.IntRange(0, 3).Draw(t, "same") < 3 {
			from = drawSample(t, false)
		}
		n := min(to.n, from.n)
		src, dst := noise(1, from.memory), noise(2, to.memory)
		before := slices.Clone(dst)
		layout.Copy(dst, to.Stream, to.pos, src, from.Stream, from.pos, n)
		checkStored(t, before, dst, to.offsets[:n], gather(src, from.offsets[:n]))
	})
}

func TestGrainAndMark(t *testing.T) {
	forSamples(t, func(t *rapid.T, s sample) {
		runs, grain := typetest.Runs(s.all), s.Grain()
		if len(runs) == 1 {
			require.Equal(t, 20, grain)
			grain = 0
		}
		for _, run := range runs {
			require.Zero(t, (run[0]|run[1])%(1<<grain))
		}
		grain -= rapid.IntRange(0, grain).Draw(t, "finer")
		pos, n := s.pos>>grain<<grain, s.n>>grain<<grain
		got, want := make([]uint64, (s.memory-1)>>grain/64+1), make([]uint64, (s.memory-1)>>grain/64+1)
		for _, offset := range s.all[pos : pos+n] {
			want[offset>>grain/64] |= 1 << (offset >> grain % 64)
		}
		s.Mark(got, grain, pos, n)
		require.Equal(t, want, got)
	})
}

func TestSliceKeepsItsOffsets(t *testing.T) {
	forSamples(t, func(t *rapid.T, s sample) {
		slice := sliceOf(t, s.Stream, s.pos, s.n)
		require.Equal(t, s.n, slice.Tile.Size())
		require.Equal(t, typetest.Runs(s.offsets), collectRuns(slice, 0, s.n))
		if s.Order() == layout.Disjoint {
			require.Equal(t, layout.Disjoint, slice.Order())
			require.Equal(t, s.n/2, slice.BytesBelow(s.offsets[s.n/2]))
			require.Equal(t, s.n, slice.BytesBelow(1<<50))
		}
	})
}
