package checkpoint

import (
	"context"
	"fmt"
	"slices"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/mpiio"
)

// A shardWriter writes each column to one shard, in rounds: the ranks encode some of their chunks,
// take a prefix sum of the sizes, and write together.
type shardWriter struct {
	job
	level  int
	staged bool

	// blocks are every rank's of one variable.
	variable *variable
	blocks   []box.Box

	exchanger       exchanger
	stored, scratch []byte
}

func (w *shardWriter) write(ctx context.Context, c *column, folder disk.Path) error {
	r, err := w.plan(ctx, c)
	if err != nil || box.Whole(c.array.Shape).Empty() {
		return err
	}
	if c.file, err = w.create(ctx, folder.Join(c.array.Key(make([]int, len(c.array.Shape)))), w.staged); err != nil {
		return err
	}
	defer c.file.written()
	var entries []zarr.Entry
	var end int64
	err = r.run(ctx, &w.exchanger, w.cellsOf(c), func(chunks []delivery) error {
		round := w.encode(c.array, r.chunk, chunks)
		offset, total := []int64{int64(len(w.stored))}, []int64{int64(len(w.stored))}
		if err := comm.Exscan(ctx, w.comm, offset, comm.Sum); err != nil {
			return w.lost(err)
		}
		if err := comm.Allreduce(ctx, w.comm, total, comm.Sum); err != nil {
			return w.lost(err)
		}
		for i := range round {
			round[i].Offset += end + offset[0]
		}
		entries, end = append(entries, round...), end+total[0]
		return c.file.writeTogether(ctx, end-total[0]+offset[0], w.stored)
	})
	if err != nil {
		return err
	}
	if entries, err = w.gatherIndex(ctx, r, c.array, entries); err == nil && w.first() {
		footer := zarr.Footer(entries)
		c.seal = zarr.NewSeal(end, footer)
		c.file.writeAlone(ctx, end, footer)
	}
	return err
}

// cellsOf returns this rank's numbers of a column.
func (w *shardWriter) cellsOf(c *column) box.View {
	return c.of(c.block.saved(w.comm.Rank()).view(c.bytes, c.size))
}

// plan chooses the column's chunks and their owners.
func (w *shardWriter) plan(ctx context.Context, c *column) (r regrouping, err error) {
	block := c.block.saved(w.comm.Rank())
	if w.variable != c.variable {
		if w.blocks, err = w.allBoxes(ctx, block.box()); err != nil {
			return r, err
		}
		w.variable = c.variable
	}
	r.job = w.job
	for _, b := range w.blocks {
		r.blocks = append(r.blocks, c.extend(b))
	}
	shape := c.extend(box.Whole(block.Shape)).Count
	r.chunk = chunkShape(shape, r.blocks, c.number.Size())
	for _, b := range r.blocks {
		r.owned = append(r.owned, ownedChunks(shape, r.chunk, b))
	}
	// A lone value has a dimension here that it has not in the file.
	c.array = zarr.NewArray(c.number, c.array.Shape, r.chunk[len(shape)-len(c.array.Shape):], c.array.Dimensions, w.level)
	r.perRound = max(roundSize/c.array.ChunkSize(), 1)
	if chunks := box.Whole(shape).Tiles(r.chunk).Cells(); chunks > zarr.MaxChunks {
		return r, w.fail(as(mpiio.ErrArg, fmt.Errorf("array %q needs %d chunks, and the limit is %d", c.arrayName, chunks, zarr.MaxChunks)))
	}
	return r, nil
}

// encode puts the chunks in w.stored, and returns where.
func (w *shardWriter) encode(a zarr.Array, sides []int, chunks []delivery) (entries []zarr.Entry) {
	size := a.ChunkSize()
	if a.Codecs.Compressed() {
		w.scratch = slices.Grow(w.scratch[:0], size)
	}
	if w.staged {
		w.stored = nil // The last round's write has it.
	}
	w.stored = slices.Grow(w.stored[:0], len(chunks)*a.Codecs.Bound(size))
	for _, chunk := range chunks {
		start := len(w.stored)
		w.stored = a.Codecs.Append(w.stored, w.scratch, size, func(cells []byte) {
			if a.Padded(chunk.index[len(sides)-len(a.Shape):]) {
				clear(cells)
			}
			chunk.fill(box.Dense(box.Tile(sides, chunk.index), a.Type.Size(), cells))
		})
		entries = append(entries, zarr.Entry{Offset: int64(start), Length: int64(len(w.stored) - start), Checksum: zarr.ChecksumOf(w.stored)})
	}
	return entries
}

// gatherIndex gives rank 0 the entries of all chunks, in C order.
func (w *shardWriter) gatherIndex(ctx context.Context, r regrouping, a zarr.Array, mine []zarr.Entry) ([]zarr.Entry, error) {
	sends := []group.Message{{Peer: 0, Data: bytesOf(mine)}}
	if !w.first() {
		return nil, w.lost(w.group().Exchange(ctx, sends, nil))
	}
	byRank, receives := make([][]zarr.Entry, len(r.owned)), make([]group.Message, len(r.owned))
	for rank, owned := range r.owned {
		byRank[rank] = make([]zarr.Entry, owned.Cells())
		receives[rank] = group.Message{Peer: rank, Data: bytesOf(byRank[rank])}
	}
	if err := w.group().Exchange(ctx, sends, receives); err != nil {
		return nil, w.lost(err)
	}
	grid := a.Chunks(make([]int, len(a.Shape)))
	index := make([]zarr.Entry, grid.Cells())
	for rank, entries := range byRank {
		for n, entry := range entries {
			index[grid.Number(r.owned[rank].Index(n)[len(r.chunk)-len(a.Shape):])] = entry
		}
	}
	return index, nil
}
