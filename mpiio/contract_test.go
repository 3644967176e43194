package mpiio_test

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

// failing returns an option under which calls of a kind that reach past limit fail while on is set.
func failing(kind string, limit int64, cause error, on *atomic.Bool) mpiio.Option {
	return mpiio.WithDriver(faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
		if op.Kind == kind && op.Offset+op.Length >= limit && on.Load() {
			return cause
		}
		return nil
	}))
}

func switchedOn() *atomic.Bool {
	on := new(atomic.Bool)
	on.Store(true)
	return on
}

func (r rank) switchOff(on *atomic.Bool) {
	r.barrier()
	on.Store(false)
	r.barrier()
}

var smallWindows = mpiio.WithInfo(mpiio.Info{"cb_buffer_size": "64", "cb_nodes": "2", "romio_cb_write": "enable"})

func TestCollectiveWriteFailsAlikeInAnyRound(t *testing.T) {
	causes := map[syscall.Errno]mpiio.Class{syscall.ENOSPC: mpiio.ErrNoSpace, syscall.EDQUOT: mpiio.ErrQuota, syscall.EIO: mpiio.ErrIO}
	eachLauncher(t, func(t *testing.T, l launcher) {
		for errno, class := range causes {
			for _, limit := range []int64{0, 300, 1000} {
				full := switchedOn()
				l.withFile(t, 4, create, "", func(r rank) {
					r.interleave(4)
					status, err := r.WriteAll(r.ctx, mpiio.Slice(pattern(r.me, 256)))
					r.ErrorIs(err, class)
					r.ErrorIs(err, errno)
					r.Regexp(`^write_all .*data: rank \d, offset \d+: `+errno.Error()+`$`, err.Error())
					r.Equal(max(limit-1, 0)/64*16, status.Bytes, "the count is what lies before the failed window")
					r.Equal(status.Bytes, r.value(r.Position()))

					r.switchOff(full)
					back := make([]byte, status.Bytes)
					r.moved(r.ReadAt(r.ctx, 0, mpiio.Slice(back)))
					r.Equal(pattern(r.me, len(back)), back)
					r.EqualValues(256, r.moved(r.WriteAtAll(r.ctx, 0, mpiio.Slice(pattern(r.me, 256)))))
				}, smallWindows, failing("write", limit, errno, full))
			}
		}
	})
}

func TestFailedStridedWriteKeepsNoLock(t *testing.T) {
	full := switchedOn()
	oneNode.withFile(t, 2, create, "", func(r rank) {
		r.interleave(4)
		if r.me == 0 {
			status, err := r.WriteAt(r.ctx, 0, mpiio.Slice(pattern(0, 64)))
			r.ErrorIs(err, mpiio.ErrNoSpace)
			r.Zero(status.Bytes)
		}
		r.switchOff(full)
		if r.me == 1 {
			r.moved(r.WriteAt(r.ctx, 0, mpiio.Slice(pattern(1, 64))))
			r.EqualValues(1, r.Stats().WriteRequests, "it got the lock and sieved")
		}
	}, sievedWrites, failing("write", 0, syscall.ENOSPC, full))
}

func TestFailedRequestIsReportedOnce(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		l.withFile(t, 3, create, "", func(r rank) {
			request, err := r.IWriteAt(r.ctx, 0, text("lost"))
			r.NoError(err)
			status, err := request.Wait(r.ctx)
			r.ErrorIs(err, mpiio.ErrNoSpace)
			r.Zero(status.Bytes)
			r.NoError(r.Sync(r.ctx), "every rank has seen its error")

			if r.me == 2 {
				_, err = r.IWriteAt(r.ctx, 7, text("never waited for"))
				r.NoError(err)
			}
			err = r.Sync(r.ctx)
			r.ErrorIs(err, mpiio.ErrNoSpace)
			r.Regexp(`^iwrite_at .*: rank 2, offset 7: `, err.Error())
		}, failing("write", 0, syscall.ENOSPC, switchedOn()))
	})
}

