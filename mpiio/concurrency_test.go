package mpiio_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

var withoutLocks = mpiio.WithDriver(retraited{ufs.New(), func(t *driver.Traits) {
	t.Locking, t.NoLocksReason = driver.NoLocks, "the mount has nolock"
}})

func TestAtomicModeNeverMixesOverlappingAccesses(t *testing.T) {
	// Small buffers cut each access into many requests, between which another rank could slip.
	pieces := mpiio.WithInfo(mpiio.Info{"ind_wr_buffer_size": "64", "ind_rd_buffer_size": "64", "cb_buffer_size": "64"})
	test := func(t *testing.T, l launcher, options ...mpiio.Option) {
		l.withFile(t, 4, create, strings.Repeat("a", 1024), func(r rank) {
			r.NoError(r.SetAtomicity(r.ctx, true))
			r.True(r.Atomicity())
			every := datatype.Must(datatype.Vector(128, 2, 4, datatype.Byte))
			r.NoError(r.SetView(r.ctx, mpiio.View{Etype: datatype.Byte, Filetype: every}))
			got := make([]byte, 256)
			for i := range 40 {
				if i%8 == 0 {
					r.moved(r.WriteAtAll(r.ctx, 0, mpiio.Slice(pattern(r.me, 256))))
				}
				request, err := r.IWriteAt(r.ctx, 0, mpiio.Slice(pattern(r.me, 256)))
				r.NoError(err)
				r.moved(r.ReadAt(r.ctx, 0, mpiio.Slice(got)))
				r.Equal(bytes.Repeat(got[:1], 256), got)
				r.moved(request.Wait(r.ctx))
			}
		}, append(options, pieces)...)
	}
	eachLauncher(t, func(t *testing.T, l launcher) { test(t, l) })
	t.Run("no locks", func(t *testing.T) { test(t, oneNode, withoutLocks) })
}

func TestAtomicModeAcrossNodesNeedsLocks(t *testing.T) {
	twoNodes.withFile(t, 2, create, "", func(r rank) {
		err := r.SetAtomicity(r.ctx, true)
		r.ErrorIs(err, mpiio.ErrUnsupportedOperation)
		r.ErrorContains(err, "the mount has nolock")
		r.False(r.Atomicity())
	}, withoutLocks)
}

// Ranks 0 and 1 sieve over and over while ranks 2 and 3 write each of their bytes once.
func TestSievingErasesNoNeighbour(t *testing.T) {
	const n = 1500
	for _, separateOpens := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "data")
		var plainWriters sync.WaitGroup
		plainWriters.Add(2)
		done := make(chan struct{})
		go func() { plainWriters.Wait(); close(done) }()
		oneNode.must(t, 4, func(ctx context.Context, world *comm.Comm) (err error) {
			c, me := world, world.Rank()
			if separateOpens {
				if c, err = world.Split(ctx, me, 0); err != nil {
					return err
				}
			}
			f, err := mpiio.Open(ctx, c, path, mpiio.WriteOnly|mpiio.Create, sievedWrites, unmapped)
			if err != nil {
				return err
			}
			r := rank{require.New(rankT{t, me}), f, ctx, world, me, path}
			r.NoError(f.SetView(ctx, interleaved(world, 1)))
			if me >= 2 {
				for i := range int64(n) {
					r.moved(f.WriteAt(ctx, i, mpiio.Slice(pattern(me, 1))))
				}
				plainWriters.Done()
			}
			for finished := me >= 2; !finished; {
				select {
				case <-done:
					finished = f.Stats().Sieves > 0
				default:
				}
				r.moved(f.WriteAt(ctx, 0, mpiio.Slice(pattern(me, n))))
			}
			return f.Close(ctx)
		})
		assert.Equal(t, strings.Repeat("abcd", n), contents(t, path))
	}
}

