package heat

import (
	"context"
	"slices"
	"testing"

	"github.com/spf13/afero"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/mpiio"
)

func TestRestart(t *testing.T) {
	inMemory := mpiio.WithDriver(aferofs.New(afero.NewMemMapFs()))
	err := comm.RunLocal(t.Context(), 3, func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, []int{10, 10}, 0)
		saved, loaded := slices.Repeat([]int{c.Rank() + 1}, block.Len()), make([]int, block.Len())
		if _, err := checkpoint.Save(ctx, c, "heat.npy", block, saved, inMemory); err != nil {
			return err
		}
		_, err := checkpoint.Load(ctx, c, "heat.npy", block, loaded, inMemory)
		if !slices.Equal(saved, loaded) {
			t.Errorf("rank %d loaded %v", c.Rank(), loaded)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