func TestLateErrorReachesEveryRankAtClose(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	oneNode.must(t, 3, func(ctx context.Context, c *comm.Comm) error {
		on := new(atomic.Bool)
		on.Store(c.Rank() == 1)
		f, err := mpiio.Open(ctx, c, path, create, failing("close", 0, syscall.EDQUOT, on))
		if err != nil {
			return err
		}
		assert.ErrorIs(t, f.Close(ctx), mpiio.ErrQuota)
		assert.ErrorIs(t, f.Close(ctx), mpiio.ErrFile)
		assert.ErrorIs(t, failure(f.Write(ctx, text("x"))), mpiio.ErrFile)
		return nil
	})
}

func TestOneRanksBadArgumentFailsAllAndWritesNothing(t *testing.T) {
	data := make([]byte, 8)
	cases := []struct {
		class  mpiio.Class
		offset int64
		buffer mpiio.Buffer
	}{
		{mpiio.ErrCount, 0, mpiio.Typed(data, -1, datatype.Byte)},
		{mpiio.ErrCount, 0, mpiio.Typed(data, math.MaxInt64, datatype.Double)},
		{mpiio.ErrType, 0, mpiio.Typed(data, 1, nil)},
		{mpiio.ErrType, 0, mpiio.Slice([]string{"holds a pointer"})},
		{mpiio.ErrBuffer, 0, mpiio.Typed(data, 2, datatype.Double)},
		{mpiio.ErrBuffer, 0, mpiio.Pointer(nil, 1, datatype.Double)},
		{mpiio.ErrIO, 0, mpiio.Slice(data[:3])},
		{mpiio.ErrArg, -1, mpiio.Slice(data)},
		{mpiio.ErrArg, 1 << 61, mpiio.Slice(data)},
		{mpiio.ErrArg, 1<<60 - 1, mpiio.Slice(data)},
	}
	eachLauncher(t, func(t *testing.T, l launcher) {
		path := l.withFile(t, 4, create, "old", func(r rank) {
			r.NoError(r.SetView(r.ctx, mpiio.View{Etype: datatype.Double, Filetype: datatype.Double}))
			for _, c := range cases {
				offset, buffer := int64(r.me), mpiio.Slice(data)
				if r.me == 2 {
					offset, buffer = c.offset, c.buffer
				}
				_, err := r.WriteAtAll(r.ctx, offset, buffer)
				r.ErrorIs(err, c.class)
				r.ErrorContains(err, "rank 2")
			}
		})
		assert.Equal(t, "old", contents(t, path))
	})
}

func TestFailedStartReachesTheOthers(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		l.withFile(t, 3, create, "", func(r rank) {
			request, err := r.IWriteAtAll(r.ctx, int64(r.me)-1, text("x"))
			if r.me == 0 {
				r.ErrorIs(err, mpiio.ErrArg)
			} else if _, err = request.Wait(r.ctx); l.name != strict.name {
				r.ErrorIs(err, mpiio.ErrArg)
			}
			if err := r.Sync(r.ctx); l.name == strict.name {
				r.ErrorIs(err, mpiio.ErrArg, "a binding agrees at the next blocking collective")
			} else {
				r.NoError(err)
			}
		})
	})
}

func TestMismatchedCollectivesSayWhoCalledWhat(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		path := l.withFile(t, 3, create, "old", func(r rank) {
			notSame := func(err error, text string) {
				r.ErrorIs(err, mpiio.ErrNotSame)
				r.ErrorContains(err, text)
			}
			if r.me == 1 {
				notSame(failure(r.ReadAtAll(r.ctx, 0, text("x"))), "rank 0 called write_all, but rank 1 called read_at_all")
				notSame(r.Sync(r.ctx), "rank 0 called write_ordered, but rank 1 called sync")
			} else {
				notSame(failure(r.WriteAll(r.ctx, text("x"))), "rank 0 called write_all, but rank 1 called read_at_all")
				notSame(failure(r.WriteOrdered(r.ctx, text("x"))), "rank 0 called write_ordered, but rank 1 called sync")
			}
			notSame(r.SetSize(r.ctx, int64(r.me/2)), "rank 0 gave size 0, but rank 2 gave size 1")
			notSame(r.SetAtomicity(r.ctx, r.me == 0), "rank 0 gave true, but rank 1 gave false")
			_, err := r.SeekShared(r.ctx, int64(r.me), io.SeekStart)
			notSame(err, "offset")
			view := mpiio.View{Etype: datatype.Int, Filetype: datatype.Int, Datarep: []string{"native", "external32"}[r.me%2]}
			notSame(r.SetView(r.ctx, view), "rank 1 gave representation external32")
			r.Zero(r.value(r.Position()))
			r.NoError(r.Sync(r.ctx))
		})
		assert.Equal(t, "old", contents(t, path))
	})
}

