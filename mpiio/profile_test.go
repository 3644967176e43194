package mpiio_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/profile"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

func profileInto(t *testing.T) (folder string) {
	folder = t.TempDir()
	t.Setenv(profile.Variable, folder)
	return folder
}

func onlyProfile(t require.TestingT, folder string) *profile.Job {
	require.Equal(t, []string{"profile-1.json"}, names(t, folder))
	job, damaged, err := profile.Parse([]byte(contents(t, filepath.Join(folder, "profile-1.json"))))
	require.NoError(t, err)
	require.Zero(t, damaged)
	return job
}

// delaying makes some kinds of driver call take longer.
func delaying(delay time.Duration, kinds string) mpiio.Option {
	return mpiio.WithDriver(faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
		if strings.Contains(kinds, op.Kind) {
			time.Sleep(delay)
		}
		return nil
	}))
}

func TestProfileCountsEveryCallAndItsPartsAddUp(t *testing.T) {
	const ranks, delay = 3, 20 * time.Millisecond
	eachLauncher(t, func(t *testing.T, l launcher) {
		folder := profileInto(t)
		var stats [ranks]mpiio.Stats
		var inCalls [ranks]time.Duration
		l.withFile(t, ranks, create, "", func(r rank) {
			start, data := time.Now(), mpiio.Slice(pattern(r.me, 4096))
			r.interleave(8)
			r.moved(r.WriteAll(r.ctx, data))
			r.NoError(r.Sync(r.ctx))
			r.moved(r.ReadAt(r.ctx, 0, text("12345678")))
			request, err := r.IWriteAt(r.ctx, 0, text("1234"))
			r.NoError(err)
			r.moved(request.Wait(r.ctx))
			inCalls[r.me], stats[r.me] = time.Since(start), r.Stats()
		}, delaying(delay, "read sync"), mpiio.WithInfo(mpiio.Info{"romio_cb_write": "enable"}))

		job := onlyProfile(t, folder)
		require.Len(t, job.Ranks, ranks)
		for i, rank := range job.Ranks {
			f := rank.Files[0]
			assert.False(t, rank.Partial)
			assert.Equal(t, map[string]string{"romio_cb_write": "enable"}, f.Hints)
			var inside profile.Times
			for name, bytes := range map[string]int64{"set_view": 0, "write_all": 4096, "sync": 0, "read_at": 8, "iwrite_at": 4} {
				assert.Equal(t, [2]int64{1, bytes}, [2]int64{f.Calls[name].Count, f.Calls[name].Bytes}, name)
				inside.Add(&f.Calls[name].Time)
			}
			assert.EqualValues(t, 512, f.Calls["write_all"].Pieces)
			assert.LessOrEqual(t, inside.Total(), inCalls[i])
			assert.GreaterOrEqual(t, f.Calls["read_at"].Time[profile.IO], delay)
			assert.GreaterOrEqual(t, inside[profile.Sync], delay)
			assert.Equal(t, stats[i].Sync, inside[profile.Sync])
			assert.Equal(t, stats[i].BytesRead+stats[i].BytesWritten, f.Total().Bytes)
			for phase, steps := range rank.Timeline.Rows {
				var sum int64
				for _, ns := range steps {
					sum += ns
				}
				assert.EqualValues(t, f.Total().Time[phase], sum, profile.Phase(phase))
			}
		}
	})
}

func TestProfileCountsAnOpenFromTheBindingsStart(t *testing.T) {
	folder, path, now := profileInto(t), filepath.Join(t.TempDir(), "data"), time.Now()
	starts := []time.Time{now.Add(-time.Hour), now}
	oneNode.must(t, 2, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, path, create, mpiio.WithStart(starts[c.Rank()]))
		if err != nil {
			return err
		}
		return f.Close(ctx)
	})
	early := onlyProfile(t, folder).Ranks[0]
	open := early.Files[0].Calls["open"]
	assert.GreaterOrEqual(t, open.Late[1], time.Hour)
	assert.GreaterOrEqual(t, open.Time[profile.Wait], time.Hour)
	assert.GreaterOrEqual(t, early.Elapsed, open.Time.Total())
}

