package mpiio_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

// everyNth shows piece bytes of every stride, from start on.
func everyNth(start, piece, stride int64) mpiio.View {
	run := datatype.Must(datatype.Contiguous(piece, datatype.Byte))
	return mpiio.View{Displacement: start, Etype: datatype.Byte, Filetype: datatype.Must(datatype.Resized(run, 0, stride))}
}

func TestByDefaultNoWriteLocksOrTouchesAHole(t *testing.T) {
	for name, costs := range map[string]func(injected func(faultfs.Op) error) mpiio.Option{
		"local": func(inject func(faultfs.Op) error) mpiio.Option {
			return mpiio.WithDriver(faultfs.Wrap(ufs.New(), inject))
		},
		"remote": func(inject func(faultfs.Op) error) mpiio.Option { return remote(faultfs.Wrap(ufs.New(), inject)) },
	} {
		watched := costs(func(op faultfs.Op) error {
			assert.NotContains(t, []string{"lock", "read"}, op.Kind, name)
			if op.Kind == "write" {
				assert.LessOrEqual(t, op.Offset%12+op.Length, int64(8), "%s: the last 4 bytes of every 12 are nobody's", name)
			}
			return nil
		})
		for _, call := range accessCalls {
			for _, exchange := range []string{"automatic", "enable"} {
				if call.shared {
					continue
				}
				path := twoNodes.withFile(t, 2, create, strings.Repeat(".", 120), func(r rank) {
					r.NoError(r.SetView(r.ctx, everyNth(4*int64(r.me), 4, 12)))
					r.moved(call.write(r.File, r.ctx, mpiio.Slice(pattern(r.me, 40))))
				}, watched, mpiio.WithInfo(mpiio.Info{"romio_cb_write": exchange}))
				assert.Equal(t, strings.Repeat("aaaabbbb....", 10), contents(t, path))
			}
		}
	}
}

func TestAPlainWriterInTheHolesLosesNothing(t *testing.T) {
	const n = 4000
	var done atomic.Bool
	path := oneNode.withFile(t, 2, create, "", func(r rank) {
		r.interleave(1)
		if r.me == 1 {
			plain, err := os.OpenFile(r.path, os.O_WRONLY, 0)
			r.NoError(err)
			for i := range int64(n) {
				_, err := plain.WriteAt([]byte{'b'}, 2*i+1)
				r.NoError(err)
			}
			done.Store(true)
			r.NoError(plain.Close())
		}
		for last := r.me == 1; !last; {
			last = done.Load()
			r.moved(r.WriteAt(r.ctx, 0, mpiio.Slice(pattern(0, n))))
		}
	})
	assert.Equal(t, strings.Repeat("ab", n), contents(t, path))
}

func TestHolesAreRewrittenOnlyWhereAllowed(t *testing.T) {
	for _, c := range []struct {
		name          string
		ranks         int
		mode          mpiio.Mode
		info          mpiio.Info
		sieves, locks int64
	}{
		{"by default", 2, 0, nil, 0, 0},
		{"by the hint", 2, 0, mpiio.Info{"romio_ds_write": "enable"}, 1, 1},
		{"by the mode", 2, mpiio.UniqueOpen, nil, 1, 1},
		{"by the mode, alone", 1, mpiio.UniqueOpen, nil, 1, 0},
		{"by the mode, against the hint", 2, mpiio.UniqueOpen, mpiio.Info{"romio_ds_write": "disable"}, 0, 0},
	} {
		path := oneNode.withFile(t, c.ranks, create|c.mode, strings.Repeat(".", 300), func(r rank) {
			r.NoError(r.SetView(r.ctx, everyNth(int64(r.me), 1, 3)))
			r.moved(r.WriteAt(r.ctx, 0, mpiio.Slice(pattern(r.me, 100))))
			r.Equal([]int64{c.sieves, c.locks}, []int64{r.Stats().Sieves, r.Stats().Locks}, c.name)
		}, remote(ufs.New()), mpiio.WithInfo(c.info))
		assert.Equal(t, strings.Repeat([]string{"a..", "ab."}[c.ranks-1], 100), contents(t, path), c.name)
	}
}

func TestUnderTheHintEveryLocalWriteLocks(t *testing.T) {
	oneNode.withFile(t, 2, create, "", func(r rank) {
		d, _ := r.Descriptor()
		r.False(d.Write)
		r.moved(r.started(r.IWriteAt(r.ctx, int64(r.me), text("x"))).Wait(r.ctx))
		r.EqualValues(1, r.Stats().Locks)
	}, mpiio.WithInfo(mpiio.Info{"romio_ds_write": "enable"}))
}

func TestLargeHolesStayUnallocated(t *testing.T) {
	const cluster, stride, clusters = 256 << 10, 64 << 20, 4
	pieces := datatype.Must(datatype.Vector(cluster/16, 8, 16, datatype.Byte))
	for _, algorithm := range []string{"independent", "two_phase"} {
		path := filepath.Join(t.TempDir(), "data")
		oneNode.must(t, 2, func(ctx context.Context, c *comm.Comm) error {
			f, err := mpiio.Open(ctx, c, path, create, mpiio.WithInfo(mpiio.Info{"gompio_algorithm": algorithm}))
			if err != nil {
				return err
			}
			// Both ranks write the same bytes, so their sum says nothing of the holes.
			assert.NoError(t, f.SetView(ctx, mpiio.View{Etype: datatype.Byte, Filetype: datatype.Must(datatype.Resized(pieces, 0, stride))}))
			assert.NoError(t, failure(f.WriteAll(ctx, mpiio.Slice(pattern(0, clusters*cluster/2)))))
			return f.Close(ctx)
		})
		var s syscall.Stat_t
		require.NoError(t, syscall.Stat(path, &s))
		assert.EqualValues(t, (clusters-1)*stride+cluster-8, s.Size)
		assert.LessOrEqual(t, s.Blocks*512, int64(clusters*2<<20), "at most the kernel's largest page for each cluster")
	}
}
