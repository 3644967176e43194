//go:build integration

package checkpoint_test

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
)

var shapes = map[string][]int{"x": {}, "0": {0}, "3x0x2": {3, 0, 2}, "17": {17}, "5x4": {5, 4}, "31x20x43": {31, 20, 43}, "2x1x3x2x2": {2, 1, 3, 2, 2}}

// An exchange saves stem.npy, and verifies each of NumPy's files.
type exchange func(t *testing.T, shape []int, stem string, theirs []string)

func exchangeOf[T checkpoint.Element](value func(int) T) exchange {
	return func(t *testing.T, shape []int, stem string, theirs []string) {
		require.NoError(t, comm.RunLocal(t.Context(), 4, func(ctx context.Context, c *comm.Comm) error {
			block := checkpoint.Decompose(c, shape, 1)
			want := numbered(block, *new(T), func(i int) T { return value(i % 101) })
			for _, name := range theirs {
				got := make([]T, len(want))
				if _, err := checkpoint.Load(ctx, c, name, block, got); err != nil {
					return err
				}
				if !slices.Equal(want, got) {
					return fmt.Errorf("%s loads wrong values", name)
				}
			}
			_, err := checkpoint.Save(ctx, c, stem+".npy", block, want)
			return err
		}))
	}
}

func number[T int8 | int16 | int32 | int | uint8 | uint16 | uint32 | uint64 | float32 | float64](i int) T {
	return T(i)
}

func everyThird(i int) bool { return i%3 == 0 }

func slope[T complex64 | complex128](i int) T { return T(complex(float64(i), float64(-2*i))) }

func TestNumPyBothWays(t *testing.T) {
	exchanges := map[string]exchange{
		"i1": exchangeOf(number[int8]), "i2": exchangeOf(number[int16]), "i4": exchangeOf(number[int32]), "i8": exchangeOf(number[int]),
		"u1": exchangeOf(number[uint8]), "u2": exchangeOf(number[uint16]), "u4": exchangeOf(number[uint32]), "u8": exchangeOf(number[uint64]),
		"f4": exchangeOf(number[float32]), "f8": exchangeOf(number[float64]),
		"b1":  exchangeOf(everyThird),
		"c8":  exchangeOf(slope[complex64]),
		"c16": exchangeOf(slope[complex128]),
	}
	directory := t.TempDir()
	numpy := func(verb string) string {
		args := []string{"testdata/exchange.py", verb, directory, strings.Join(slices.Collect(maps.Keys(exchanges)), ",")}
		return python(t, slices.AppendSeq(args, maps.Keys(shapes))...)
	}
	numpy("write")
	for dtype, exchange := range exchanges {
		for text, shape := range shapes {
			stem := filepath.Join(directory, dtype+"-"+text)
			theirs, err := filepath.Glob(stem + "-*")
			require.NoError(t, err)
			require.Len(t, theirs, 12)
			exchange(t, shape, stem, theirs)
		}
	}
	assert.Len(t, strings.Split(numpy("check"), "\n"), len(exchanges)*len(shapes))
}
