package checkpoint

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// A Halo knows a block's neighbours, and fills its ghost cells from theirs.
type Halo[T any] struct {
	job
	block           Block
	periodic        []bool
	blocks          []box.Box
	sends, receives []piece
	buffers         exchanger
}

// NewHalo finds the neighbours of each rank's block. The blocks must cover every cell once and have
// one ghost width, which may be wider than a block. The array wraps around in the dimensions listed
// as periodic. T must hold no pointers. One Halo serves all the arrays of that type and block.
func NewHalo[T any](ctx context.Context, c *comm.Comm, block Block, periodic ...int) (*Halo[T], error) {
	h := &Halo[T]{job: newJob("halo", c, "", nil), block: block.clone(), periodic: make([]bool, len(block.Shape))}
	_, invalid := fieldsOf(reflect.TypeFor[T]())
	if err := block.check(); err != nil {
		invalid = err
	}
	for _, d := range periodic {
		if d < 0 || d >= len(block.Shape) {
			invalid = fmt.Errorf("shape %v has no dimension %d to be periodic", block.Shape, d)
		} else {
			h.periodic[d] = true
		}
	}
	mine := fmt.Sprintf("%v of shape %v, ghost width %d, periodic %v", reflect.TypeFor[T](), block.Shape, block.Ghost, h.periodic)
	err := h.agreeOnText(ctx, invalid, mine)
	if err == nil {
		err = h.checkTiling(ctx, block.saved(c.Rank()))
	}
	if err == nil {
		h.blocks, err = h.allBoxes(ctx, h.block.box())
	}
	if err != nil {
		return nil, err
	}
	for peer := range h.blocks {
		h.eachGhostBox(c.Rank(), peer, func(ghosts, _ box.Box) { h.receives = append(h.receives, piece{peer, ghosts}) })
		h.eachGhostBox(peer, c.Rank(), func(_, cells box.Box) { h.sends = append(h.sends, piece{peer, cells}) })
	}
	return h, nil
}

func (h *Halo[T]) withGhosts(b box.Box) box.Box {
	return b.Map(func(_, start, end int) (int, int) { return start - h.block.Ghost, end + h.block.Ghost })
}

// eachGhostBox visits each box of one rank's ghosts that another has the cells for.
func (h *Halo[T]) eachGhostBox(taker, giver int, visit func(ghosts, cells box.Box)) {
	if h.blocks[taker].Empty() || h.blocks[giver].Empty() {
		return
	}
	wanted, shape := h.withGhosts(h.blocks[taker]), h.block.Shape
	// A periodic array repeats without end. These are the repeats in which the giver's block is in reach.
	repeats := h.blocks[giver].Map(func(d, start, end int) (first, past int) {
		first, past = floorDivide(wanted.Start[d]-end, shape[d])+1, floorDivide(wanted.End(d)-1-start, shape[d])+1
		if !h.periodic[d] {
			return max(first, 0), min(past, 1)
		}
		return first, past
	})
	for repeat := range repeats.Indexes() {
		shift := func(b box.Box, sign int) box.Box {
			return b.Map(func(d, start, end int) (int, int) {
				return start + sign*repeat[d]*shape[d], end + sign*repeat[d]*shape[d]
			})
		}
		if ghosts := shift(h.blocks[giver], 1).Intersect(wanted); !ghosts.Overlaps(h.blocks[taker]) {
			visit(ghosts, shift(ghosts, -1))
		}
	}
}

func floorDivide(a, b int) int { return (a - (a%b+b)%b) / b }

// Exchange fills the ghost cells of each slice, edges and corners included. Those beyond the ends of
// a dimension that is not periodic stay as they are, for the boundary condition.
// A slice of the wrong length makes the communicator unusable, since the neighbours are waiting.
func (h *Halo[T]) Exchange(ctx context.Context, arrays ...[]T) error {
	for _, data := range arrays {
		if err := h.block.checkSlice(len(data)); err != nil {
			h.group().Revoke(err)
			return h.fail(as(mpiio.ErrArg, err))
		}
		padded := box.Dense(h.withGhosts(h.block.box()), int(reflect.TypeFor[T]().Size()), bytesOf(data))
		arrived, err := h.buffers.exchange(ctx, h.job, padded, h.sends, h.receives)
		if err != nil {
			return err
		}
		for _, ghosts := range arrived {
			box.Copy(padded, ghosts)
		}
	}
	return nil
}

// Neighbours returns the other ranks that hold this rank's ghost cells, in order.
func (h *Halo[T]) Neighbours() (ranks []int) {
	for _, p := range h.receives {
		if p.peer != h.comm.Rank() {
			ranks = append(ranks, p.peer)
		}
	}
	return slices.Compact(ranks)
}

// Shift returns the ranks before and after this one's block in a dimension, as MPI_Cart_shift does.
// Beyond an end that is not periodic, and on an idle rank, that is [comm.ProcNull].
// If the blocks are no grid, they are the neighbours of the block's first row of cells.
func (h *Halo[T]) Shift(dimension int) (before, after int) {
	if h.block.box().Empty() {
		return comm.ProcNull, comm.ProcNull
	}
	index := slices.Clone(h.block.Start)
	index[dimension]--
	before = h.Owner(index...)
	index[dimension] = h.block.box().End(dimension)
	return before, h.Owner(index...)
}

// Owner returns the rank that holds a cell, or [comm.ProcNull] if the array has no such cell.
// It is quick for this rank's own and ghost cells.
func (h *Halo[T]) Owner(index ...int) int {
	if len(index) != len(h.block.Shape) || slices.Contains(h.block.Shape, 0) {
		return comm.ProcNull
	}
	holds := func(b box.Box) bool {
		for d, i := range index {
			if h.periodic[d] {
				i -= floorDivide(i, h.block.Shape[d]) * h.block.Shape[d]
			}
			if i < b.Start[d] || i >= b.End(d) {
				return false
			}
		}
		return true
	}
	if holds(h.block.box()) {
		return h.comm.Rank()
	}
	for _, p := range h.receives {
		if holds(h.blocks[p.peer]) {
			return p.peer
		}
	}
	if rank := slices.IndexFunc(h.blocks, holds); rank >= 0 {
		return rank
	}
	return comm.ProcNull
}
