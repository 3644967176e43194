package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/checkpoint/internal/errs"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
)

// An Array is a member whose metadata has been parsed.
type Array struct {
	zarr.Array
	member Member
	folder disk.Path
	seal   *zarr.Seal
	footer []byte
}

// Open parses a member's metadata. The result has as much of it as could be read, even after an error.
func (c Catalog) Open(folder disk.Path, m Member) (a *Array, err error) {
	a = &Array{member: m, folder: folder.Join(m.Folder)}
	node, err := zarr.ParseNode(m.Document)
	if err == nil {
		a.Array, err = node.Array()
	}
	if err == nil && c.Sealed {
		a.seal = new(zarr.Seal)
		*a.seal, err = node.Seal()
	}
	if m.Damage != "" {
		return a, a.fail("", errs.Corrupt("%s %s", path.Join(m.Folder, zarr.MetadataFile), m.Damage))
	}
	return a, a.fail(path.Join(m.Folder, zarr.MetadataFile), err)
}

// fail names the array and the place.
func (a *Array) fail(place string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", strings.TrimSuffix(fmt.Sprintf("array %q, %s", a.member.Name, place), ", "), err)
}

// Footer reads and checks the footer of a sealed array. It is empty for any other.
func (a *Array) Footer() ([]byte, error) {
	if a.seal == nil || box.Whole(a.Shape).Empty() {
		return nil, nil
	}
	s, err := a.openShard(make([]int, len(a.Shape)))
	if err != nil {
		return nil, err
	}
	return s.footer, s.file.Close()
}

// UseFooter spares this rank the reading of what another one has.
func (a *Array) UseFooter(footer []byte) { a.footer = footer }

// Read fills a view with its part of the array.
func (a *Array) Read(ctx context.Context, to box.View) error {
	shards := to.Tiles(a.Shard)
	return a.readShards(ctx, shards.Cells(), shards.Index, to.Box, func(cells box.View, _ int64) { box.Copy(to, cells) })
}

// Verify reads and decodes every chunk that is stored, and tells progress of the bytes of each,
// from several goroutines.
func (a *Array) Verify(ctx context.Context, files Files, progress func(bytes int64)) error {
	shard := func(n int) []int { return files.shards[n] }
	return a.readShards(ctx, len(files.shards), shard, box.Whole(a.Shape), func(_ box.View, stored int64) { progress(stored) })
}

// Files are the shards that an array has. There may be far fewer than its shape has room for.
type Files struct {
	shards [][]int
	Bytes  int64
}

// Files lists the array's folder.
func (a *Array) Files() (files Files, err error) {
	if a.seal == nil {
		return files, a.fail("", a.findFiles(&files, ""))
	}
	if !box.Whole(a.Shape).Empty() {
		files = Files{[][]int{make([]int, len(a.Shape))}, a.seal.Size}
	}
	return files, nil
}

func (a *Array) findFiles(files *Files, folder string) error {
	entries, err := a.folder.Join(folder).List()
	for _, entry := range entries {
		key := path.Join(folder, entry.Name())
		if shard, ok := a.ParseKey(key); ok {
			files.shards = append(files.shards, shard)
			if info, err := entry.Info(); err == nil {
				files.Bytes += info.Size()
			}
		} else if !entry.Type().IsRegular() && a.leadsToKey(key) {
			err = cmp.Or(err, a.findFiles(files, key))
		}
	}
	return err
}

func (a *Array) leadsToKey(folder string) bool {
	missing := strings.Count(a.Key(make([]int, len(a.Shape))), "/") - strings.Count(folder, "/")
	_, ok := a.ParseKey(folder + strings.Repeat("/0", max(missing, 0)))
	return ok
}

// A visitor gets a chunk's cells, and the bytes in which they were stored.
type visitor func(cells box.View, stored int64)

func (a *Array) readShards(ctx context.Context, count int, shard func(n int) []int, wanted box.Box, visit visitor) error {
	within := inFlight
	if count >= inFlight {
		within = 1
	}
	return Each(ctx, count, inFlight/within, func(n int) error {
		s, err := a.openShard(shard(n))
		if errors.Is(err, fs.ErrNotExist) {
			visit(a.filled(box.Tile(a.Shard, shard(n))), 0)
			return nil
		} else if err != nil {
			return err
		}
		defer s.file.Close()
		return s.read(ctx, wanted.Tiles(a.Chunk).Intersect(s.chunks), within, visit)
	})
}

