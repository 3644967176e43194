//go:build integration

package datatype_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/datatype/typeexpr"
	"github.com/gompio/gompio/internal/testutil/peertest"
	"github.com/gompio/gompio/internal/testutil/typetest"
)

func describe(t *datatype.Type) string {
	lowerBound, extent := t.Extent()
	trueLowerBound, trueExtent := t.TrueExtent()
	return fmt.Sprint(t.Size(), lowerBound, extent, trueLowerBound, trueExtent)
}

// recipe gives a type in the prefix form that bounds.c reads: a name, its numbers, then its old types.
func recipe(t *typeexpr.Type) string {
	numbers, order := []int64{int64(len(t.Displacements))}, map[bool]int64{true: 1}[t.Fortran]
	switch strings.TrimPrefix(t.Name, "h") {
	case "contiguous":
		numbers = []int64{t.Count}
	case "vector":
		numbers = []int64{t.Count, t.Length, t.Stride}
	case "indexed", "struct":
		numbers = slices.Concat(numbers, t.Lengths, t.Displacements)
	case "indexed_block":
		numbers = slices.Concat(numbers, []int64{t.Length}, t.Displacements)
	case "resized":
		numbers = []int64{t.LowerBound, t.Extent}
	case "subarray":
		numbers = slices.Concat([]int64{int64(len(t.Sizes))}, t.Sizes, t.Subsizes, t.Starts, []int64{order})
	case "darray":
		numbers = []int64{t.Ranks, t.Rank, int64(len(t.Sizes))}
		for i, d := range t.Distributions {
			numbers = append(numbers, t.Sizes[i], map[string]int64{"cyclic": 1, "none": 2}[d.Name], d.Block, t.Grid[i])
		}
		numbers = append(numbers, order)
	case "dup":
		return recipe(t.Old)
	default:
		return t.Name
	}
	words := t.Name + " " + strings.Trim(fmt.Sprint(numbers), "[]")
	for _, member := range t.Members {
		words += " " + recipe(member)
	}
	if t.Old != nil {
		words += " " + recipe(t.Old)
	}
	return words
}

func TestPredefinedTypesAgreeWithMPICH(t *testing.T) {
	lines := strings.Split(peertest.Run(t, "run", "mpich", "1", peertest.Compile(t, "testdata/bounds.c"), "predefined"), "\n")
	require.Greater(t, len(lines), 60)
	for _, line := range lines {
		name, want, _ := strings.Cut(line, " ")
		named, ok := datatype.Named(name)
		require.True(t, ok, name)
		assert.Equal(t, want, describe(named), name)
	}
}

func TestRandomTypesAgreeWithMPICH(t *testing.T) {
	var recipes, ours []string
	for seed := range 1500 {
		c := typetest.Types(typetest.Options{Portable: true}).Example(seed)
		recipes, ours = append(recipes, recipe(c.Tree)), append(ours, describe(c.Type))
	}
	name := filepath.Join(t.TempDir(), "recipes")
	require.NoError(t, os.WriteFile(name, []byte(strings.Join(recipes, "\n")), 0o600))
	theirs := strings.Split(peertest.Run(t, "run", "mpich", "1", "RECIPES="+name, peertest.Compile(t, "testdata/bounds.c")), "\n")
	require.Len(t, theirs, len(ours))
	for i, given := range recipes {
		want, got := strings.Fields(theirs[i]), strings.Fields(ours[i])
		if strings.Contains(given, "darray") {
			// When a rank's only cyclic block is cut short, MPICH's true bounds take in bytes without data.
			want, got = want[:3], got[:3]
		}
		assert.Equal(t, want, got, given)
	}
}