func TestRankThatClosesEarlyStrandsNobody(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		path := filepath.Join(t.TempDir(), "data")
		l.must(t, 3, func(ctx context.Context, c *comm.Comm) error {
			f, err := mpiio.Open(ctx, c, path, create)
			if err != nil {
				return err
			}
			if c.Rank() == 1 {
				assert.ErrorIs(t, f.Close(ctx), mpiio.ErrNotSame)
			} else {
				assert.ErrorIs(t, failure(f.WriteAll(ctx, text("x"))), mpiio.ErrNotSame)
				assert.ErrorContains(t, f.Sync(ctx), "rank 1 has closed the file")
				assert.NoError(t, f.Close(ctx))
			}
			if f, err = mpiio.Open(ctx, c, path, create); err != nil {
				return err
			}
			return f.Close(ctx)
		})
	})
}

func TestOpenComparesModesAndFiles(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		folder := t.TempDir()
		in := func(name string) string { return filepath.Join(folder, name) }
		require.NoError(t, os.WriteFile(in("a"), nil, 0o600))
		require.NoError(t, os.WriteFile(in("b"), nil, 0o600))
		require.NoError(t, os.Symlink("a", in("link")))
		l.must(t, 3, func(ctx context.Context, c *comm.Comm) error {
			open := func(name string, mode mpiio.Mode) (*mpiio.File, error) {
				if c.Rank() != 2 {
					name, mode = "a", create
				}
				return mpiio.Open(ctx, c, in(name), mode)
			}
			_, err := open("a", mpiio.ReadOnly)
			assert.ErrorIs(t, err, mpiio.ErrNotSame)
			assert.ErrorContains(t, err, "rank 0 gave mode ReadWrite|Create, but rank 2 gave mode ReadOnly")
			_, err = open("a", mpiio.Create)
			assert.ErrorIs(t, err, mpiio.ErrAmode)
			for _, other := range []string{"b", "missing"} {
				_, err = open(other, create)
				assert.ErrorIs(t, err, mpiio.ErrNotSame)
				assert.ErrorContains(t, err, "rank 2 gave "+in(other))
			}
			f, err := open("link", create)
			if err != nil {
				return err
			}
			return f.Close(ctx)
		})
		assert.Equal(t, []string{"a", "b", "link"}, names(t, folder))
	})
}

func TestLostRankIsNamedAndTheFileStillCloses(t *testing.T) {
	losses := map[string]func(context.Context, *mpiio.File) error{
		"cancelled before": func(ctx context.Context, f *mpiio.File) error {
			cancelled, cancel := context.WithCancel(ctx)
			cancel()
			_, err := f.WriteAll(cancelled, text("x"))
			assert.ErrorIs(t, err, context.Canceled)
			return f.Close(ctx)
		},
		"returned": func(context.Context, *mpiio.File) error { return nil },
	}
	for name, lose := range losses {
		for _, l := range []launcher{oneNode, twoNodes} {
			t.Run(name+"/"+l.name, func(t *testing.T) {
				folder := t.TempDir()
				l.must(t, 4, func(ctx context.Context, c *comm.Comm) error {
					f, err := mpiio.Open(ctx, c, filepath.Join(folder, "data"), create|mpiio.DeleteOnClose)
					if err != nil {
						return err
					}
					if _, err := f.WriteShared(ctx, text("x")); err != nil {
						return err
					}
					if err := c.Barrier(ctx); err != nil {
						return err
					}
					if c.Rank() == 2 {
						return lose(ctx, f)
					}
					_, err = f.WriteAll(ctx, text("x"))
					assert.ErrorIs(t, err, mpiio.ErrProcAborted)
					assert.ErrorContains(t, err, "rank 2")
					assert.NoError(t, failure(f.WriteAt(ctx, 0, text("independent calls still work"))))
					return f.Close(ctx)
				})
				assert.Empty(t, names(t, folder))
			})
		}
	}
}

