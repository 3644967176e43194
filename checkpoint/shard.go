package checkpoint

import (
	"cmp"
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

// writesInFlight is how many rounds may be on their way. They go to different files where they can,
// since a kernel takes the writes to one file one at a time.
const writesInFlight = 4

// A shardWriter writes each column to one shard, in rounds: the ranks encode some of their chunks,
// take a prefix sum of the sizes, and write together. Where sizes are large and known ahead, each
// rank has one stretch of the shard instead, so that it neither waits for another nor reads ahead into its chunks.
type shardWriter struct {
	job
	folder disk.Path
	local  bool
	level  int
	staged bool

	// blocks are every rank's of one variable.
	variable *variable
	blocks   []box.Box

	exchanger exchanger
	scratch   []byte
	buffers   [writesInFlight]buffer
	started   int
}

// A buffer holds the encoded chunks of one round.
type buffer struct {
	stored  []byte
	file    *output
	request *mpiio.Request
}

func (b *buffer) release(ctx context.Context) {
	if b.request != nil {
		b.file.finish(ctx, b.request)
		b.request = nil
	}
}

// A shard is a column that is being written.
type shard struct {
	*column
	*regrouping
	entries []zarr.Entry // of this rank's chunks
	end     int64
	// apart says that this rank writes by itself, at next.
	apart bool
	next  int64
}

// smallestStretch is the average below which ranks do better to write together.
const smallestStretch = 1 << 20

// divide gives each rank its stretch, if it is to have one.
func (s *shard) divide() {
	var before, all int64
	for rank, owned := range s.owned {
		if rank == s.comm.Rank() {
			before = all
		}
		all += int64(owned.Cells()) * int64(s.array.StoredSize())
	}
	if !s.array.Codecs.Compressed() && all/int64(len(s.owned)) >= smallestStretch {
		s.apart, s.next, s.end = true, before, all
	}
}

// write takes the rounds of some columns in turn.
func (w *shardWriter) write(ctx context.Context, columns []*column) (err error) {
	var shards []*shard
	var rounds int
	for _, c := range columns {
		s, err := w.plan(ctx, c)
		if err != nil {
			return err
		} else if s.rounds > 0 {
			shards, rounds = append(shards, s), max(rounds, s.rounds)
		}
	}
	for n := 0; n < rounds && err == nil; n++ {
		for _, s := range shards {
			if n == 0 && err == nil {
				err = w.open(ctx, s.column) // while the earlier files are being written
			}
			if n < s.rounds && err == nil {
				err = w.writeRound(ctx, s, n)
			}
		}
	}
	for i := range w.buffers {
		w.buffers[(w.started+i)%writesInFlight].release(ctx)
	}
	for i := 0; i < len(shards) && err == nil; i++ {
		err = w.writeFooter(ctx, shards[i])
	}
	return err
}

func (w *shardWriter) open(ctx context.Context, c *column) (err error) {
	path := w.folder.Join(c.arrayName).Join(c.array.Key(make([]int, len(c.array.Shape))))
	if c.file, err = w.create(ctx, path, w.staged); err == nil && w.local && w.first() {
		c.file.writeBack(path)
	}
	return err
}

// plan chooses the column's chunks and their owners.
func (w *shardWriter) plan(ctx context.Context, c *column) (_ *shard, err error) {
	block := c.block.saved(w.comm.Rank())
	if w.variable != c.variable {
		if w.blocks, err = w.allBoxes(ctx, block.box()); err != nil {
			return nil, err
		}
		w.variable = c.variable
	}
	shape, blocks, owned := c.extend(box.Whole(block.Shape)).Count, make([]box.Box, len(w.blocks)), make([]box.Box, len(w.blocks))
	for rank, b := range w.blocks {
		blocks[rank] = c.extend(b)
	}
	chunk := chunkShape(shape, blocks, c.number.Size())
	for rank, b := range blocks {
		owned[rank] = ownedChunks(shape, chunk, b)
	}
	if chunks := box.Whole(shape).Tiles(chunk).Cells(); chunks > zarr.MaxChunks {
		return nil, w.fail(as(mpiio.ErrArg, fmt.Errorf("array %q needs %d chunks, and the limit is %d", c.arrayName, chunks, zarr.MaxChunks)))
	}
	c.array = zarr.NewArray(c.number, c.array.Shape, c.inFile(chunk), c.array.Dimensions, w.level)
	s := &shard{column: c, regrouping: w.newRegrouping(c.of(block.view(c.bytes, c.size)), chunk, blocks, owned)}
	s.divide()
	return s, nil
}

// inFile drops the dimension that Block.saved gives a lone value.
func (c *column) inFile(index []int) []int { return index[len(index)-len(c.array.Shape):] }

func (w *shardWriter) writeRound(ctx context.Context, s *shard, n int) error {
	chunks, err := s.round(ctx, &w.exchanger, n)
	if err != nil {
		return err
	}
	b := &w.buffers[w.started%writesInFlight]
	b.release(ctx)
	entries := w.encode(b, s, chunks)
	start, err := s.place(ctx, len(b.stored))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		entry.Offset += start
		s.entries = append(s.entries, entry)
	}
	switch {
	case w.staged:
		s.file.writeAlone(ctx, start, b.stored)
		b.stored = nil
	case s.apart && w.local: // The copy into the page cache is fastest while the buffer is in this core's.
		s.file.writeAlone(ctx, start, b.stored)
		return nil
	case s.apart:
		b.file, b.request = s.file, s.file.started(s.file.IWriteAt(ctx, start, mpiio.Slice(b.stored)))
	default:
		b.file, b.request = s.file, s.file.started(s.file.IWriteAtAll(ctx, start, mpiio.Slice(b.stored)))
	}
	w.started++
	return nil
}

