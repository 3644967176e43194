package layout_test

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/datatype/layout"
	"github.com/gompio/gompio/internal/testutil/typetest"
)

var must = datatype.Must

func strided(origin, length, stride int64) layout.Stream {
	return layout.Stream{Tile: layout.Element(length), Origin: origin, Extent: stride}
}

// irregular returns count runs of least to most bytes, with gaps as long.
func irregular(count int, least, most int64) *datatype.Type {
	lengths, displacements := make([]int64, count), make([]int64, count)
	var end int64
	for i, random := range noise(3, int64(count)) {
		lengths[i], displacements[i] = least+int64(random)%(most-least+1), end
		end += 2 * lengths[i]
	}
	return must(datatype.HIndexed(lengths, displacements, datatype.Byte))
}

func cube(size, subsize, start int64) *datatype.Type {
	three := func(n int64) []int64 { return []int64{n, n, n} }
	return must(datatype.Subarray(three(size), three(subsize), three(start), datatype.OrderC, datatype.Double))
}

func TestCheckedAgreesWithBigIntegers(t *testing.T) {
	typetest.Check(t, func(t *rapid.T) {
		a, b := rapid.Int64().Draw(t, "a"), rapid.Int64().Draw(t, "b")
		for _, op := range []struct {
			checked func(*layout.Checked, int64, int64) int64
			exact   func(z, x, y *big.Int) *big.Int
		}{{(*layout.Checked).Add, (*big.Int).Add}, {(*layout.Checked).Sub, (*big.Int).Sub}, {(*layout.Checked).Mul, (*big.Int).Mul}} {
			var c layout.Checked
			got, exact := op.checked(&c, a, b), op.exact(new(big.Int), big.NewInt(a), big.NewInt(b))
			require.Equal(t, exact.IsInt64(), c.Err() == nil)
			want := map[int]int64{-1: math.MinInt64, 1: math.MaxInt64}[exact.Sign()]
			if exact.IsInt64() {
				want = exact.Int64()
			}
			require.Equal(t, want, got)
		}
	})
}

// Two goroutines fill alternate pieces, so the race detector sees any byte touched outside one.
func TestEveryPieceLengthStaysInItsPiece(t *testing.T) {
	for length := int64(1); length <= 140; length++ {
		list := must(datatype.HIndexed([]int64{length, length + 1}, []int64{0, 2 * length}, datatype.Byte))
		list = must(datatype.Resized(list, 0, 4*length+1))
		for _, s := range []layout.Stream{strided(0, length, 2*length), streamOf(list, 0)} {
			n, tiles := 9*s.Tile.Size(), int64(9)
			mem, data := make([]byte, tiles*s.Extent), noise(1, n)
			want := slices.Clone(mem)
			for i := range n {
				want[s.Offset(i)] = data[i]
			}
			between, filler := strided(length, length, s.Extent), bytes.Repeat([]byte{7}, int(tiles*length))
			between.Unpack(want, filler, 0)

			var wait sync.WaitGroup
			wait.Go(func() { between.Unpack(mem, filler, 0) })
			s.Unpack(mem, data, 0)
			wait.Wait()
			require.Equal(t, want, mem, "length %d", length)
		}
	}
}

func TestCopyBetweenLongAndShortPieces(t *testing.T) {
	const n = 100_000
	streams := []layout.Stream{
		layout.Dense(5), strided(0, 5000, 5003), strided(1, 3000, 4000), strided(0, 512, 520), strided(9, 512, 1024),
		streamOf(irregular(300, 1, 200), 0), streamOf(cube(26, 24, 1), 0),
	}
	src := noise(1, 3*n)
	for _, to := range streams {
		for _, from := range streams {
			got, want, packed := make([]byte, 3*n), make([]byte, 3*n), make([]byte, n)
			from.Pack(packed, src, 7)
			to.Unpack(want, packed, 519)
			layout.Copy(got, to, 519, src, from, 7, n)
			require.Equal(t, want, got)
		}
	}
}

func TestMarkEveryPeriod(t *testing.T) {
	for period := int64(2); period <= 70; period++ {
		for _, origin := range []int64{0, 1, 63, 64, 101} {
			length := 1 + origin%(period-1)
			got, want := make([]uint64, 50), make([]uint64, 50)
			for i := range 40 * length {
				bit := origin + i/length*period + i%length
				want[bit/64] |= 1 << (bit % 64)
			}
			strided(8*origin, 8*length, 8*period).Mark(got, 3, 0, 40*8*length)
			require.Equal(t, want, got, "period %d, origin %d", period, origin)
		}
	}
}