func TestCancellationDuringTheExchangeEndsItOnAllRanks(t *testing.T) {
	for _, l := range []launcher{oneNode, twoNodes} {
		path := filepath.Join(t.TempDir(), "data")
		l.must(t, 4, func(ctx context.Context, c *comm.Comm) error {
			mine, cancel := context.WithCancel(ctx)
			defer cancel()
			cancelling := faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
				if op.Kind == "write" && c.Rank() == 0 && op.Offset >= 128 {
					cancel()
				}
				return nil
			})
			f, err := mpiio.Open(ctx, c, path, create, smallWindows, mpiio.WithDriver(cancelling))
			if err != nil {
				return err
			}
			if err := f.SetView(ctx, interleaved(c, 4)); err != nil {
				return err
			}
			_, err = f.WriteAll(mine, mpiio.Slice(pattern(c.Rank(), 4096)))
			assert.ErrorIs(t, err, mpiio.ErrProcAborted)
			assert.ErrorContains(t, err, "rank 0")
			if err := f.Close(ctx); err != nil {
				return err
			}
			// The communicator lives on.
			if f, err = mpiio.Open(ctx, c, path, create); err != nil {
				return err
			}
			return f.Close(ctx)
		})
	}
}

func TestAbsentRankIsNamedInAWarning(t *testing.T) {
	t.Setenv("GOMPIO_STALL_WARNING", "50ms")
	log := captureLog(t)
	oneNode.withFile(t, 4, create, "", func(r rank) {
		if r.me == 3 {
			r.Eventually(func() bool { return log.String() != "" }, hang, 10*time.Millisecond)
			r.Regexp(`WARN.*rank.*\b3\b`, log.String())
		}
		r.NoError(r.Sync(r.ctx))
	})
}

func TestNestingPastTheLimitIsRefused(t *testing.T) {
	nested, err := datatype.Int, error(nil)
	for depth := 0; err == nil; depth++ {
		require.LessOrEqual(t, depth, datatype.MaxDepth)
		nested, err = datatype.Vector(1, 1, 2, nested)
	}
	assert.Equal(t, mpiio.ErrType, mpiio.ClassOf(err))
	assert.True(t, errors.Is(err, datatype.ErrTooDeep))
}

func TestImpatientWaitLeavesTheRequestRunning(t *testing.T) {
	path := oneNode.withFile(t, 2, create, "", func(r rank) {
		if r.me == 1 {
			r.barrier()
		}
		request, err := r.IWriteAtAll(r.ctx, int64(r.me), mpiio.Slice(pattern(r.me, 1)))
		r.NoError(err)
		if r.me == 0 {
			ended, end := context.WithCancel(r.ctx)
			end()
			r.ErrorIs(failure(request.Wait(ended)), context.Canceled)
			r.barrier()
		}
		r.moved(request.Wait(r.ctx))
	})
	assert.Equal(t, "ab", contents(t, path))
}

func TestBindingKeepsAFailureThatAnotherErrorHid(t *testing.T) {
	strict.withFile(t, 2, create, "", func(r rank) {
		_, err := r.IWriteAtAll(r.ctx, int64(10*r.me), text("x"))
		r.NoError(err)
		r.ErrorIs(r.SetSize(r.ctx, int64(r.me)-1), mpiio.ErrArg)
		r.ErrorIs(r.Sync(r.ctx), mpiio.ErrNoSpace)
		r.NoError(r.Sync(r.ctx))
	}, failing("write", 5, syscall.ENOSPC, switchedOn()))
}

func TestDeleteOnCloseRemovesTheFileThatWasOpened(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, errors.Join(os.MkdirAll("a/b", 0o700), os.Symlink("a/b", "link"), os.WriteFile("f", nil, 0o600)))
	oneNode.must(t, 1, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, "link/../f", create|mpiio.DeleteOnClose)
		return errors.Join(err, os.Chdir("a/b"), f.Close(ctx), os.Chdir("../.."))
	})
	assert.FileExists(t, "f")
	assert.NoFileExists(t, "a/f")
}
