// Four ranks save a 3-D field with ghost cells and uneven blocks; three load it back and verify it.
// An argument names a file to keep. Under a launcher, its ranks are used instead of four.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
)

var shape = []int{201, 199, 197}

func heat(at []int) float64 { return float64(at[0]*1e6 + at[1]*1e3 + at[2]) }

func main() {
	flag.Parse()
	if err := comm.Run(context.Background(), 4, run); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, c *comm.Comm) error {
	name := cmp.Or(flag.Arg(0), "gompio-example.npy")
	if flag.NArg() == 0 && c.Rank() == 0 {
		defer os.Remove(name)
	}
	block := checkpoint.Decompose(c, shape, 2)
	field := make([]float64, block.Len())
	for i, at := range block.Cells() {
		field[i] = heat(at)
	}
	start := time.Now()
	stats, err := checkpoint.Save(ctx, c, name, block, field)
	if err != nil {
		return err
	}
	report(c, "saved and synced", start, stats)

	three, err := c.Split(ctx, c.Rank()/3, 0)
	if err != nil || c.Rank() >= 3 {
		return err
	}
	block = checkpoint.Decompose(three, shape, 1)
	field, start = make([]float64, block.Len()), time.Now()
	if stats, err = checkpoint.Load(ctx, three, name, block, field); err != nil {
		return err
	}
	report(three, "loaded", start, stats)
	for i, at := range block.Cells() {
		if field[i] != heat(at) {
			return fmt.Errorf("cell %v is %v, not %v", at, field[i], heat(at))
		}
	}
	fmt.Printf("rank %d verified %v cells from %v\n", c.Rank(), block.Count, block.Start)
	return nil
}

func report(c *comm.Comm, did string, start time.Time, stats fmt.Stringer) {
	if mib := float64(8*shape[0]*shape[1]*shape[2]) / (1 << 20); c.Rank() == 0 {
		fmt.Printf("%d ranks %s %.0f MiB at %.0f MiB/s\n  rank 0 %v\n", c.Size(), did, mib, mib/time.Since(start).Seconds(), stats)
	}
}
