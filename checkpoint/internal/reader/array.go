package reader

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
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

// CheckMetadata compares the zarr.json of a sealed array with its group's copy.
func (a *Array) CheckMetadata() error {
	if a.seal == nil || a.member.Folder == "" {
		return nil
	}
	name := path.Join(a.member.Folder, zarr.MetadataFile)
	switch stored, err := readDocument(a.folder); {
	case disk.Missing(err):
		return a.fail("", errs.Corrupt("%s is missing", name))
	case err != nil && !errors.Is(err, errs.ErrCorrupt):
		return a.fail("", err)
	case !bytes.Equal(stored, a.member.Document):
		return a.fail("", errs.Corrupt("%s is not the one that was saved%s", name, editHint))
	}
	return nil
}

// CheckFooter checks the size and the footer of a sealed array's shard.
func (a *Array) CheckFooter() error {
	if a.seal == nil || box.Whole(a.Shape).Empty() {
		return nil
	}
	_, file, err := a.openShard(make([]int, len(a.Shape)))
	if err != nil {
		return err
	}
	return file.Close()
}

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
		s, file, err := a.openShard(shard(n))
		if errors.Is(err, fs.ErrNotExist) {
			visit(a.filled(box.Tile(a.Shard, shard(n))), 0)
			return nil
		} else if err != nil {
			return err
		}
		defer file.Close()
		return s.read(ctx, wanted, within, visit)
	})
}

func (a *Array) filled(cells box.Box) box.View {
	return box.View{Box: cells, Bytes: a.Fill, Strides: make([]int, len(a.Shape)), Size: len(a.Fill)}
}