func TestProfileHasTheRequestsThatOutliveTheBody(t *testing.T) {
	folder, path := profileInto(t), filepath.Join(t.TempDir(), "data")
	var f *mpiio.File
	oneNode.must(t, 1, func(ctx context.Context, c *comm.Comm) (err error) {
		if f, err = mpiio.Open(ctx, c, path, create, delaying(20*time.Millisecond, "write")); err == nil {
			_, err = f.IWriteAt(ctx, 0, text("1234"))
		}
		return err
	})
	rank := onlyProfile(t, folder).Ranks[0]
	assert.False(t, rank.Partial)
	assert.EqualValues(t, 4, rank.Files[0].Total().Bytes)
	_ = f.Close(t.Context()) // It has no group now, and only releases the file.
}

func TestAProfiledFileLendsNoDescriptor(t *testing.T) {
	for folder, want := range map[string]bool{"": true, t.TempDir(): false} {
		t.Setenv(profile.Variable, folder)
		oneNode.withFile(t, 1, create, "", func(r rank) {
			_, lent := r.Descriptor()
			r.Equal(want, lent)
		})
	}
}

func TestStatsShowTheTimeInSync(t *testing.T) {
	t.Setenv("GOMPIO_STATS", "1")
	log := captureLog(t)
	oneNode.withFile(t, 2, create, "", func(r rank) { r.NoError(r.Sync(r.ctx)) }, delaying(20*time.Millisecond, "sync"))
	_, after, _ := strings.Cut(log.String(), "max_sync=")
	spent, err := time.ParseDuration(strings.Fields(after)[0])
	require.NoError(t, err)
	assert.GreaterOrEqual(t, spent, 20*time.Millisecond)
}

func TestAProfileThatCannotBeWrittenCostsOneWarning(t *testing.T) {
	obstacle := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(obstacle, nil, 0o600))
	t.Setenv(profile.Variable, filepath.Join(obstacle, "folder"))
	log := captureLog(t)
	path := oneNode.withFile(t, 3, create, "", func(r rank) { r.moved(r.WriteOrdered(r.ctx, mpiio.Slice(pattern(r.me, 2)))) })
	assert.Equal(t, "aabbcc", contents(t, path))
	assert.Equal(t, 1, strings.Count(log.String(), "the profile cannot be written"))
}

func TestAJobKilledInsideACallLeavesAPartialProfile(t *testing.T) {
	const asVictim = "GOMPIO_TEST_STUCK_IN_SYNC"
	if os.Getenv(asVictim) != "" {
		oneNode.withFile(t, 2, create, "", func(r rank) {
			r.moved(r.WriteOrdered(r.ctx, text("data")))
			r.NoError(r.Sync(r.ctx))
		}, delaying(hang, "sync"))
		return
	}
	self, err := os.Executable()
	require.NoError(t, err)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		folder := t.TempDir()
		victim := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
		victim.Env = append(os.Environ(), asVictim+"=1", profile.Variable+"="+folder, "TMPDIR="+t.TempDir())
		require.NoError(t, victim.Start())
		stuck := func(t require.TestingT) {
			job := onlyProfile(t, folder)
			require.Len(t, job.Ranks, 2)
			for _, rank := range job.Ranks {
				require.True(t, rank.Partial)
				require.Len(t, rank.Pending, 1)
				require.Equal(t, "sync", rank.Pending[0].Call)
				require.EqualValues(t, 4, rank.Files[0].Total().Bytes)
			}
		}
		require.EventuallyWithT(t, func(t *assert.CollectT) { stuck(t) }, hang, 20*time.Millisecond)
		require.NoError(t, victim.Process.Signal(signal))
		require.ErrorContains(t, victim.Wait(), signal.String())
		stuck(t)
	}
}
