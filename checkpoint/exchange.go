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

// A regrouping brings the cells of an array from the ranks' blocks to the owners of its chunks, in rounds.
type regrouping struct {
	job
	mine   box.View
	chunk  []int
	blocks []box.Box // each rank's cells
	owned  []box.Box // the indexes of each rank's chunks

	rounds, perRound int
	// This rank has cells for the takers' chunks, and the givers have cells for its.
	takers, givers []int
}

func (j job) newRegrouping(mine box.View, chunk []int, blocks, owned []box.Box) *regrouping {
	r := &regrouping{job: j, mine: mine, chunk: chunk, blocks: blocks, owned: owned}
	r.perRound = max(roundSize/(box.Product(chunk)*mine.Size), 1)
	rank := j.comm.Rank()
	myCells, touched := r.cellsOf(rank), mine.Tiles(chunk)
	for peer := range blocks {
		r.rounds = max(r.rounds, box.Parts(owned[peer].Cells(), r.perRound))
		if peer != rank && owned[peer].Overlaps(touched) {
			r.takers = append(r.takers, peer)
		}
		if peer != rank && blocks[peer].Overlaps(myCells) {
			r.givers = append(r.givers, peer)
		}
	}
	return r
}

// A delivery is a chunk that this rank owns. Its function copies the chunk's cells into a view.
type delivery struct {
	index []int
	fill  func(to box.View)
}

// round returns this rank's next chunks, in C order. They last until x is used again.
func (r *regrouping) round(ctx context.Context, x *exchanger, n int) ([]delivery, error) {
	var sends, receives []piece
	for _, peer := range r.takers {
		sends = r.appendPieces(sends, peer, r.chunksOf(peer, n), r.mine.Box)
	}
	chunks := r.chunksOf(r.comm.Rank(), n)
	for _, peer := range r.givers {
		receives = r.appendPieces(receives, peer, chunks, r.blocks[peer])
	}
	arrived, err := x.exchange(ctx, r.job, r.mine, sends, receives)
	if err != nil {
		return nil, err
	}
	return r.deliveries(chunks, arrived), nil
}

// cellsOf returns the cells of a rank's chunks, with any padding.
func (r *regrouping) cellsOf(rank int) box.Box {
	return r.owned[rank].Map(func(d, start, end int) (int, int) { return start * r.chunk[d], end * r.chunk[d] })
}

func (r *regrouping) chunksOf(rank, round int) (indexes [][]int) {
	for n := round * r.perRound; n < min((round+1)*r.perRound, r.owned[rank].Cells()); n++ {
		indexes = append(indexes, r.owned[rank].Index(n))
	}
	return indexes
}

func (r *regrouping) appendPieces(pieces []piece, peer int, chunks [][]int, block box.Box) []piece {
	for _, index := range chunks {
		if cells := box.Tile(r.chunk, index); cells.Overlaps(block) {
			pieces = append(pieces, piece{peer, cells.Intersect(block)})
		}
	}
	return pieces
}

func (r *regrouping) deliveries(chunks [][]int, arrived []box.View) []delivery {
	owned, sources := r.owned[r.comm.Rank()], map[int][]box.View{}
	for _, view := range arrived {
		n := owned.Number(view.Tiles(r.chunk).Start)
		sources[n] = append(sources[n], view)
	}
	deliveries := make([]delivery, len(chunks))
	for i, index := range chunks {
		deliveries[i] = delivery{index, func(to box.View) {
			part := r.mine
			part.Box = box.Tile(r.chunk, index).Intersect(r.mine.Box)
			if !part.Empty() {
				part.First = r.mine.Offset(part.Start)
				box.Copy(to, part)
			}
			for _, view := range sources[owned.Number(index)] {
				box.Copy(to, view)
			}
		}}
	}
	return deliveries
}
