package checkpoint_test

import (
	"context"
	"fmt"
	"log"

	"github.com/spf13/afero"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/mpiio"
)

// Four ranks save a 2 x 3 array, and one loads all of it.
func Example() {
	ctx, shape := context.Background(), []int{2, 3}
	inMemory := mpiio.WithDriver(aferofs.New(afero.NewMemMapFs())) // Leave this out to use a real file.

	err := comm.RunLocal(ctx, 4, func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, shape, 1)
		heat := make([]float64, block.Len())
		for i, at := range block.Cells() {
			heat[i] = float64(10*at[0] + at[1])
		}
		_, err := checkpoint.Save(ctx, c, "heat.npy", block, heat, inMemory)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}

	err = comm.RunLocal(ctx, 1, func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, shape, 0)
		heat := make([]float64, block.Len())
		_, err := checkpoint.Load(ctx, c, "heat.npy", block, heat, inMemory)
		fmt.Println(heat)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [0 1 2 10 11 12]
}
