package fbtl

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/datatype/layout"
	"github.com/gompio/gompio/internal/datatype/typemap"
	"github.com/gompio/gompio/internal/testutil/faultfs"
)

func pattern(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(i%251) + 1
	}
	return data
}

// openShort opens a file with the given contents, through a driver that moves half of what it is asked.
func openShort(t *testing.T, contents []byte) (*File, *access.Counters, string) {
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(path, contents, 0o600))
	short := faultfs.Wrap(ufs.New(), func(faultfs.Op) error { return faultfs.ErrShort })
	handle, err := short.Open(path, driver.OpenOptions{Read: true, Write: true})
	require.NoError(t, err)
	traits, counters := handle.Traits(), new(access.Counters)
	traits.Mappable = false
	f := New(Config{Handle: handle, Costs: access.CostsOf(&traits, 1, 1), Counters: counters})
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f, counters, path
}

func TestShiftedReadTouchesOnlyWhatItReturns(t *testing.T) {
	const offset, wanted = 5, 300_000
	for _, size := range []int{0, 9, 21, 22, 30, 128 << 10, 128<<10 + 3, wanted + offset, 2 * wanted} {
		stored := pattern(size)
		f, _, _ := openShort(t, stored)
		for _, lead := range []int64{1, 16, 31} {
			got, want := make([]byte, wanted), make([]byte, wanted)
			n := copy(want, stored[min(offset, size):])
			done, err := f.readShifted(f.handle.Load(), got, offset, lead)
			require.NoError(t, err)
			require.EqualValues(t, n, done)
			require.True(t, bytes.Equal(want, got), "size %d, lead %d", size, lead)
		}
	}
}

func rows(length, stride int64) layout.Stream {
	row := (*typemap.Type)(datatype.Must(datatype.Contiguous(length, datatype.Byte)))
	shape, _ := row.In(typemap.Native) // Only other representations can fail.
	return layout.Stream{Tile: shape.Layout, Extent: stride}
}

func TestVectoredTransfersResumeAfterShortOnes(t *testing.T) {
	const row, count = smallestVector, maxVectors + 7
	f, _, path := openShort(t, nil)
	memory := pattern(count * (row + 3))
	transfer := access.Transfer{Write: true, Buffer: memory, Memory: rows(row, row+3), File: layout.Dense(0), Length: row * count}
	moved, err := f.Move(t.Context(), &transfer)
	require.NoError(t, err)
	require.Equal(t, transfer.Length, moved)

	var want []byte
	for i := range count {
		want = append(want, memory[i*(row+3):][:row]...)
		clear(memory[i*(row+3)+row:][:3])
	}
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, stored))

	transfer.Write, transfer.Buffer = false, make([]byte, len(memory))
	_, err = f.Move(t.Context(), &transfer)
	require.NoError(t, err)
	require.True(t, bytes.Equal(memory, transfer.Buffer))
}

func TestOnlyDensePiecesAreSieved(t *testing.T) {
	for stride, sieved := range map[int64]bool{16: true, 32 << 10: false} {
		for _, write := range []bool{false, true} {
			f, counters, _ := openShort(t, pattern(1<<20))
			f.Tune(access.Sieving{}, access.Sieving{})
			_, err := f.Move(t.Context(), &access.Transfer{
				Write: write, Buffer: make([]byte, 160), Memory: layout.Dense(0), File: rows(8, stride), Length: 160,
			})
			require.NoError(t, err)
			require.Equal(t, sieved, counters.Sieves.Load() > 0)
		}
	}
}
