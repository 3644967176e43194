package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/checkpoint/internal/errs"
	"github.com/gompio/gompio/checkpoint/internal/reader"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
	"github.com/gompio/gompio/comm"
)

// Contents is what a checkpoint holds.
type Contents struct {
	// Sealed says that gompio's checksums cover every byte. In what NumPy, another Zarr library or
	// an early release wrote, some damage cannot be noticed.
	Sealed     bool
	Attributes map[string]json.RawMessage
	Arrays     []ArrayInfo
}

// ArrayInfo describes a stored array. A struct is one for each field.
type ArrayInfo struct {
	Name string
	// Type is NumPy's and Zarr's name for it, such as "float64".
	Type       string
	Shape      []int
	Dimensions []string
	// Chunk is the shape of the chunks of a Zarr array.
	Chunk []int
	// Codecs has "zstd" if the array is compressed, and "crc32c" if its data has checksums.
	Codecs []string
	// Bytes is the size of its files.
	Bytes int64
}

// Inspect tells what a set, another Zarr v3 group or array, or a .npy file holds. It checks the
// metadata and the sizes of the files. If only some arrays are damaged or unreadable, the contents
// come with the error.
func Inspect(ctx context.Context, c *comm.Comm, name string, options ...Option) (Contents, error) {
	settings := collect(options)
	j := newJob("inspect", c, name, settings.io)
	var fault error
	contents, err := fromFirstRank(ctx, j, func() (Contents, error) {
		in := inspect(name, settings)
		for in.superseded() {
			in = inspect(name, settings)
		}
		fault = in.err()
		return in.Contents, nil
	})
	if err != nil {
		return Contents{}, err
	}
	return contents, j.agree(ctx, fault)
}

// Verify is [Inspect] that also reads and checks all the data. It needs no ranks. The error has a line for
// each array that is damaged. If progress is not nil, it is told of the bytes read, one call at a time.
func Verify(ctx context.Context, name string, progress func(done, total int64), options ...Option) (Contents, error) {
	for {
		in := inspect(name, collect(options))
		if in.verify(ctx, progress); !in.superseded() {
			return in.Contents, newJob("verify", nil, name, nil).fail(in.err())
		}
	}
}

func (in *inspection) verify(ctx context.Context, progress func(done, total int64)) {
	var mutex sync.Mutex
	var done, total int64
	for _, array := range in.Arrays {
		total += array.Bytes
	}
	for _, verify := range in.verifiers {
		in.faults = append(in.faults, verify(ctx, func(bytes int64) {
			mutex.Lock()
			defer mutex.Unlock()
			if done += bytes; progress != nil {
				progress(min(done, total), total)
			}
		}))
	}
}

type inspection struct {
	Contents
	path      disk.Path
	catalog   reader.Catalog
	faults    []error
	verifiers []func(ctx context.Context, progress func(bytes int64)) error
}

func (in *inspection) err() error { return errors.Join(in.faults...) }

func (in *inspection) superseded() bool {
	return errors.Is(in.err(), ErrCorrupt) && in.catalog.Superseded(in.path)
}

func inspect(name string, settings settings) *inspection {
	path, err := disk.Locate(name, "", settings.io)
	if err != nil {
		return &inspection{faults: []error{err}}
	}
	in := &inspection{path: path}
	if _, notFolder := path.List(); notFolder != nil {
		err = in.addNumPy(path, settings)
	} else {
		err = in.addZarr(path, settings)
	}
	in.faults = append(in.faults, err)
	return in
}

func (in *inspection) addNumPy(path disk.Path, settings settings) error {
	f, size, err := path.Open()
	if err != nil {
		return err
	}
	defer f.Close()
	n, err := reader.ReadNumPy(f.ReadFull, size, settings.allowEdits)
	if errors.Is(err, ErrMismatch) {
		return errs.Unsupported("a .npy file of records, only one of numbers")
	} else if err != nil {
		return err
	}
	in.Sealed, in.Arrays = n.Checked, []ArrayInfo{{Name: path.Base(), Type: n.TypeName(), Shape: n.Shape, Bytes: size}}
	if n.Checked {
		in.Arrays[0].Codecs = []string{"crc32c"}
	}
	if n.CellSize() == 0 {
		return errs.Unsupported("the data type %q", n.Dtype)
	}
	if err := n.CheckSize(); err != nil {
		return err
	}
	in.verifiers = append(in.verifiers, func(ctx context.Context, progress func(int64)) error {
		f, _, err := path.Open()
		if err != nil {
			return err
		}
		defer f.Close()
		all := make([]int, n.Segments().Count())
		for i := range all {
			all[i] = i
		}
		return n.Verify(ctx, f.ReadFull, all, progress)
	})
	return nil
}

func (in *inspection) addZarr(folder disk.Path, settings settings) error {
	catalog, err := reader.Read(folder, settings.allowEdits)
	if err != nil {
		return err
	}
	root, err := zarr.ParseNode(catalog.Root)
	in.catalog, in.Sealed, in.Attributes = catalog, catalog.Sealed, root.UserAttributes()
	for _, m := range catalog.Members {
		a, err := catalog.Open(folder, m)
		var files reader.Files
		if err == nil {
			files, err = a.Files()
		}
		if err == nil {
			err = cmp.Or(a.CheckMetadata(), a.CheckFooter())
		}
		in.Arrays = append(in.Arrays, ArrayInfo{m.Name, string(a.Type), a.Shape, a.Dimensions, a.Chunk, a.CodecNames(), files.Bytes})
		if in.faults = append(in.faults, err); err == nil {
			in.verifiers = append(in.verifiers, func(ctx context.Context, progress func(int64)) error { return a.Verify(ctx, files, progress) })
		}
	}
	if step, ok := parseStep(folder.Base()); ok && err == nil && !settings.allowEdits {
		return checkStep(root, step)
	}
	return err
}
