package typeexpr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func evaluate(text string) (*Type, error) {
	e, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return e.Type(Vars{Rank: 1, Size: 4})
}

func TestIntegers(t *testing.T) {
	for text, want := range map[string]int64{
		"1 + 2*3": 7, "10-3-2": 5, "-2^2": -4, "2^31+4": 1<<31 + 4, "4M-1": 4<<20 - 1, "0x1F": 31, "010": 10,
		"(rank+1) % size": 2, "7/2": 3, "min(RANK, 0) + max(size, 9)": 9,
	} {
		e, err := Parse(text)
		require.NoError(t, err, text)
		got, err := e.Int(Vars{Rank: 1, Size: 4})
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestTypesBuild(t *testing.T) {
	for text, want := range map[string][2]int64{
		"MPI_INT":                 {4, 4},
		"vector(3, 2, size, int)": {24, 40},
		"indexed([3 of 1], [3 of 2*i+rank], short)":                    {6, 10},
		"struct([1,1], [0,8], [double, char])":                         {9, 16},
		"subarray([10,10], [5,10], [5*rank,0], Fortran, byte)":         {50, 100},
		"darray(size, rank, [7,5], [cyclic(3), block], [2,2], c, int)": {32, 140},
		"dup(resized(int, 4, 12))":                                     {4, 12},
	} {
		tree, err := evaluate(text)
		require.NoError(t, err, text)
		built, err := Build(tree)
		require.NoError(t, err, text)
		_, extent := built.Extent()
		assert.Equal(t, want, [2]int64{built.Size(), extent}, text)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"vector(1, 2, int)":                "vector(count, length, stride, type)",
		"vectr(1, 2, 3, int)":              `"vectr" is not a datatype constructor`,
		"contiguous(2 int)":                `expected ")", found "int"`,
		"contiguous(1/0, int)":             "division by zero",
		"contiguous(2^62*4, int)":          "overflows",
		"contiguous(n, int)":               `found "n"`,
		"indexed([1], [1, 2], int)":        "differ in length",
		"indexed_block(1, [1G of i], int)": "more than",
		strings.Repeat("dup(", 1<<16):      "nests more than",
		strings.Repeat("1+", 1<<16):        "nests more than",
	} {
		_, err := evaluate(text)
		assert.ErrorContains(t, err, want, "%.40s", text)
	}
}

func FuzzTypePrintsAsItParses(f *testing.F) {
	f.Add("darray(4, rank, [7,5], [cyclic(3), none], [4,1], c, struct([1], [-8], [dup(int)]))")
	f.Add("hindexed_block(2K, [3 of i^2], resized(int, -4, 0x10))")
	f.Fuzz(func(t *testing.T, text string) {
		tree, err := evaluate(text)
		if err != nil {
			return
		}
		if again, err := evaluate(tree.String()); err == nil { // a minus sign can cost a level of nesting
			assert.Equal(t, tree, again)
		}
	})
}
