package main

import (
	"context"
	"errors"
	"log"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

func main() {
	if err := comm.Run(context.Background(), 4, interleave); err != nil {
		log.Fatal(err)
	}
}

func interleave(ctx context.Context, c *comm.Comm) (err error) {
	f, err := mpiio.Open(ctx, c, "numbers.bin", mpiio.WriteOnly|mpiio.Create)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close(ctx)) }()

	rank, ranks := int64(c.Rank()), int64(c.Size())
	mine := datatype.Must(datatype.Resized(datatype.Int64, 0, 8*ranks))
	if err := f.SetView(ctx, mpiio.View{Displacement: 8 * rank, Etype: datatype.Int64, Filetype: mine}); err != nil {
		return err
	}
	_, err = f.WriteAll(ctx, mpiio.Slice([]int64{rank, rank + ranks, rank + 2*ranks}))
	return err
}
