// Ranks write a 3-D field with ghost cells and uneven blocks through raw file views, as an MPI
// program would, and read it back. The file is plain float64 values in C order.
//
//	views               write, verify and remove a file
//	views FILE          the same, but keep FILE
//	views -verify FILE  only read FILE
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

const ghost = 1

var (
	shape      = []int64{61, 59, 67}
	verifyOnly = flag.Bool("verify", false, "only read the file")
)

func main() {
	flag.Parse()
	if err := comm.Run(context.Background(), 4, run); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, c *comm.Comm) (err error) {
	mode := mpiio.ReadWrite | mpiio.Create
	if *verifyOnly {
		mode = mpiio.ReadOnly
	} else if flag.NArg() == 0 {
		mode |= mpiio.DeleteOnClose
	}
	f, err := mpiio.Open(ctx, c, cmp.Or(flag.Arg(0), "gompio-example.bin"), mode)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close(ctx)) }()

	start, count := block(int64(c.Rank()), int64(c.Size()))
	padded := []int64{count[0] + 2*ghost, count[1] + 2*ghost, count[2] + 2*ghost}
	field := fill(start, count, padded)

	// One type picks this rank's block out of the file, and one skips its ghost cells in memory.
	inFile := datatype.Must(datatype.Subarray(shape, count, start, datatype.OrderC, datatype.Float64))
	inMemory := datatype.Must(datatype.Subarray(padded, count, []int64{ghost, ghost, ghost}, datatype.OrderC, datatype.Float64))
	if err := f.SetView(ctx, mpiio.View{Etype: datatype.Float64, Filetype: inFile}); err != nil {
		return err
	}
	if !*verifyOnly {
		if _, err := f.WriteAtAll(ctx, 0, mpiio.Typed(field, 1, inMemory)); err != nil {
			return err
		}
	}

	back := make([]float64, len(field))
	if _, err := f.ReadAtAll(ctx, 0, mpiio.Typed(back, 1, inMemory)); err != nil {
		return err
	}
	if !slices.Equal(back, field) {
		return errors.New("the file does not hold the field")
	}
	fmt.Printf("rank %d verified %v cells from %v\n", c.Rank(), count, start)
	return nil
}

// block cuts the last dimension in two if the number of ranks is even, and the second by the rest.
func block(rank, ranks int64) (start, count []int64) {
	columns := 2 - ranks%2
	parts, part := []int64{1, ranks / columns, columns}, []int64{0, rank / columns, rank % columns}
	for d, size := range shape {
		from, to := size*part[d]/parts[d], size*(part[d]+1)/parts[d]
		start, count = append(start, from), append(count, to-from)
	}
	return start, count
}

// fill numbers the cells of the whole array from 1, and leaves the ghosts 0.
func fill(start, count, padded []int64) []float64 {
	field := make([]float64, padded[0]*padded[1]*padded[2])
	for x := range count[0] {
		for y := range count[1] {
			for z := range count[2] {
				number := ((start[0]+x)*shape[1]+start[1]+y)*shape[2] + start[2] + z + 1
				field[((x+ghost)*padded[1]+y+ghost)*padded[2]+z+ghost] = float64(number)
			}
		}
	}
	return field
}
