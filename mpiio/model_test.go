package mpiio_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/internal/testutil/typetest"
	"github.com/gompio/gompio/mpiio"
)

// A request is one rank's access, with the place of each of its bytes written out.
type request struct {
	view             mpiio.View
	offset, count    int64
	memtype          *datatype.Type
	memorySize       int64
	inMemory, inFile []int64
	// parts is how many nonblocking calls make up the access. With none it is one blocking call.
	parts int64
}

func drawRequest(t *rapid.T, unit int64) request {
	ascending := typetest.Types(typetest.Options{Ascending: true})
	filetype, memtype := ascending.Draw(t, "filetype"), ascending.Draw(t, "memtype")
	if unit > 1 {
		// Whole words, so that coverage works at a coarser grain.
		words := typetest.Types(typetest.Options{Ascending: true, Portable: true, Basics: []string{"double"}})
		filetype, memtype = words.Draw(t, "word filetype"), typetest.Basic("double")
	}
	r := request{
		view:    mpiio.View{Displacement: unit * rapid.Int64Range(0, 40).Draw(t, "displacement"), Etype: datatype.Byte, Filetype: filetype.Type},
		offset:  unit * rapid.Int64Range(0, 20).Draw(t, "offset"),
		count:   rapid.Int64Range(0, max(1, 600/memtype.Native.Size())).Draw(t, "count"),
		memtype: memtype.Type,
	}
	if rapid.IntRange(0, 15).Draw(t, "far") == 7 {
		r.view.Displacement += 1 << 17
	}
	r.inMemory = memtype.Native.Tiled(0, r.count).Offsets()
	n := int64(len(r.inMemory))
	tiles := (r.offset+n)/filetype.Native.Size() + 1
	r.inFile = filetype.Native.Tiled(r.view.Displacement, tiles).Offsets()[r.offset:][:n]
	r.memorySize = slices.Max(append(r.inMemory[:n:n], 0)) + 9
	return r
}

func drawHints(t *rapid.T) mpiio.Info {
	info := mpiio.Info{}
	for _, hint := range [][]string{
		{"cb_buffer_size", "256", "64", "100", "512", "4096", "23"},
		{"cb_nodes", "1", "2", "3", "9"},
		{"gompio_algorithm", "two_phase", "two_phase", "two_phase", "independent"},
		{"gompio_shared_windows", "disable", "enable"},
		{"romio_ds_read", "enable", "disable"},
		{"romio_ds_write", "enable", "disable"},
		{"ind_rd_buffer_size", "5", "64", "1000"},
		{"ind_wr_buffer_size", "5", "64", "1000"},
	} {
		if choice := rapid.IntRange(0, len(hint)-1).Draw(t, hint[0]); choice < len(hint)-1 {
			info[hint[0]] = hint[choice+1]
		}
	}
	return info
}

func drawDriver(t *rapid.T) driver.Driver {
	stripe := rapid.SampledFrom([]int64{64, 24, 50, 256, 300}).Draw(t, "stripe")
	targets := rapid.IntRange(1, 5).Draw(t, "targets")
	return rapid.SampledFrom([]driver.Driver{
		ufs.New(),
		faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
			if op.Kind == "read" || op.Kind == "write" {
				return faultfs.ErrShort
			}
			return nil
		}),
		retraited{ufs.New(), func(t *driver.Traits) { t.StripeSize, t.StripeCount = stripe, targets }},
		retraited{ufs.New(), func(t *driver.Traits) { t.Locking, t.Latency, t.Window = driver.NoLocks, time.Millisecond, 128 }},
	}).Draw(t, "driver")
}

// patternAt is what every rank writes at an offset, so that overlapping ranks agree.
func patternAt(offset int64) byte { return byte(offset%251) + 1 }

const (
	oldFileByte   = 0xFE
	oldMemoryByte = 0xFD
)

