//go:build linux

package fbtl

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/datatype/layout"
)

// meddled lets a test act between the readying of a mapping and its use.
type meddled struct {
	driver.File
	driver.Mapper
	afterPopulate func() error
}

// Prepare declines, so that every step is populated.
func (meddled) Prepare(int64, int64) bool { return false }

func (m meddled) Populate(pages []byte) error {
	if err := m.Mapper.Populate(pages); err != nil {
		return err
	}
	return m.afterPopulate()
}

func openMapped(t *testing.T, contents []byte, afterPopulate func(path string) error) (*File, *access.Counters, string) {
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(path, contents, 0o600))
	handle, err := ufs.New().Open(path, driver.OpenOptions{Read: true, Write: true})
	require.NoError(t, err)
	counters := new(access.Counters)
	f := New(Config{
		Handle: meddled{handle, handle.(driver.Mapper), func() error { return afterPopulate(path) }},
		Costs:  access.CostsOf(&driver.Traits{Mappable: true}, 1, 1), Counters: counters,
	})
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f, counters, path
}

// everyOther returns the transfer of buffer to or from the first 64 bytes of every 128.
func everyOther(write bool, buffer []byte) *access.Transfer {
	return &access.Transfer{Write: write, Buffer: buffer, Memory: layout.Dense(0), File: rows(64, 128), Length: int64(len(buffer))}
}

func spread(data []byte) (file []byte) {
	for ; len(data) > 0; data = data[64:] {
		file = append(append(file, data[:64]...), make([]byte, 64)...)
	}
	return file[:len(file)-64]
}

func TestMappedTransfersCrossMappingsAndEndExactly(t *testing.T) {
	data := pattern(mappingSize/2 + mappedStep)
	f, counters, path := openMapped(t, nil, func(string) error { return nil })
	moved, err := f.Move(t.Context(), everyOther(true, data))
	require.NoError(t, err)
	require.EqualValues(t, len(data), moved)
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(spread(data), stored))
	require.Equal(t, counters.Mappings.Load(), counters.Writes.Load(), "one request extends the file for each step")

	require.NoError(t, os.Truncate(path, int64(len(stored)-1000)))
	got := make([]byte, len(data))
	moved, err = f.Move(t.Context(), everyOther(false, got))
	require.NoError(t, err)
	require.EqualValues(t, len(data)-512, moved, "the file ends in the hole after a whole piece")
	require.True(t, bytes.Equal(append(data[:moved:moved], make([]byte, 512)...), got))
}

func TestATruncationUnderAMappingIsNoCrash(t *testing.T) {
	data := pattern(256 << 10)
	cut := func(path string) error { return os.Truncate(path, 128) }

	f, _, path := openMapped(t, nil, cut)
	moved, err := f.Move(t.Context(), everyOther(true, data))
	require.NoError(t, err)
	require.EqualValues(t, len(data), moved)
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(spread(data), stored), "success means that the bytes are there")
}

func TestWhatAMappingRefusesIsDoneWithRequests(t *testing.T) {
	data := pattern(64 << 10)
	f, counters, path := openMapped(t, nil, func(string) error { return syscall.ENOMEM })
	_, err := f.Move(t.Context(), everyOther(true, data))
	require.NoError(t, err)
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(spread(data), stored))
	require.Zero(t, counters.Mappings.Load())
}

// beingExtended is a file whose new size already shows, while the write that made it still holds the
// inode's lock and has yet to zero the gap before its own bytes.
type beingExtended struct {
	driver.File
	driver.Mapper
	finish func()
}

func (b *beingExtended) WriteAt(p []byte, offset int64) (int, error) {
	b.finish()
	return b.File.WriteAt(p, offset)
}

func TestAMappedWriteWaitsForAnotherWriterToExtendTheFile(t *testing.T) {
	data := pattern(1024)
	f, counters, path := openMapped(t, nil, func(string) error { return nil })
	h := f.handle.Load()
	file := &beingExtended{h.File, h.mapper, func() {}}
	f.adopt(file)
	for i := range 3 {
		if i == 2 { // The file comes to the same size again.
			require.NoError(t, file.Truncate(0))
			f.Resized(0)
		}
		size := int64(4000 + min(i, 1))
		require.NoError(t, file.Truncate(size))
		file.finish = sync.OnceFunc(func() {
			_, err := file.File.WriteAt(make([]byte, size), 0)
			require.NoError(t, err)
		})
		_, err := f.Move(t.Context(), everyOther(true, data))
		require.NoError(t, err)
		file.finish()
		stored, err := os.ReadFile(path)
		require.NoError(t, err)
		require.True(t, bytes.HasPrefix(stored, spread(data)), "write %d", i)
	}
	writes := counters.Writes.Load()
	_, err := f.Move(t.Context(), everyOther(true, data))
	require.NoError(t, err)
	require.EqualValues(t, 4, counters.Mappings.Load())
	require.Equal(t, writes, counters.Writes.Load(), "a file that keeps its size needs no request")
}

func TestRewritingADirtyPageAdvancesTheTimeOfModification(t *testing.T) {
	f, counters, path := openMapped(t, pattern(4096), func(string) error { return nil })
	long := time.Now().Add(-time.Hour)
	for i := range 3 {
		require.NoError(t, os.Chtimes(path, long, long))
		_, err := f.Move(t.Context(), everyOther(true, pattern(1024)))
		require.NoError(t, err)
		require.EqualValues(t, i+1, counters.Mappings.Load())
	}
	require.NoError(t, f.Sync())
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.True(t, info.ModTime().After(long.Add(time.Minute)))
}

func TestAStretchEndsAtTheLargestOffset(t *testing.T) {
	last := everyOther(true, make([]byte, 256))
	last.File.Origin = math.MaxInt64 - holeBlock - 127
	require.EqualValues(t, 256, mappedStretch(last, 0, last.File.Origin))
}
