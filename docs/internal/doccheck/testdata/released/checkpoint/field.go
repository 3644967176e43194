package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

func simulate(block checkpoint.Block) []float64 {
	field := make([]float64, block.Len())
	for i, at := range block.Cells() {
		field[i] = float64(at[0]*1e6 + at[1]*1e3 + at[2])
	}
	return field
}

func verify(c *comm.Comm, block checkpoint.Block, field []float64) error {
	if !slices.Equal(field, simulate(block)) {
		return fmt.Errorf("the %v cells from %v are not those that were saved", block.Count, block.Start)
	}
	fmt.Printf("rank %d verified %v cells from %v\n", c.Rank(), block.Count, block.Start)
	return nil
}

// fileName returns the file that the user named, or else one that cleanUp removes.
func fileName(c *comm.Comm) (name string, cleanUp func()) {
	if len(os.Args) > 1 {
		return os.Args[1], func() {}
	}
	name = "gompio-example.npy"
	return name, func() {
		if c.Rank() == 0 {
			_ = os.Remove(name) // It is missing if the save failed.
		}
	}
}

func report(c *comm.Comm, did string, start time.Time, stats mpiio.Stats) {
	if mib := float64(8*shape[0]*shape[1]*shape[2]) / (1 << 20); c.Rank() == 0 {
		fmt.Printf("%d ranks %s %.0f MiB at %.0f MiB/s\n  rank 0 %v\n", c.Size(), did, mib, mib/time.Since(start).Seconds(), stats)
	}
}
