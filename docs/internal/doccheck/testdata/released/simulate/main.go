package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

func main() {
	if err := comm.Run(context.Background(), 4, simulate); err != nil {
		log.Fatal(err)
	}
}

func simulate(ctx context.Context, c *comm.Comm) error {
	block := checkpoint.Decompose(c, []int{100, 80, 60}, 1) // one layer of ghost cells
	heat := make([]float64, block.Len())
	step := func() {
		for i := range block.Cells() {
			heat[i]++
		}
	}

	if _, err := checkpoint.Load(ctx, c, "heat.npy", block, heat); err != nil && !errors.Is(err, mpiio.ErrNoSuchFile) {
		return err
	}
	step()
	saving, err := checkpoint.StartSave(ctx, c, "heat.npy", block, heat)
	if err != nil {
		return err
	}
	step() // The save has its own copy.
	stats, err := saving.Wait(ctx)
	if err == nil && c.Rank() == 0 {
		fmt.Println(stats)
	}
	return err
}
