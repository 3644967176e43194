package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/checkpoint/internal/errs"
	"github.com/gompio/gompio/checkpoint/internal/reader"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// LoadSet fills a set's variables from a folder, on any number of ranks, and checks all that it reads.
// It leaves ghost cells alone. Types and shapes must match; if they do not, nothing changes.
// After any other error the cells of arrays are undefined, while lists and attributes are as they were.
//
// The folder may also be a Zarr v3 group that another library wrote, or one array, which then loads
// under any name. It can be sharded or not, with the codecs bytes, crc32c and zstd.
// A zarr.json may have 64 MiB, a chunk 2 GiB, and a shard 2^24 chunks.
func LoadSet(ctx context.Context, c *comm.Comm, folder string, set Set, options ...Option) error {
	settings := collect(options)
	_, err := newJob("load", c, folder, settings.io).withSet(ctx, settings, func(l *setLoad) error { return l.load(ctx, set) })
	return err
}

// withSet opens a set and loads it, and starts again if another job replaces or removes it meanwhile.
func (j job) withSet(ctx context.Context, settings settings, load func(*setLoad) error) (*setLoad, error) {
	for {
		l, err := openSet(ctx, j, settings)
		if err != nil {
			return nil, err
		}
		if err = load(l); !errors.Is(err, ErrCorrupt) {
			return l, err
		}
		if again, _ := fromFirstRank(ctx, j, func() (bool, error) { return l.catalog.Superseded(l.folder), nil }); !again {
			return l, err
		}
	}
}

// A setLoad is a set whose metadata every rank has.
type setLoad struct {
	job
	folder  disk.Path
	catalog reader.Catalog
	root    zarr.Node
	loaded  []*variable
}

func openSet(ctx context.Context, j job, settings settings) (l *setLoad, err error) {
	l = &setLoad{job: j}
	if l.folder, err = j.locate(ctx); err != nil {
		return nil, err
	}
	l.folder.Refresh()
	l.catalog, err = fromFirstRank(ctx, j, func() (reader.Catalog, error) {
		catalog, err := reader.Read(l.folder, settings.allowEdits)
		if errors.Is(err, fs.ErrNotExist) {
			_, _ = l.folder.Parent().Sweep() // A killed save may have moved it out of its way.
			return reader.Read(l.folder, settings.allowEdits)
		}
		return catalog, err
	})
	if err != nil {
		return nil, err
	}
	l.root, err = zarr.ParseNode(l.catalog.Root)
	return l, j.fail(err)
}

// An assignment waits until the whole load has succeeded.
type assignment struct{ pointer, value reflect.Value }

func (l *setLoad) load(ctx context.Context, set Set) error {
	st, description, invalid := set.check(true)
	if err := l.agreeOnText(ctx, invalid, description); err != nil {
		return err
	}
	arrays, assignments, err := l.match(st)
	if err = l.agree(ctx, err); err != nil {
		return err
	}
	for _, v := range st.variables {
		if err == nil && (v.isList || v.slice.Elem().IsNil()) {
			var slice reflect.Value
			slice, err = v.allocate()
			assignments = append(assignments, assignment{v.slice, slice})
		}
	}
	if err == nil {
		err = l.read(ctx, st.variables, arrays)
	}
	if err = l.agree(ctx, err); err != nil {
		return err
	}
	for _, a := range assignments {
		a.pointer.Elem().Set(a.value)
	}
	l.loaded = st.variables
	return nil
}

// checkedAll reports whether the load has shown the whole set to be sound.
func (l *setLoad) checkedAll(ctx context.Context) (bool, error) {
	var arrays int
	for _, v := range l.loaded {
		arrays += len(v.fields)
	}
	faults, err := l.tilingFaults(ctx, savedBlocks(l.loaded, l.comm.Rank())...)
	return l.catalog.Sealed && arrays == len(l.catalog.Members) && errors.Join(faults...) == nil, err
}

// variablesInFlight hides the opening of one file behind the reading of others.
const variablesInFlight = 4

