package comm_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gompio/gompio/comm"
)

func Example() {
	err := comm.Run(context.Background(), 4, func(ctx context.Context, c *comm.Comm) error {
		total := []int64{int64(c.Rank())}
		if err := c.Allreduce(ctx, total, comm.Sum); err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Printf("the %d ranks add up to %d\n", c.Size(), total[0])
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: the 4 ranks add up to 6
}

func ExampleRankError() {
	err := comm.RunLocal(context.Background(), 3, func(ctx context.Context, c *comm.Comm) error {
		if c.Rank() == 2 {
			return nil
		}
		return c.Barrier(ctx)
	})
	if named, ok := errors.AsType[*comm.RankError](err); ok {
		fmt.Println(named.Rank, named.Err)
	}
	// Output: 2 left the job
}