func TestGrainIsAsCoarseAsTheRuns(t *testing.T) {
	assert.Equal(t, 3, strided(64, 8, 16).Grain())
	assert.Equal(t, 9, streamOf(cube(128, 64, 64), 4096).Grain())
	assert.Equal(t, 20, layout.Dense(3).Grain())
}

func TestOutOfBoundsPanicsBeforeTouchingMemory(t *testing.T) {
	backing := make([]byte, 4096)
	mem, data := backing[1024:1124], noise(1, 96)
	for _, s := range []layout.Stream{
		layout.Dense(5), layout.Dense(-1), strided(0, 8, 16), strided(90, 8, -16), strided(0, 8, 1<<62), streamOf(irregular(50, 1, 3), 0),
	} {
		assert.Panics(t, func() { s.Unpack(mem, data, 0) })
		assert.Panics(t, func() { layout.Copy(mem, s, 0, data, layout.Dense(0), 0, 96) })
	}
	assert.Equal(t, make([]byte, 4096), backing)
}

func TestExtremes(t *testing.T) {
	_, _, ok := strided(0, 8, 16).Span(1<<62, 8)
	assert.False(t, ok)
	_, _, ok = layout.Dense(math.MaxInt64-4).Span(0, 5)
	assert.False(t, ok)
	_, hi, ok := layout.Dense(math.MaxInt64-4).Span(0, 4)
	assert.True(t, ok)
	assert.EqualValues(t, math.MaxInt64, hi)

	assert.EqualValues(t, math.MaxInt64, layout.Dense(-5).BytesBelow(math.MaxInt64))
	assert.Zero(t, layout.Dense(5).BytesBelow(math.MinInt64))
	assert.EqualValues(t, 1<<40, strided(0, 8, 0).FirstBeyond(8, 0, 1<<40))

	none := streamOf(must(datatype.Contiguous(0, datatype.Int)), 7)
	assert.Zero(t, none.BytesBelow(100))
	assert.Empty(t, collectRuns(none, 0, 0))
	assert.EqualValues(t, 7, none.Offset(3))
}

func sliceOf(t require.TestingT, s layout.Stream, pos, n int64) layout.Stream {
	var b layout.Builder
	b.AddSlice(s, pos, n)
	tile, err := b.Layout()
	require.NoError(t, err)
	return layout.Stream{Tile: tile, Extent: 1 << 62}
}

func TestRegularSlicesStayShort(t *testing.T) {
	evenly := make([]int64, 10_000)
	for i := range evenly {
		evenly[i] = 3 * int64(i)
	}
	for _, regular := range []*datatype.Type{cube(4096, 4000, 3), must(datatype.IndexedBlock(2, evenly, datatype.Int))} {
		s := streamOf(regular, 0)
		assert.Less(t, testing.AllocsPerRun(1, func() { sliceOf(t, s, 12345, 3*regular.Size()) }), 50.0, regular)
	}
}

func TestSliceOfHugeRuns(t *testing.T) {
	for _, blocks := range [][2][]int64{{{1, 2}, {0, 1 << 40}}, {{1, 1 << 40}, {0, 5}}} {
		s := streamOf(must(datatype.HIndexed(blocks[0], blocks[1], datatype.Byte)), 0)
		n := s.Tile.Size() - 1
		assert.Equal(t, collectRuns(s, 0, n), collectRuns(sliceOf(t, s, 0, n), 0, n))
	}
}

func TestNoMethodAllocates(t *testing.T) {
	mixed := must(datatype.Struct([]int64{1, 1}, []int64{30_000, 0}, []*datatype.Type{cube(10, 8, 1), irregular(100, 1, 100)}))
	s, mem, other := streamOf(mixed, 0), make([]byte, 1<<17), make([]byte, 1<<17)
	bits := make([]uint64, 1<<11)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		s.Span(3, 9000)
		s.Pieces(3, 9000)
		s.FirstBeyond(35_000, 3, 9000)
		s.Pack(other[:9000], mem, 3)
		s.Mark(bits, 0, 3, 9000)
		layout.Copy(other, s, 0, mem, s, 3, 9000)
		for offset := range s.Runs(3, 9000) {
			mem[offset]++
		}
	}))
}

func TestNoShapeAllocatesToMove(t *testing.T) {
	for _, s := range shapes {
		p := place(s, 32, 20, record)
		mem, packed := make([]byte, p.memory), make([]byte, len(p.offsets))
		assert.Zero(t, testing.AllocsPerRun(100, func() { p.Pack(packed, mem, 0) }), s.name)
	}
}
