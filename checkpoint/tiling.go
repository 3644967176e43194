package checkpoint

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// tilingFaults tells for each array whether the ranks' blocks fail to cover every cell once. Each cell
// has a pseudo-random weight, chosen so that a box's total is a short product; so one sum replaces
// comparing all pairs.
func (j job) tilingFaults(ctx context.Context, blocks ...Block) ([]error, error) {
	var sums []int64
	for _, b := range blocks {
		sums = append(sums, int64(b.box().Cells()), weight(b.box()))
	}
	if err := comm.Allreduce(ctx, j.comm, sums, comm.Sum); err != nil {
		return nil, j.lost(err)
	}
	faults := make([]error, len(blocks))
	for i, b := range blocks {
		if whole := box.Whole(b.Shape); sums[2*i] != int64(whole.Cells()) || sums[2*i+1] != weight(whole) {
			faults[i] = as(mpiio.ErrArg, fmt.Errorf("the ranks' blocks overlap or leave gaps: they hold %d cells, and shape %v has %d", sums[2*i], b.Shape, whole.Cells()))
		}
	}
	return faults, nil
}

func (j job) checkTiling(ctx context.Context, b Block) error {
	faults, err := j.tilingFaults(ctx, b)
	if err != nil {
		return err
	}
	return j.fail(faults[0])
}

func weight(b box.Box) int64 {
	// The total of the first i cells of dimension d. Single cells get odd weights, whose products
	// never vanish modulo 2^64.
	upTo := func(d, i int) uint64 {
		x := (uint64(i)*box.MaxDimensions + uint64(d) + 1) * 0x9e3779b97f4a7c15
		x = (x ^ x>>32) * 0xd6e8feb86659fd93
		return (x^x>>32)<<1 | uint64(i&1)
	}
	product := uint64(1)
	for d, start := range b.Start {
		product *= upTo(d, b.End(d)) - upTo(d, start)
	}
	return int64(product)
}

// saved returns the block as a save sees it: a lone value becomes an array of one, which rank 0 holds.
func (b Block) saved(rank int) Block {
	if len(b.Shape) > 0 {
		return b.clone()
	}
	return Block{Shape: []int{1}, Start: []int{0}, Count: []int{1 - min(rank, 1)}}
}

// allBoxes returns every rank's box.
func (j job) allBoxes(ctx context.Context, mine box.Box) ([]box.Box, error) {
	n := len(mine.Start)
	all, boxes := make([]int, 2*n*j.comm.Size()), make([]box.Box, j.comm.Size())
	err := j.comm.Allgather(ctx, bytesOf(append(mine.Start[:n:n], mine.Count...)), bytesOf(all))
	for rank := range boxes {
		boxes[rank] = box.Box{Start: all[2*n*rank:][:n:n], Count: all[2*n*rank+n:][:n:n]}
	}
	return boxes, j.lost(err)
}

// bytesOf returns the memory of a slice whose elements hold no pointers.
func bytesOf[T any](data []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(unsafe.Sizeof(*new(T))))
}
