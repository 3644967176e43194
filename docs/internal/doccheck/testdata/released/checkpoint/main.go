// Four ranks save a 3-D field with ghost cells and uneven blocks; three load it back and verify it.
// An argument names a file to keep. Under a launcher, its ranks are used instead of four.
package main

import (
	"context"
	"log"
	"time"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
)

var shape = []int{201, 199, 197}

func main() {
	if err := comm.Run(context.Background(), 4, run); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, c *comm.Comm) error {
	name, cleanUp := fileName(c)
	defer cleanUp()

	block := checkpoint.Decompose(c, shape, 2)
	field, start := simulate(block), time.Now()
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
	return verify(three, block, field)
}