// place returns the offset for so many bytes of this rank's in a round.
func (s *shard) place(ctx context.Context, length int) (start int64, err error) {
	if s.apart {
		start, s.next = s.next, s.next+int64(length)
		return start, nil
	}
	// A failure ends the save early. Over a binding the other ranks have yet to hear of it.
	offset, totals := []int{length}, []int{length, 0}
	if s.file.failure != nil {
		totals[1] = 1
	}
	if err := cmp.Or(comm.Exscan(ctx, s.comm, offset, comm.Sum), comm.Allreduce(ctx, s.comm, totals, comm.Sum)); err != nil {
		return 0, s.lost(err)
	} else if totals[1] > 0 {
		return 0, s.agree(ctx, s.file.failure)
	}
	start, s.end = s.end+int64(offset[0]), s.end+int64(totals[0])
	return start, nil
}

// encode puts the chunks in the buffer, and returns where.
func (w *shardWriter) encode(b *buffer, s *shard, chunks []delivery) (entries []zarr.Entry) {
	a, size := s.array, s.array.ChunkSize()
	if a.Codecs.Compressed() {
		w.scratch = slices.Grow(w.scratch[:0], size)
	}
	b.stored = slices.Grow(b.stored[:0], len(chunks)*a.StoredSize())
	for _, chunk := range chunks {
		start := len(b.stored)
		b.stored = a.Codecs.Append(b.stored, w.scratch, size, func(cells []byte) {
			if a.Padded(s.inFile(chunk.index)) {
				clear(cells)
			}
			chunk.fill(box.Dense(box.Tile(s.chunk, chunk.index), a.Type.Size(), cells))
		})
		entries = append(entries, zarr.Entry{Offset: int64(start), Length: int64(len(b.stored) - start), Checksum: zarr.ChecksumOf(b.stored)})
	}
	return entries
}

// writeFooter has rank 0 gather the entries of all chunks.
func (w *shardWriter) writeFooter(ctx context.Context, s *shard) error {
	defer s.file.written()
	sends := []group.Message{{Peer: 0, Data: bytesOf(s.entries)}}
	if !w.first() {
		return w.lost(w.group().Exchange(ctx, sends, nil))
	}
	byRank, receives := make([][]zarr.Entry, len(s.owned)), make([]group.Message, len(s.owned))
	for rank, owned := range s.owned {
		byRank[rank] = make([]zarr.Entry, owned.Cells())
		receives[rank] = group.Message{Peer: rank, Data: bytesOf(byRank[rank])}
	}
	if err := w.group().Exchange(ctx, sends, receives); err != nil {
		return w.lost(err)
	}
	grid := s.array.Chunks(make([]int, len(s.array.Shape)))
	index := make([]zarr.Entry, grid.Cells())
	for rank, entries := range byRank {
		for n, entry := range entries {
			index[grid.Number(s.inFile(s.owned[rank].Index(n)))] = entry
		}
	}
	footer := zarr.Footer(index)
	s.seal = zarr.NewSeal(s.end, footer)
	s.file.writeAlone(ctx, s.end, footer)
	return nil
}
