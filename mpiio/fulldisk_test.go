//go:build integration

package mpiio_test

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

func TestReallyFullTmpfs(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, unix.Mount("tmpfs", folder, "tmpfs", 0, "size=1m"), "this test needs root")
	t.Cleanup(func() { require.NoError(t, unix.Unmount(folder, 0), "a descriptor leaked") })
	path := filepath.Join(folder, "data")
	const share = 1 << 20

	eachLauncher(t, func(t *testing.T, l launcher) {
		for _, call := range accessCalls {
			l.must(t, 4, func(ctx context.Context, c *comm.Comm) error {
				f, err := mpiio.Open(ctx, c, path, create|mpiio.DeleteOnClose, mpiio.WithInfo(mpiio.Info{"cb_buffer_size": "64K"}))
				if err != nil {
					return err
				}
				r := rank{require.New(rankT{t, c.Rank()}), f, ctx, c, c.Rank(), path}
				if !call.shared {
					r.interleave(512)
				}
				status, err := call.write(f, ctx, mpiio.Slice(pattern(r.me, share+1)))
				r.ErrorIs(err, mpiio.ErrNoSpace)
				r.ErrorIs(err, syscall.ENOSPC)
				if err := f.Sync(ctx); err != nil {
					r.ErrorIs(err, mpiio.ErrNoSpace, "a binding agrees on a nonblocking collective late")
				}
				if back := make([]byte, status.Bytes); !call.shared {
					r.moved(f.ReadAt(ctx, 0, mpiio.Slice(back)))
					r.Equal(pattern(r.me, len(back)), back, "the count is true")
				}
				r.ErrorIs(f.Preallocate(ctx, 8*share), mpiio.ErrNoSpace)
				r.NoError(f.SetSize(ctx, 0))
				r.EqualValues(100, r.moved(f.WriteAtAll(ctx, 100*int64(r.me), mpiio.Slice(pattern(r.me, 100)))))
				return f.Close(ctx)
			})
			_, err := os.Stat(path)
			require.ErrorIs(t, err, os.ErrNotExist)
		}
	})
}
