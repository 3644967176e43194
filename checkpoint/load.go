package checkpoint

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// Load fills each rank's block from a .npy file, and leaves its ghost cells alone. The blocks
// need not be those that were saved: they may overlap, or cover only part of the array.
//
// The file may have format version 1 to 3, either byte order, and C or Fortran order. Its shape
// and element type must be the block's and T. If they are not, or the file is truncated, data
// stays as it was.
func Load[T Element](ctx context.Context, c *comm.Comm, name string, block Block, data []T, options ...mpiio.Option) (mpiio.Stats, error) {
	j := job{"load", c, name, options}
	a, err := newArray(ctx, j, block, data)
	if err != nil {
		return mpiio.Stats{}, err
	}
	f, err := mpiio.Open(ctx, c, name, mpiio.ReadOnly, options...)
	if err != nil {
		return mpiio.Stats{}, err
	}
	err = cmp.Or(a.read(ctx, j, f), f.Close(ctx))
	return f.Stats(), err
}

// Shape returns the shape of the array in a .npy file, for a program that takes its size from
// the checkpoint.
func Shape(ctx context.Context, c *comm.Comm, name string, options ...mpiio.Option) ([]int, error) {
	f, err := mpiio.Open(ctx, c, name, mpiio.ReadOnly, options...)
	if err != nil {
		return nil, err
	}
	h, _, err := job{"load", c, name, options}.readHeader(ctx, f)
	return h.shape, cmp.Or(err, f.Close(ctx))
}

func (a array[T]) read(ctx context.Context, j job, f *mpiio.File) error {
	h, fileSize, err := j.readHeader(ctx, f)
	if err != nil {
		return err
	}
	if dtype := dtypeOf[T](); h.dtype != dtype || !slices.Equal(h.shape, a.Shape) {
		return j.reject(fmt.Errorf("%w: the file holds %s of shape %v, not %s of shape %v", ErrMismatch, h.dtype, h.shape, dtype, a.Shape))
	}
	bytesOf := func(sides []int) int64 {
		cells, _ := volume(sides, 0)
		return int64(cells) * int64(reflect.TypeFor[T]().Size())
	}
	if need := h.size + bytesOf(a.Shape); fileSize < need {
		return j.reject(fmt.Errorf("%w: it ends after %d of %d bytes", ErrCorrupt, fileSize, need))
	}

	view, buffer := a.place(h)
	if err := f.SetView(ctx, view); err != nil {
		return err
	}
	status, err := f.ReadAll(ctx, buffer)
	if err != nil {
		return err
	}
	missing := []int64{bytesOf(a.Count) - status.Bytes}
	if err := j.comm.Allreduce(ctx, missing, comm.Max); err != nil {
		return j.lost(err)
	}
	if missing[0] > 0 {
		return j.reject(fmt.Errorf("%w: it was truncated during the load", ErrCorrupt))
	}
	return nil
}

// readHeader has one rank read, and all of them parse the same bytes.
func (j job) readHeader(ctx context.Context, f *mpiio.File) (h header, fileSize int64, err error) {
	const sizeBytes = 8
	var message []byte
	err = j.onFirstRank(ctx, func() error {
		size, err := f.Size()
		if err != nil {
			return err
		}
		start := make([]byte, min(size, maxHeaderSize))
		status, err := f.ReadAt(ctx, 0, mpiio.Slice(start))
		message = append(binary.LittleEndian.AppendUint64(nil, uint64(size)), start[:status.Bytes]...)
		return err
	})
	if err != nil {
		return header{}, 0, err
	}
	if message, err = j.broadcast(ctx, 0, message); err != nil {
		return header{}, 0, err
	}
	if h, err = parseHeader(message[sizeBytes:]); err != nil {
		return header{}, 0, j.reject(err)
	}
	return h, int64(binary.LittleEndian.Uint64(message)), nil
}

// reject describes what is wrong with the file's content.
func (j job) reject(cause error) error {
	if errors.Is(cause, ErrMismatch) {
		return j.fail(mpiio.ErrType, cause)
	}
	return j.fail(mpiio.ErrIO, cause)
}
