package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/checkpoint/internal/reader"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// SaveSet writes a set to a folder, as a Zarr v3 group with one data file for each array. The folder
// appears whole or not at all, and is on stable storage when SaveSet returns nil.
//
// It replaces an earlier set of gompio's, so the disk needs room for both. It refuses a folder that
// holds anything else, with [mpiio.ErrFileExists].
func SaveSet(ctx context.Context, c *comm.Comm, folder string, set Set, options ...Option) error {
	settings := collect(options)
	j := newJob("save", c, folder, settings.io)
	s, err := newSetSave(ctx, j, set, settings, nil)
	if err == nil {
		_, err = j.runInTurn(ctx, s)
	}
	return err
}

// StartSaveSet is [SaveSet] in the background, as [StartSave] is Save. It gives no statistics.
func StartSaveSet(ctx context.Context, c *comm.Comm, folder string, set Set, options ...Option) (*Pending, error) {
	settings := collect(options)
	j := newJob("save", c, folder, settings.io)
	s, err := newSetSave(ctx, j, set, settings, nil)
	if err != nil {
		return nil, err
	}
	return j.start(ctx, s)
}

type setSave struct {
	variables  []*variable
	columns    []*column
	attributes zarr.Object
	level      int
	// These run on rank 0. The first deals with something else that has the set's name.
	occupied  func(target disk.Path) error
	published func(folder disk.Path)
	named     disk.Path // which may be a link to the draft's target
	draft     *disk.Draft
}

// A column is one field of a variable, on its way into a Zarr array.
type column struct {
	*variable
	field
	arrayName string
	array     zarr.Array
	file      *output
	seal      zarr.Seal // on rank 0
}

// countsKey begins the name of the attribute that has each rank's length of a list.
const countsKey = zarr.Reserved + "counts_"

func newSetSave(ctx context.Context, j job, set Set, settings settings, checkAttributes func(zarr.Object) error) (*setSave, error) {
	st, description, err := set.check(false)
	s := &setSave{variables: st.variables, attributes: zarr.Object{}, level: settings.level}
	s.occupied = func(disk.Path) error {
		return fmt.Errorf("%w: it holds something that is not one of gompio's sets, so a save may not replace it", mpiio.ErrFileExists)
	}
	invalid := cmp.Or(settings.check(), err)
	for name, pointer := range st.attributes {
		if s.attributes[name], err = encodeAttribute(pointer); err != nil {
			invalid = cmp.Or(invalid, fmt.Errorf("attribute %q: %w", name, err))
		}
	}
	if invalid == nil && checkAttributes != nil {
		invalid = checkAttributes(s.attributes)
	}
	if err := j.agreeOnText(ctx, invalid, fmt.Sprintf("%s at zstd level %d", description, s.level)); err != nil {
		return nil, err
	}
	if err := s.measureLists(ctx, j); err != nil {
		return nil, err
	}
	if err := j.agree(ctx, as(mpiio.ErrArg, s.makeColumns())); err != nil {
		return nil, err
	}
	return s, s.checkTiling(ctx, j)
}

// measureLists gives each list its block.
func (s *setSave) measureLists(ctx context.Context, j job) error {
	for _, v := range s.variables {
		if !v.isList {
			continue
		}
		counts := make([]int, j.comm.Size())
		if err := j.comm.Allgather(ctx, bytesOf([]int{len(v.bytes) / v.size}), bytesOf(counts)); err != nil {
			return j.lost(err)
		}
		if v.block = listBlock(counts, j.comm.Rank()); j.first() {
			s.attributes[countsKey+v.name] = zarr.JSON(counts)
		}
	}
	return nil
}

func listBlock(counts []int, rank int) Block {
	b := Block{Shape: []int{0}, Start: []int{0}, Count: []int{counts[rank]}}
	for peer, count := range counts {
		if b.Shape[0] += count; peer < rank {
			b.Start[0] += count
		}
	}
	return b
}

func (s *setSave) makeColumns() error {
	lengths := map[string]int{}
	for _, v := range s.variables {
		for _, f := range v.fields {
			c := &column{variable: v, field: f, arrayName: v.name + f.suffix}
			c.array = zarr.Array{Shape: slices.Concat(v.block.Shape, f.shape), Dimensions: slices.Clone(v.dimensions)}
			for d, length := range c.array.Shape {
				if d >= v.dimensionCount() {
					c.array.Dimensions = append(c.array.Dimensions, fmt.Sprintf("%s_%d", c.arrayName, d))
				} else if len(v.dimensions) == 0 {
					c.array.Dimensions = append(c.array.Dimensions, fmt.Sprintf("%s_%d", v.name, d))
				}
				name := c.array.Dimensions[d]
				if other, seen := lengths[name]; seen && other != length {
					return fmt.Errorf("array %q: the dimension %q has the length %d, and elsewhere %d", v.name, name, length, other)
				}
				lengths[name] = length
			}
			s.columns = append(s.columns, c)
		}
	}
	return nil
}

