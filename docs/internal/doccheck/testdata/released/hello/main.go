package main

import (
	"context"
	"fmt"
	"log"

	"github.com/gompio/gompio/comm"
)

func main() {
	err := comm.Run(context.Background(), 4, func(ctx context.Context, c *comm.Comm) error {
		fmt.Printf("rank %d of %d over %s\n", c.Rank(), c.Size(), c.Provider())
		return c.Barrier(ctx)
	})
	if err != nil {
		log.Fatal(err)
	}
}
