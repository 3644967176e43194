//go:build integration

package datatype_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/testutil/peertest"
	"github.com/gompio/gompio/internal/testutil/typetest"
)

func describe(t *datatype.Type) string {
	lowerBound, extent := t.Extent()
	trueLowerBound, trueExtent := t.TrueExtent()
	return fmt.Sprint(t.Size(), lowerBound, extent, trueLowerBound, trueExtent)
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
	for seed := range 3000 {
		c := typetest.Types(typetest.Options{Portable: true}).Example(seed)
		recipes, ours = append(recipes, c.Recipe), append(ours, describe(c.Type))
	}
	name := filepath.Join(t.TempDir(), "recipes")
	require.NoError(t, os.WriteFile(name, []byte(strings.Join(recipes, "\n")), 0o600))
	theirs := strings.Split(peertest.Run(t, "run", "mpich", "1", "RECIPES="+name, peertest.Compile(t, "testdata/bounds.c")), "\n")
	require.Len(t, theirs, len(ours))
	for i, recipe := range recipes {
		want, got := strings.Fields(theirs[i]), strings.Fields(ours[i])
		if strings.Contains(recipe, "darray") {
			// When a rank's only cyclic block is cut short, MPICH's true bounds take in bytes without data.
			want, got = want[:3], got[:3]
		}
		assert.Equal(t, want, got, recipe)
	}
}
