package reader

import (
	"cmp"
	"context"

	"github.com/gompio/gompio/checkpoint/internal/errs"
	"github.com/gompio/gompio/checkpoint/internal/npy"
)

// A ReadFull fills data from an offset of a file.
type ReadFull func(data []byte, offset int64) error

// A NumPy is what a .npy file says of itself.
type NumPy struct {
	npy.Header
	FileSize int64
	// Checked says that it has Checksums.
	Checked   bool
	Checksums []uint32
}

// ReadNumPy reads and checks all of a .npy file but its data. If edits are allowed, it ignores the trailer.
func ReadNumPy(read ReadFull, size int64, allowEdits bool) (n NumPy, err error) {
	start, end := make([]byte, min(size, npy.MaxHeaderSize)), make([]byte, min(size, int64(len(npy.Signature))))
	if err := cmp.Or(read(start, 0), read(end, size-int64(len(end)))); err != nil {
		return n, err
	}
	n.FileSize, n.Checked = size, !allowEdits && npy.HasTrailer(start, end)
	if n.Header, err = npy.ParseHeader(start); err != nil && n.Checked {
		return n, errs.Corrupt("the header is not the one that was saved (%v)", err)
	} else if err != nil || !n.Checked {
		return n, err
	}
	if want := n.Size + n.DataSize() + n.TrailerSize(); size != want {
		return n, npy.Edited("it has %d bytes, and its header calls for %d", size, want)
	}
	trailer := make([]byte, n.TrailerSize())
	if err := read(trailer, size-n.TrailerSize()); err != nil {
		return n, err
	}
	n.Checksums, err = npy.ParseTrailer(start[:n.Size], trailer)
	return n, err
}

// CheckSize makes sure that the file is long enough for its cells.
func (n NumPy) CheckSize() error {
	if need := n.Size + n.DataSize(); n.FileSize < need {
		return errs.Corrupt("it ends after %d of %d bytes", n.FileSize, need)
	}
	return nil
}

// Verify reads some segments, and checks them if the file has checksums.
// It tells progress of the bytes read, from several goroutines.
func (n NumPy) Verify(ctx context.Context, read ReadFull, wanted []int, progress func(bytes int64)) error {
	segments := n.Segments()
	return Each(ctx, len(wanted), inFlight, func(i int) error {
		b := takeBuffers(longestRead)
		defer spareBuffers.Put(b)
		var sum uint32
		for from, to := segments.Range(wanted[i]); from < to; from += longestRead {
			data := b.stored[:min(longestRead, to-from)]
			if err := read(data, n.Size+from); err != nil {
				return err
			}
			sum = npy.Update(sum, data)
			progress(int64(len(data)))
		}
		if n.Checked && sum != n.Checksums[wanted[i]] {
			return n.Damage(wanted[i])
		}
		return nil
	})
}
