package checkpoint

import (
	"cmp"
	"context"
	"slices"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/errs"
	"github.com/gompio/gompio/checkpoint/internal/reader"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// Load fills each rank's block from a .npy file, and leaves its ghost cells alone. The blocks
// need not be those that were saved: they may overlap, or cover only part of the array.
//
// The file may have format version 1 to 3, either byte order, and C or Fortran order. Its shape
// and element type must be the block's and T. If they are not, or the file is truncated, data
// stays as it was. If the file has [Save]'s checksums, all that is loaded is checked, and after
// an ErrCorrupt from that, data is undefined.
func Load[T Element](ctx context.Context, c *comm.Comm, name string, block Block, data []T, options ...mpiio.Option) (mpiio.Stats, error) {
	return load(ctx, newJob("load", c, name, options), block, data, false)
}

// LoadEdited is [Load] without the checksums, for a file that has been changed in place.
func LoadEdited[T Element](ctx context.Context, c *comm.Comm, name string, block Block, data []T, options ...mpiio.Option) (mpiio.Stats, error) {
	return load(ctx, newJob("load", c, name, options), block, data, true)
}

func load[T Element](ctx context.Context, j job, block Block, data []T, allowEdits bool) (mpiio.Stats, error) {
	b, err := newNpyBlock(ctx, j, block, data)
	if err != nil {
		return mpiio.Stats{}, err
	}
	f, err := mpiio.Open(ctx, j.comm, j.name, mpiio.ReadOnly, j.options...)
	if err != nil {
		return mpiio.Stats{}, err
	}
	err = cmp.Or(b.read(ctx, j, f, allowEdits), f.Close(ctx))
	return f.Stats(), err
}

// Shape returns the shape of the array in a .npy file, for a program that takes its size from
// the checkpoint.
func Shape(ctx context.Context, c *comm.Comm, name string, options ...mpiio.Option) ([]int, error) {
	f, err := mpiio.Open(ctx, c, name, mpiio.ReadOnly, options...)
	if err != nil {
		return nil, err
	}
	n, err := newJob("load", c, name, options).readNumPy(ctx, f, false)
	if err = cmp.Or(err, f.Close(ctx)); err != nil {
		return nil, err
	}
	return append([]int{}, n.Shape...), nil
}

var errCut = errs.Corrupt("it was truncated during the load")

func readFull(ctx context.Context, f *mpiio.File) reader.ReadFull {
	return func(data []byte, offset int64) error {
		status, err := f.ReadAt(ctx, offset, mpiio.Slice(data))
		if err == nil && status.Bytes < int64(len(data)) {
			return errCut
		}
		return err
	}
}

func (j job) readNumPy(ctx context.Context, f *mpiio.File, allowEdits bool) (reader.NumPy, error) {
	return fromFirstRank(ctx, j, func() (reader.NumPy, error) {
		size, err := f.Size()
		if err != nil {
			return reader.NumPy{}, err
		}
		return reader.ReadNumPy(readFull(ctx, f), size, allowEdits)
	})
}

func (b npyBlock) read(ctx context.Context, j job, f *mpiio.File, allowEdits bool) error {
	n, err := j.readNumPy(ctx, f, allowEdits)
	if err != nil {
		return err
	}
	if n.Dtype != b.dtype || !slices.Equal(n.Shape, b.Shape) {
		return j.fail(errs.Mismatch("the file holds %s of shape %v, not %s of shape %v", n.Dtype, n.Shape, b.dtype, b.Shape))
	}
	if err := n.CheckSize(); err != nil {
		return j.fail(err)
	}
	faults, err := j.tilingFaults(ctx, b.Block)
	if err != nil {
		return err
	}
	// Blocks that cover the array once have all the bytes of each checksum between them.
	tiled := faults[0] == nil && len(b.Shape) > 0
	if n.Checked && !tiled {
		if err := b.verifyRange(ctx, j, f, n); err != nil {
			return err
		}
	}
	if err := b.readCells(ctx, j, f, n); err != nil || !n.Checked || !tiled {
		return err
	}
	sums, err := j.checksums(ctx, n.Header, b.cells())
	for i := 0; i < len(sums) && err == nil; i++ {
		if sums[i] != n.Checksums[i] {
			return j.fail(n.Damage(i))
		}
	}
	return err
}

func (b npyBlock) readCells(ctx context.Context, j job, f *mpiio.File, n reader.NumPy) error {
	view, buffer := b.place(n.Header)
	if err := f.SetView(ctx, view); err != nil {
		return err
	}
	status, err := f.ReadAll(ctx, buffer)
	if err != nil {
		return err
	}
	if status.Bytes < int64(b.box().Cells())*b.element.Size() {
		err = errCut
	}
	return j.agree(ctx, err)
}

// verifyRange has the ranks share the checking of the segments that any of them will read.
func (b npyBlock) verifyRange(ctx context.Context, j job, f *mpiio.File, n reader.NumPy) error {
	segments, mine := n.Segments(), b.box()
	needed := make([]uint8, segments.Count())
	file := box.Dense(box.Whole(b.Shape), n.CellSize(), nil)
	box.Rows(file, file, mine, func(r box.Row) {
		last := r.To + (r.Count-1)*r.ToStride + r.Length - 1
		for i := int64(r.To) / segments.Length; i <= int64(last)/segments.Length; i++ {
			needed[i] = 1
		}
	})
	if err := comm.Allreduce(ctx, j.comm, needed, comm.Max); err != nil {
		return j.lost(err)
	}
	var all []int
	for i := range needed {
		if needed[i] == 1 {
			all = append(all, i)
		}
	}
	share := Decompose(j.comm, []int{len(all)}, 0)
	return j.agree(ctx, n.Verify(ctx, readFull(ctx, f), all[share.Start[0]:][:share.Count[0]], func(int64) {}))
}