func savedBlocks(variables []*variable, rank int) (blocks []Block) {
	for _, v := range variables {
		blocks = append(blocks, v.block.saved(rank))
	}
	return blocks
}

func (s *setSave) checkTiling(ctx context.Context, j job) error {
	faults, err := j.tilingFaults(ctx, savedBlocks(s.variables, j.comm.Rank())...)
	for i, fault := range faults {
		if fault != nil {
			return j.fail(fmt.Errorf("array %q: %w", s.variables[i].name, fault))
		}
	}
	return err
}

func (s *setSave) sources() (sources []*[]byte) {
	for _, v := range s.variables {
		sources = append(sources, &v.bytes)
	}
	return sources
}

func (s *setSave) write(ctx context.Context, j job, staged bool) (err error) {
	var folder disk.Path
	s.draft, folder, err = j.shareDraft(ctx, func(named disk.Path) (*disk.Draft, error) {
		s.named = named
		return disk.NewFolder(ctx, named)
	})
	if err != nil {
		return err
	}
	if !j.first() {
		folder.Refresh()
	}
	local, err := fromFirstRank(ctx, j, func() (bool, error) {
		return s.draft.Local(), s.eachColumn(func(c *column) error { return folder.Join(c.arrayName).Mkdir() })
	})
	w := shardWriter{job: j, folder: folder, local: local, level: s.level, staged: staged}
	for i := 0; i < len(s.columns) && err == nil; i += writesInFlight {
		if i > 0 && i%filesInFlight == 0 && !staged {
			err = closeColumns(ctx, j, nil, s.columns[i-filesInFlight:i])
		}
		if err == nil {
			err = w.write(ctx, s.columns[i:min(i+writesInFlight, len(s.columns))])
		}
	}
	for _, v := range s.variables {
		v.bytes = nil
	}
	return err
}

func closeColumns(ctx context.Context, j job, failure error, columns []*column) error {
	var files []*output
	for _, c := range columns {
		if c.file != nil {
			files, c.file = append(files, c.file), nil
		}
	}
	return j.close(ctx, failure, files...)
}

// filesInFlight files are worked on at once, so that their syncs and round trips overlap.
const filesInFlight = 4 * writesInFlight

func (s *setSave) eachColumn(work func(*column) error) error {
	var all errgroup.Group
	all.SetLimit(filesInFlight)
	for _, c := range s.columns {
		all.Go(func() error { return work(c) })
	}
	return all.Wait()
}

func (s *setSave) finish(ctx context.Context, j job, failure error) (mpiio.Stats, error) {
	var metadata errgroup.Group
	if failure == nil && j.first() {
		s.writeMetadata(&metadata)
	}
	failure = closeColumns(ctx, j, failure, s.columns)
	written := metadata.Wait()
	if failure == nil {
		failure = j.agree(ctx, written)
	}
	if failure == nil {
		return mpiio.Stats{}, j.onFirstRank(ctx, s.publish)
	}
	if s.draft != nil {
		s.draft.Discard()
	}
	return mpiio.Stats{}, failure
}

func (s *setSave) writeMetadata(tasks *errgroup.Group) {
	documents := zarr.Object{}
	for _, c := range s.columns {
		documents[c.arrayName] = c.array.Document(c.seal)
	}
	tasks.Go(func() error {
		return s.eachColumn(func(c *column) error {
			folder := s.draft.Join(c.arrayName)
			if err := folder.Join(zarr.MetadataFile).WriteFile(documents[c.arrayName]); err != nil {
				return err
			}
			return folder.SyncDir()
		})
	})
	tasks.Go(func() error {
		document := zarr.GroupDocument(s.attributes, documents)
		if len(document) > zarr.MaxMetadata {
			return as(mpiio.ErrArg, fmt.Errorf("the metadata would have %d bytes, and the limit is %d", len(document), zarr.MaxMetadata))
		}
		return s.draft.Complete(document)
	})
	tasks.Go(s.draft.SyncDir)
}

func (s *setSave) publish() error {
	err := s.draft.PublishFolder(s.makeWay)
	if err == nil && s.published != nil {
		s.published(s.named)
	}
	return err
}

// makeWay tells whether the target holds something that is to be replaced.
func (s *setSave) makeWay(target disk.Path) (replace bool, err error) {
	if entries, err := target.List(); errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return err == nil, nil
	}
	if _, owned := reader.Owned(target); owned || target.Gone() {
		return owned, nil
	}
	return false, s.occupied(target)
}
