package checkpoint

import (
	"context"
	"slices"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/internal/comm/group"
)

// A piece is a box of cells that goes to another rank, or comes from it.
type piece struct {
	peer int
	box.Box
}

// An exchanger keeps its buffers from one exchange to the next.
type exchanger struct{ out, in []byte }

// exchange sends pieces of a view, and returns those that came, which last until the next call.
// Both lists are sorted by peer, and two ranks list the pieces between them in the same order.
func (x *exchanger) exchange(ctx context.Context, j job, from box.View, sends, receives []piece) ([]box.View, error) {
	packed, out := layOut(&x.out, sends, from.Size)
	for _, view := range packed {
		box.Copy(view, from)
	}
	arrived, in := layOut(&x.in, receives, from.Size)
	return arrived, j.lost(j.group().Exchange(ctx, out, in))
}

// layOut puts pieces side by side in a buffer, as one message for each peer.
func layOut(buffer *[]byte, pieces []piece, size int) (views []box.View, messages []group.Message) {
	var total int
	for _, p := range pieces {
		total += p.Cells() * size
	}
	*buffer = slices.Grow((*buffer)[:0], total)
	rest := (*buffer)[:total]
	for i, p := range pieces {
		if i == 0 || p.peer != pieces[i-1].peer {
			messages = append(messages, group.Message{Peer: p.peer, Data: rest[:0]})
		}
		length, message := p.Cells()*size, &messages[len(messages)-1]
		message.Data = message.Data[:len(message.Data)+length]
		views, rest = append(views, box.Dense(p.Box, size, rest[:length])), rest[length:]
	}
	return views, messages
}

// roundSize is the most bytes of chunks that a rank puts together in one round, unless one is larger.
const roundSize = 4 << 20

// A regrouping brings the cells of an array from the ranks' blocks to the owners of its chunks.
type regrouping struct {
	job
	chunk    []int
	blocks   []box.Box // each rank's cells
	owned    []box.Box // the indexes of each rank's chunks
	perRound int
}

// A delivery is a chunk that this rank owns. Its function copies the chunk's cells into a view.
type delivery struct {
	index []int
	fill  func(to box.View)
}

// run calls use on every rank for each round, with the rank's chunks of that round, in C order.
func (r regrouping) run(ctx context.Context, x *exchanger, mine box.View, use func([]delivery) error) error {
	rank, rounds := r.comm.Rank(), 0
	myCells, touched := r.cellsOf(rank), r.blocks[rank].Tiles(r.chunk)
	var takers, givers []int
	for peer := range r.blocks {
		rounds = max(rounds, box.Parts(r.owned[peer].Cells(), r.perRound))
		if peer != rank && r.owned[peer].Overlaps(touched) {
			takers = append(takers, peer)
		}
		if peer != rank && r.blocks[peer].Overlaps(myCells) {
			givers = append(givers, peer)
		}
	}
	for round := range rounds {
		var sends, receives []piece
		for _, peer := range takers {
			sends = r.appendPieces(sends, peer, r.chunksOf(peer, round), r.blocks[rank])
		}
		chunks := r.chunksOf(rank, round)
		for _, peer := range givers {
			receives = r.appendPieces(receives, peer, chunks, r.blocks[peer])
		}
		arrived, err := x.exchange(ctx, r.job, mine, sends, receives)
		if err == nil {
			err = use(r.deliveries(chunks, mine, arrived))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cellsOf returns the cells of a rank's chunks, with any padding.
func (r regrouping) cellsOf(rank int) box.Box {
	return r.owned[rank].Map(func(d, start, end int) (int, int) { return start * r.chunk[d], end * r.chunk[d] })
}

func (r regrouping) chunksOf(rank, round int) (indexes [][]int) {
	for n := round * r.perRound; n < min((round+1)*r.perRound, r.owned[rank].Cells()); n++ {
		indexes = append(indexes, r.owned[rank].Index(n))
	}
	return indexes
}

func (r regrouping) appendPieces(pieces []piece, peer int, chunks [][]int, block box.Box) []piece {
	for _, index := range chunks {
		if cells := box.Tile(r.chunk, index); cells.Overlaps(block) {
			pieces = append(pieces, piece{peer, cells.Intersect(block)})
		}
	}
	return pieces
}

func (r regrouping) deliveries(chunks [][]int, mine box.View, arrived []box.View) []delivery {
	owned, sources := r.owned[r.comm.Rank()], map[int][]box.View{}
	for _, view := range arrived {
		n := owned.Number(view.Tiles(r.chunk).Start)
		sources[n] = append(sources[n], view)
	}
	deliveries := make([]delivery, len(chunks))
	for i, index := range chunks {
		deliveries[i] = delivery{index, func(to box.View) {
			part := mine
			part.Box = box.Tile(r.chunk, index).Intersect(mine.Box)
			if !part.Empty() {
				part.First = mine.Offset(part.Start)
				box.Copy(to, part)
			}
			for _, view := range sources[owned.Number(index)] {
				box.Copy(to, view)
			}
		}}
	}
	return deliveries
}