// The ranks write random views over a file, then each reads the next one's view from a cut file.
func TestEngineAgreesWithByteModel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	property := func(t *rapid.T) {
		l := launchers[rapid.IntRange(0, len(launchers)-1).Draw(t, "launcher")]
		requests := make([]request, rapid.IntRange(1, 9).Draw(t, "ranks"))
		unit := rapid.SampledFrom([]int64{1, 1, 8}).Draw(t, "unit")
		parts := rapid.SampledFrom([]int64{0, 0, 2, 7}).Draw(t, "parts")
		if l.name == strict.name { // It would refuse a forced exchange in the background.
			parts = 0
		}
		want := bytes.Repeat([]byte{oldFileByte}, rapid.IntRange(0, 1500).Draw(t, "old size"))
		require.NoError(t, os.WriteFile(path, want, 0o600))
		for i := range requests {
			requests[i] = drawRequest(t, unit)
			requests[i].parts = parts
			for _, offset := range requests[i].inFile {
				want = append(want, make([]byte, max(offset+1-int64(len(want)), 0))...)
				want[offset] = patternAt(offset)
			}
		}
		cut := int64(len(want) - rapid.IntRange(0, min(len(want), 800)).Draw(t, "cut"))
		options := []mpiio.Option{mpiio.WithInfo(drawHints(t)), mpiio.WithDriver(drawDriver(t))}

		onFile := func(access func(context.Context, *mpiio.File, int) error) {
			l.must(t, len(requests), func(ctx context.Context, c *comm.Comm) error {
				f, err := mpiio.Open(ctx, c, path, mpiio.ReadWrite, options...)
				if err != nil {
					return err
				}
				// The second pass finds the windows as the first left them.
				for range 2 {
					if err := access(ctx, f, c.Rank()); err != nil {
						return err
					}
				}
				return f.Close(ctx)
			})
		}
		onFile(func(ctx context.Context, f *mpiio.File, rank int) error { return requests[rank].write(ctx, f) })
		require.Equal(t, string(want), contents(t, path))
		require.NoError(t, os.Truncate(path, cut))
		onFile(func(ctx context.Context, f *mpiio.File, rank int) error {
			return requests[(rank+1)%len(requests)].read(ctx, f, want[:cut])
		})
	}
	typetest.Check(t, property)
}

func (r request) move(ctx context.Context, f file, memory []byte,
	blocking func(file, context.Context, int64, mpiio.Buffer) (mpiio.Status, error),
	start func(file, context.Context, int64, mpiio.Buffer) (*mpiio.Request, error),
) (all mpiio.Status, err error) {
	if r.parts == 0 {
		return blocking(f, ctx, r.offset, mpiio.Typed(memory, r.count, r.memtype))
	}
	_, extent := r.memtype.Extent()
	requests := make([]*mpiio.Request, r.parts)
	for i := range r.parts {
		first, end := i*r.count/r.parts, (i+1)*r.count/r.parts
		part := mpiio.Typed(memory[min(first*extent, int64(len(memory))):], end-first, r.memtype)
		if requests[i], err = start(f, ctx, r.offset+first*r.memtype.Size(), part); err != nil {
			return all, err
		}
	}
	for _, request := range requests {
		status, err := request.Wait(ctx)
		if all.Bytes += status.Bytes; err != nil {
			return all, err
		}
	}
	return all, nil
}

func (r request) write(ctx context.Context, f *mpiio.File) error {
	memory := bytes.Repeat([]byte{oldMemoryByte}, int(r.memorySize))
	for i, at := range r.inMemory {
		memory[at] = patternAt(r.inFile[i])
	}
	if err := f.SetView(ctx, r.view); err != nil {
		return err
	}
	status, err := r.move(ctx, f, memory, file.WriteAtAll, file.IWriteAtAll)
	if err == nil && status.Bytes != int64(len(r.inFile)) {
		err = fmt.Errorf("wrote %d bytes of %d", status.Bytes, len(r.inFile))
	}
	return err
}

func (r request) read(ctx context.Context, f *mpiio.File, file []byte) error {
	got := bytes.Repeat([]byte{oldMemoryByte}, int(r.memorySize))
	want, count := bytes.Clone(got), int64(0)
	for i, at := range r.inFile {
		if at < int64(len(file)) {
			want[r.inMemory[i]] = file[at]
			count++
		}
	}
	if err := f.SetView(ctx, r.view); err != nil {
		return err
	}
	status, err := r.move(ctx, f, got, (*mpiio.File).ReadAtAll, (*mpiio.File).IReadAtAll)
	if err == nil && (status.Bytes != count || !bytes.Equal(got, want)) {
		err = fmt.Errorf("read %d bytes %x, want %d bytes %x", status.Bytes, got, count, want)
	}
	return err
}