// read has rank 0 check each array's own zarr.json meanwhile.
func (l *setLoad) read(ctx context.Context, variables []*variable, arrays [][]*reader.Array) error {
	var metadata errgroup.Group
	if all := slices.Concat(arrays...); l.first() {
		metadata.Go(func() error {
			return reader.Each(ctx, len(all), filesInFlight, func(i int) error { return all[i].CheckMetadata() })
		})
	}
	err := reader.Each(ctx, len(variables), variablesInFlight, func(i int) error { return variables[i].read(ctx, arrays[i]) })
	return cmp.Or(metadata.Wait(), err)
}

func (v *variable) read(ctx context.Context, arrays []*reader.Array) error {
	for i, f := range v.fields {
		if err := arrays[i].Read(ctx, f.of(v.view())); err != nil {
			return err
		}
	}
	return nil
}

// match finds the arrays of each variable, and the value of each attribute.
func (l *setLoad) match(st state) (arrays [][]*reader.Array, attributes []assignment, err error) {
	members := map[string]reader.Member{}
	for _, m := range l.catalog.Members {
		members[m.Name] = m
	}
	if !l.root.IsGroup && len(st.variables) == 1 {
		members[st.variables[0].name] = l.catalog.Members[0]
	}
	for _, v := range st.variables {
		columns, err := l.matchVariable(v, members)
		if err != nil {
			return nil, nil, err
		}
		arrays = append(arrays, columns)
	}
	for _, name := range slices.Sorted(maps.Keys(st.attributes)) {
		text, pointer := l.root.Attributes[name], st.attributes[name]
		if text == nil {
			return nil, nil, errs.Mismatch("there is no attribute %q, only %.20q", name, slices.Sorted(maps.Keys(l.root.UserAttributes())))
		}
		value, err := decodeAttribute(text, pointer)
		if err != nil {
			return nil, nil, errs.Mismatch("attribute %q is %.80s: %v", name, text, err)
		}
		attributes = append(attributes, assignment{pointer, value})
	}
	return arrays, attributes, nil
}

func (l *setLoad) matchVariable(v *variable, members map[string]reader.Member) (arrays []*reader.Array, err error) {
	for i, f := range v.fields {
		name := v.name + f.suffix
		m, found := members[name]
		if !found {
			return nil, errs.Mismatch("there is no array %q, only %.1000s", name, fmt.Sprintf("%q", slices.Sorted(maps.Keys(members))))
		}
		a, err := l.catalog.Open(l.folder, m)
		if err != nil {
			return nil, err
		}
		if v.isList && i == 0 {
			v.block = l.shareOfList(v.name, cmp.Or(a.Shape[:min(len(a.Shape), 1)]...))
		}
		if shape := f.extend(box.Whole(v.block.Shape)).Count; a.Type != f.number || !slices.Equal(a.Shape, shape) {
			return nil, errs.Mismatch("array %q holds %s of shape %v, not %s of shape %v", name, a.Type, a.Shape, f.number, shape)
		}
		arrays = append(arrays, a)
	}
	return arrays, nil
}

func (l *setLoad) shareOfList(name string, length int) Block {
	var counts []int
	if json.Unmarshal(l.root.Attributes[countsKey+name], &counts) == nil && len(counts) == l.comm.Size() && slices.Min(counts) >= 0 && slices.Max(counts) <= length {
		if b := listBlock(counts, l.comm.Rank()); b.Shape[0] == length {
			return b
		}
	}
	return Decompose(l.comm, []int{length}, 0)
}

// allocate gives the variable new memory for its block.
func (v *variable) allocate() (reflect.Value, error) {
	length := v.block.Len()
	if length > math.MaxInt/v.size || !fitsInMemory(length*v.size) {
		return reflect.Value{}, as(mpiio.ErrNoMem, fmt.Errorf("array %q: there is no memory for %d elements of %d bytes", v.name, length, v.size))
	}
	slice := reflect.MakeSlice(v.slice.Type().Elem(), length, length)
	v.bytes = memoryOf(slice)
	useHugePages(v.bytes)
	return slice, nil
}

// fitsInMemory asks the kernel first, since Go ends a process whose allocation fails.
func fitsInMemory(size int) bool {
	const surely, never = 1 << 28, 1 << 44
	if size < surely || size > never {
		return size < surely
	}
	probe, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	return err == nil && unix.Munmap(probe) == nil
}
