package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/checkpoint/internal/errs"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
)

// A shard is one whose index has been read.
type shard struct {
	*Array
	name     string
	readFull ReadFull
	chunks   box.Box
	index    zarr.Index
}

func (a *Array) openShard(at []int) (*shard, disk.File, error) {
	name := path.Join(a.member.Folder, a.Key(at))
	file, size, err := a.folder.Join(a.Key(at)).Open()
	if disk.Missing(err) && (a.seal != nil || !errors.Is(err, fs.ErrNotExist)) {
		err = errs.Corrupt("%s is missing", name)
	}
	if err != nil {
		return nil, file, a.fail("", err)
	}
	s, err := a.readIndex(at, name, file.ReadFull, size)
	if err != nil {
		_ = file.Close() // Nothing was written.
	}
	return s, file, err
}

func (a *Array) readIndex(at []int, name string, readFull ReadFull, size int64) (*shard, error) {
	s := &shard{Array: a, name: name, readFull: readFull, chunks: a.Chunks(at)}
	offset, length, err := a.IndexRange(size, a.seal)
	stored := make([]byte, length)
	if err == nil {
		err = readFull(stored, offset)
	}
	if err == nil {
		s.index, err = a.ParseIndex(stored, size, a.seal)
	}
	if a.seal != nil && errors.Is(err, errs.ErrCorrupt) {
		err = fmt.Errorf("%w%s", err, editHint)
	}
	return s, a.fail(name, err)
}

// longestRead joins small chunks that lie side by side, but keeps them in the cache until they are used.
const longestRead = 1 << 20

type chunk struct {
	zarr.Entry
	number int
}

// read visits the chunks that have any of the wanted cells.
func (s *shard) read(ctx context.Context, wanted box.Box, workers int, visit visitor) error {
	var stored []chunk
	for at := range wanted.Tiles(s.Chunk).Intersect(s.chunks).Indexes() {
		number := s.chunks.Number(at)
		entry, err := s.index.Entry(number)
		if c := (chunk{entry, number}); err != nil {
			return s.fail(s.place(c), err)
		} else if c.Absent() {
			visit(s.filled(box.Tile(s.Chunk, at)), 0)
		} else {
			stored = append(stored, c)
		}
	}
	runs := adjacent(stored)
	return Each(ctx, len(runs), workers, func(n int) error { return s.readRun(ctx, runs[n], wanted, visit) })
}

func adjacent(chunks []chunk) (runs [][]chunk) {
	slices.SortFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.Offset, b.Offset) })
	for len(chunks) > 0 {
		n := 1
		for n < len(chunks) && chunks[n].Offset == chunks[n-1].Offset+chunks[n-1].Length && span(chunks[:n+1]) <= longestRead {
			n++
		}
		runs, chunks = append(runs, chunks[:n]), chunks[n:]
	}
	return runs
}

func span(run []chunk) int64 { return run[len(run)-1].Offset + run[len(run)-1].Length - run[0].Offset }

func (s *shard) readRun(ctx context.Context, run []chunk, wanted box.Box, visit visitor) error {
	b := takeBuffers(int(span(run)))
	defer spareBuffers.Put(b)
	if err := s.readFull(b.stored, run[0].Offset); err != nil {
		return s.fail(s.place(run[0]), err)
	}
	for _, c := range run {
		plain, err := s.decode(c, b.stored[c.Offset-run[0].Offset:][:c.Length], &b.decoded)
		if err != nil {
			return s.fail(s.place(c), err)
		}
		if s.Inner == nil {
			visit(box.Dense(box.Tile(s.Chunk, s.chunks.Index(c.number)), s.Type.Size(), plain), c.Length)
		} else if err := s.readInner(ctx, c, plain, wanted, visit); err != nil {
			return err
		}
	}
	return nil
}

func (s *shard) decode(c chunk, stored []byte, scratch *[]byte) ([]byte, error) {
	if err := s.index.Check(c.Entry, stored); err != nil {
		return nil, err
	} else if s.Inner != nil {
		return s.Codecs.Unwrap(stored, s.PlainSize(), scratch)
	}
	return s.Codecs.Decode(stored, s.ChunkSize(), scratch)
}

// readInner reads a chunk that is a shard in turn.
func (s *shard) readInner(ctx context.Context, c chunk, content []byte, wanted box.Box, visit visitor) error {
	readFull := func(data []byte, offset int64) error {
		copy(data, content[offset:]) // The index has checked the range.
		return nil
	}
	array := &Array{Array: *s.Inner, member: s.member}
	inner, err := array.readIndex(s.chunks.Index(c.number), s.place(c), readFull, int64(len(content)))
	if err != nil {
		return err
	}
	return inner.read(ctx, wanted, 1, visit)
}

func (s *shard) place(c chunk) string {
	at := s.chunks.Index(c.number)
	cells := box.Tile(s.Chunk, at).Intersect(box.Whole(s.Shape))
	return fmt.Sprintf("chunk %v with cells %v, at byte %d of %s", at, cells, uint64(c.Offset), s.name)
}
