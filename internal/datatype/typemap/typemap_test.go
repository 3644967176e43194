package typemap_test

import (
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/datatype/layout"
	"github.com/gompio/gompio/internal/datatype/typemap"
	"github.com/gompio/gompio/internal/testutil/typetest"
)

func TestShapesAndElementsAgreeWithModel(t *testing.T) {
	typetest.Check(t, func(t *rapid.T) {
		c := typetest.Types(typetest.Options{}).Draw(t, "type")
		inner := (*typemap.Type)(c.Type)
		for rep, model := range map[*typemap.Representation]typetest.Map{typemap.Native: c.Native, typemap.External32: c.External32} {
			shape, err := inner.In(rep)
			require.NoError(t, err)
			lowerBound, extent := model.Extent()
			require.Equal(t, []int64{model.Size(), lowerBound, extent}, []int64{shape.Size, shape.LowerBound, shape.Extent})
			var runs [][2]int64
			for offset, length := range (layout.Stream{Tile: shape.Layout}).Runs(0, shape.Size) {
				runs = append(runs, [2]int64{offset, length})
			}
			require.Equal(t, typetest.Runs(model.Offsets()), runs)

			var bytes int64
			var want, got []int64
			for i, e := range model.Tiled(0, 2).Elements {
				want = append(want, bytes, int64(i), int64(i))
				got = append(got, inner.BytesOf(rep, int64(i)), inner.ElementsIn(rep, bytes), inner.ElementsIn(rep, bytes+e.Size-1))
				bytes += e.Size
			}
			require.Equal(t, want, got)
		}
	})
}

func TestConversionAgreesWithModel(t *testing.T) {
	typetest.Check(t, func(t *rapid.T) {
		c := typetest.Types(typetest.Options{Ascending: true}).Draw(t, "type")
		_, extent := c.Native.Extent()
		const origin = 5
		tiles := 1 + rapid.SampledFrom([]int64{0, 2, 40_000 / extent}).Draw(t, "tiles")
		inMemory, inFile := c.Native.Tiled(origin, tiles), c.External32.Tiled(0, tiles)
		first := rapid.IntRange(0, len(inMemory.Elements)-1).Draw(t, "first")
		end := len(inMemory.Elements) - rapid.IntRange(0, len(inMemory.Elements)-first).Draw(t, "cut")

		lo, reach := inMemory.TrueExtent()
		mem, random := make([]byte, lo+reach), rand.New(rand.NewPCG(1, 2))
		var want []byte
		for i := first; i < end; i++ {
			value := mem[inMemory.Elements[i].Offset:][:inFile.Elements[i].Size]
			for j := range value {
				value[j] = byte(random.IntN(128))
			}
			want = append(want, value...)
			slices.Reverse(want[len(want)-len(value):])
		}

		inner, file, back := (*typemap.Type)(c.Type), make([]byte, len(want)), make([]byte, len(mem))
		require.NoError(t, inner.ToExternal32(file, mem, origin, int64(first), int64(end-first)))
		require.Equal(t, string(want), string(file))
		require.NoError(t, inner.FromExternal32(back, origin, file, int64(first), int64(end-first)))
		require.Equal(t, mem, back)
	})
}

func fromHex(t *testing.T, digits string) []byte {
	t.Helper()
	b, err := hex.DecodeString(digits)
	require.NoError(t, err)
	return b
}

func TestExternal32Values(t *testing.T) {
	for _, test := range []struct {
		name, mem, file string
		elements        int64
	}{
		{"long", "feffffffffffffff", "fffffffe", 1},
		{"unsigned_long", "feffffff00000000", "fffffffe", 1},
		{"wchar", "ac200000", "20ac", 1},
		{"c_bool", "01", "01", 1},
		{"c_float_complex", "0000803f000000c0", "3f800000c0000000", 1},
		{"integer16", "000102030405060708090a0b0c0d0e0f", "0f0e0d0c0b0a09080706050403020100", 1},
		{"short_int", "0102000003040506", "020106050403", 2},
		{"long_int", "010000000000000002000000", "0000000100000002", 2},
	} {
		basic, _ := typemap.Named(test.name)
		shape, err := basic.In(typemap.External32)
		require.NoError(t, err)
		file, mem := make([]byte, shape.Extent), make([]byte, len(test.mem)/2)
		require.NoError(t, basic.ToExternal32(file, fromHex(t, test.mem), 0, 0, test.elements))
		assert.Equal(t, test.file, hex.EncodeToString(file), test.name)
		require.NoError(t, basic.FromExternal32(mem, 0, file, 0, test.elements))
		assert.Equal(t, test.mem, hex.EncodeToString(mem), test.name)
	}

	flags := make([]byte, 2)
	require.NoError(t, (*typemap.Type)(datatype.Bool).FromExternal32(flags, 0, []byte{0, 0xfe}, 0, 2))
	assert.Equal(t, []byte{0, 1}, flags)
}

func TestValuesThatDoNotFit(t *testing.T) {
	for name, mem := range map[string]string{"long": "0000008000000000", "unsigned_long": "0000000001000000", "wchar": "00f60100"} {
		basic, _ := typemap.Named(name)
		assert.ErrorContains(t, basic.ToExternal32(make([]byte, 4), fromHex(t, mem), 0, 0, 1), "does not fit", name)
	}
}

func TestUserRepresentation(t *testing.T) {
	refused := errors.New("no doubles here")
	rep := typemap.NewRepresentation(func(basic *typemap.Type) (int64, error) {
		switch (*datatype.Type)(basic) {
		case datatype.Int:
			return 10, nil
		case datatype.Double:
			return 0, refused
		}
		return 0, nil
	})
	shape, err := (*typemap.Type)(datatype.Must(datatype.Vector(2, 1, 3, datatype.TwoInt))).In(rep)
	require.NoError(t, err)
	assert.Equal(t, []int64{40, 80}, []int64{shape.Size, shape.Extent})
	_, err = (*typemap.Type)(datatype.DoubleInt).In(rep)
	require.ErrorIs(t, err, refused)
	_, err = (*typemap.Type)(datatype.Char).In(rep)
	require.ErrorIs(t, err, typemap.ErrInvalid)
}

func BenchmarkToExternal32(b *testing.B) {
	for name, t := range map[string]*datatype.Type{
		"dense": datatype.Double, "strided": datatype.Must(datatype.Resized(datatype.Double, 0, 16)), "pairs": datatype.DoubleInt,
	} {
		b.Run(name, func(b *testing.B) {
			const count = 1 << 15
			inner, mem, file := (*typemap.Type)(t), make([]byte, 16*count), make([]byte, 8*count)
			b.SetBytes(inner.BytesOf(typemap.External32, count))
			for b.Loop() {
				if err := inner.ToExternal32(file, mem, 0, 0, count); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
