package checkpoint_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/testutil/commtest"
	"github.com/gompio/gompio/internal/testutil/typetest"
	"github.com/gompio/gompio/mpiio"
)

// withGhostsFilled works out each cell of a slice from its index alone.
func withGhostsFilled(block checkpoint.Block, periodic []int) []int32 {
	want := field(block, 0)
	for place := range want {
		number, scale, rest := 0, 1, place
		for d, length := range slices.Backward(block.Shape) {
			side := block.Count[d] + 2*block.Ghost
			i := block.Start[d] - block.Ghost + rest%side
			if (i < 0 || i >= length) && !slices.Contains(periodic, d) || block.Count[d] == 0 {
				number = ghostValue
				break
			}
			number, scale, rest = number+scale*((i%length+length)%length), scale*length, rest/side
		}
		want[place] = int32(number)
	}
	return want
}

func TestHaloFillsEveryGhost(t *testing.T) {
	typetest.Check(t, func(r *rapid.T) {
		shape := rapid.SliceOfN(rapid.IntRange(1, 7), 1, 3).Draw(r, "shape")
		ghost, periodic := rapid.IntRange(0, 3).Draw(r, "ghost"), rapid.SliceOfN(rapid.IntRange(0, len(shape)-1), 0, 3).Draw(r, "periodic")
		require.NoError(r, commtest.Strict(t.Context(), rapid.IntRange(1, 9).Draw(r, "ranks"), func(ctx context.Context, c *comm.Comm) error {
			block := checkpoint.Decompose(c, shape, ghost)
			halo, err := checkpoint.NewHalo[int32](ctx, c, block, periodic...)
			if err != nil {
				return err
			}
			first, second := field(block, 0), field(block, 0)
			err = halo.Exchange(ctx, first, second)
			assert.Equal(r, withGhostsFilled(block, periodic), first)
			assert.Equal(r, first, second)
			return err
		}))
	})
}

func TestNeighbours(t *testing.T) {
	require.NoError(t, comm.RunLocal(t.Context(), 6, func(ctx context.Context, c *comm.Comm) error {
		halo, err := checkpoint.NewHalo[float64](ctx, c, checkpoint.Decompose(c, []int{30, 20}, 1), 1)
		if err == nil && c.Rank() == 1 { // The grid is 3 by 2.
			assert.Equal(t, []int{0, 2, 3}, halo.Neighbours())
			above, below := halo.Shift(0)
			left, right := halo.Shift(1)
			assert.Equal(t, []int{comm.ProcNull, 3, 0, 0}, []int{above, below, left, right})
			assert.Equal(t, []int{5, 1, comm.ProcNull}, []int{halo.Owner(29, -1), halo.Owner(0, 10), halo.Owner(30, 0)})
		}
		return err
	}))
}

func TestHaloRefusesBadArguments(t *testing.T) {
	require.ErrorIs(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
		_, err := checkpoint.NewHalo[int](ctx, c, checkpoint.Decompose(c, cube, c.Rank()))
		return err
	}), mpiio.ErrNotSame)
	require.ErrorContains(t, comm.RunLocal(t.Context(), 2, func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, cube, 1)
		halo, err := checkpoint.NewHalo[int](ctx, c, block)
		if err != nil {
			return err
		}
		return halo.Exchange(ctx, make([]int, block.Len()-c.Rank()))
	}), "the slice has")
}