func TestNonblockingCallsOverlapWithTheCaller(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		gate, open := make(chan struct{}), new(sync.Once)
		held := faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
			if op.Kind == "write" {
				<-gate
			}
			return nil
		})
		path := l.withFile(t, 2, create, "", func(r rank) {
			r.interleave(1)
			if r.me == 1 { // Rank 0's starts cannot have waited for rank 1's.
				r.barrier()
			}
			var requests []*mpiio.Request
			for i, start := range []func(context.Context, mpiio.Buffer) (*mpiio.Request, error){r.IWriteAll, r.IWrite, r.IWriteAll} {
				request, err := start(r.ctx, mpiio.Slice(pattern(2*i+r.me, 2)))
				r.NoError(err)
				r.EqualValues(2*i+2, r.value(r.Position()))
				_, done, _ := request.Test()
				r.False(done)
				requests = append(requests, request)
			}
			if r.me == 0 {
				r.barrier()
			}
			r.barrier()
			open.Do(func() { close(gate) })
			for _, request := range slices.Backward(requests) {
				r.EqualValues(2, r.moved(request.Wait(r.ctx)))
			}
		}, mpiio.WithDriver(held))
		assert.Equal(t, "ababcdcdefef", contents(t, path))
	})
}

func TestSharedPointerHandsOutEachPlaceOnce(t *testing.T) {
	kinds := map[string]string{oneNode.name: "memory", twoNodes.name: "service", "pairs": "service", strict.name: "file"}
	eachLauncher(t, func(t *testing.T, l launcher) {
		path := l.withFile(t, 4, create|mpiio.Append, "old", func(r rank) {
			r.Equal(kinds[l.name], r.Info()["gompio_shared_pointer"])
			r.EqualValues(3, r.value(r.PositionShared(r.ctx)))
			r.Equal([]string{"data"}, names(t, filepath.Dir(r.path)), "nothing is made before it is needed")
			r.barrier()
			for i := 0; i < 50 && r.me > 0; i++ {
				r.moved(r.WriteShared(r.ctx, mpiio.Slice(pattern(r.me, 1))))
			}
			r.moved(r.WriteOrdered(r.ctx, mpiio.Slice(pattern(r.me+4, r.me))))
			r.Equal([]string{"data"}, names(t, filepath.Dir(r.path)), "a counter file loses its name once all have it")
			r.EqualValues(159, r.value(r.PositionShared(r.ctx)))
			r.EqualValues(158, r.value(r.SeekShared(r.ctx, -1, io.SeekEnd)))
			if r.me == 3 {
				r.moved(r.WriteShared(r.ctx, text("!")))
			}
		})
		got := []byte(contents(t, path))
		slices.Sort(got[3:153])
		assert.Equal(t, "old"+string(slices.Concat(pattern(1, 50), pattern(2, 50), pattern(3, 50)))+"fgghh!", string(got))
	})
}

func TestManyFilesAtOnce(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		folder := t.TempDir()
		l.must(t, 3, func(ctx context.Context, c *comm.Comm) error {
			r := require.New(rankT{t, c.Rank()})
			for range 2 { // The second time, what the first set up is used again.
				var files []*mpiio.File
				for i := range 11 {
					f, err := mpiio.Open(ctx, c, filepath.Join(folder, string(pattern(i, 1))), create|mpiio.Append)
					r.NoError(err)
					files = append(files, f)
				}
				for _, f := range slices.Backward(files) {
					r.NoError(failure(f.WriteShared(ctx, text("."))))
					r.NoError(failure(f.WriteOrdered(ctx, mpiio.Slice(pattern(c.Rank(), 1)))))
					r.NoError(f.Close(ctx))
				}
			}
			return nil
		})
		entries, err := os.ReadDir(folder)
		require.NoError(t, err)
		require.Len(t, entries, 11)
		for _, entry := range entries {
			assert.Equal(t, "...abc...abc", contents(t, filepath.Join(folder, entry.Name())))
		}
	})
}

func TestCounterFileIsOneWhateverThePath(t *testing.T) {
	paths := []string{filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "latest")}
	require.NoError(t, os.Symlink(paths[0], paths[1]))
	strict.must(t, 2, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, paths[c.Rank()], create)
		if err != nil {
			return err
		}
		assert.NoError(t, failure(f.WriteShared(ctx, text("x"))))
		return f.Close(ctx)
	})
	assert.Equal(t, "xx", contents(t, paths[0]))
}