func (a *Array) filled(cells box.Box) box.View {
	return box.View{Box: cells, Bytes: a.Fill, Strides: make([]int, len(a.Shape)), Size: len(a.Fill)}
}

type shard struct {
	*Array
	name   string
	file   disk.File
	chunks box.Box
	footer []byte
	index  zarr.Index
}

func (a *Array) openShard(at []int) (*shard, error) {
	s := &shard{Array: a, name: path.Join(a.member.Folder, a.Key(at)), chunks: a.Chunks(at), footer: a.footer}
	file, size, err := a.openFile(a.folder.Join(a.Key(at)))
	if disk.Missing(err) && (a.seal != nil || !errors.Is(err, fs.ErrNotExist)) {
		return nil, a.fail("", errs.Corrupt("%s is missing", s.name))
	} else if err != nil {
		return nil, a.fail("", err)
	}
	s.file = file
	if err := s.readIndex(size); err != nil {
		_ = file.Close() // Nothing was written.
		if a.seal != nil && errors.Is(err, errs.ErrCorrupt) {
			err = fmt.Errorf("%w%s", err, editHint)
		}
		return nil, a.fail(s.name, err)
	}
	return s, nil
}

func (a *Array) openFile(name disk.Path) (disk.File, int64, error) {
	if len(a.footer) == 0 {
		return name.Open()
	}
	file, err := name.OpenSized() // Whoever read the footer checked the size.
	return file, a.seal.Size, err
}

func (s *shard) readIndex(size int64) error {
	offset, length, err := s.IndexRange(size, s.seal)
	if err == nil && int64(len(s.footer)) != length {
		s.footer = make([]byte, length)
		err = s.file.ReadFull(s.footer, offset)
	}
	if err == nil {
		s.index, err = s.ParseIndex(s.footer, size, s.seal)
	}
	return err
}

// longestRead joins small chunks that lie side by side, but keeps them in the cache until they are used.
const longestRead = 1 << 20

type chunk struct {
	zarr.Entry
	number int
}

func (s *shard) read(ctx context.Context, wanted box.Box, workers int, visit visitor) error {
	var stored []chunk
	for at := range wanted.Indexes() {
		number := s.chunks.Number(at)
		entry, err := s.index.Entry(number)
		if c := (chunk{entry, number}); err != nil {
			return s.failAt(c, err)
		} else if c.Absent() {
			visit(s.filled(box.Tile(s.Chunk, at)), 0)
		} else {
			stored = append(stored, c)
		}
	}
	slices.SortFunc(stored, func(a, b chunk) int { return cmp.Compare(a.Offset, b.Offset) })
	var runs [][]chunk
	for len(stored) > 0 {
		n := 1
		for n < len(stored) && stored[n].Offset == stored[n-1].Offset+stored[n-1].Length && span(stored[:n+1]) <= longestRead {
			n++
		}
		runs, stored = append(runs, stored[:n]), stored[n:]
	}
	return Each(ctx, len(runs), workers, func(n int) error { return s.readRun(runs[n], visit) })
}

func span(run []chunk) int64 { return run[len(run)-1].Offset + run[len(run)-1].Length - run[0].Offset }

func (s *shard) readRun(run []chunk, visit visitor) error {
	b := takeBuffers(int(span(run)))
	defer spareBuffers.Put(b)
	if err := s.file.ReadFull(b.stored, run[0].Offset); err != nil {
		return s.failAt(run[0], err)
	}
	for _, c := range run {
		stored := b.stored[c.Offset-run[0].Offset:][:c.Length]
		if err := s.index.Check(c.Entry, stored); err != nil {
			return s.failAt(c, err)
		}
		cells, err := s.Codecs.Decode(stored, s.ChunkSize(), &b.decoded)
		if err != nil {
			return s.failAt(c, err)
		}
		visit(box.Dense(box.Tile(s.Chunk, s.chunks.Index(c.number)), s.Type.Size(), cells), c.Length)
	}
	return nil
}

func (s *shard) failAt(c chunk, err error) error {
	at := s.chunks.Index(c.number)
	cells := box.Tile(s.Chunk, at).Intersect(box.Whole(s.Shape))
	return s.fail(fmt.Sprintf("chunk %v with cells %v, at byte %d of %s", at, cells, uint64(c.Offset), s.name), err)
}
