package mpiio_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/mpiio"
)

func writeInterleaved(r rank) {
	r.interleave(1)
	r.moved(r.WriteAll(r.ctx, mpiio.Slice(pattern(r.me, 2))))
}

// openError opens on two ranks, and returns rank 1's error.
func openError(t *testing.T, name string, options ...mpiio.Option) (failure error) {
	oneNode.must(t, 2, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, name, create, options...)
		if c.Rank() == 1 {
			failure = err
		}
		if err != nil {
			return nil
		}
		return f.Close(ctx)
	})
	return failure
}

func TestBadHintWarnsOnceAndChangesNoData(t *testing.T) {
	for _, c := range []struct{ key, value, warning string }{
		{"cb_buffer_size", "0", "cb_buffer_size"},
		{"cb_buffer_size", "-1", "cb_buffer_size"},
		{"cb_buffer_size", "abc", "abc"},
		{"cb_node", "2", "did you mean cb_nodes?"},
	} {
		log, hint := captureLog(t), mpiio.Info{c.key: c.value}
		path := twoNodes.withFile(t, 3, create, "", func(r rank) {
			r.NoError(r.SetInfo(r.ctx, hint))
			writeInterleaved(r)
		}, mpiio.WithInfo(hint))
		assert.Equal(t, "abcabc", contents(t, path))
		assert.Equal(t, 1, strings.Count(log.String(), "WARN"), log.String())
		assert.Contains(t, log.String(), c.warning)

		err := openError(t, path, mpiio.WithInfo(hint), mpiio.WithInfo(mpiio.Info{"gompio_strict_hints": "true"}))
		assert.ErrorIs(t, err, mpiio.ErrInfoValue)
		assert.ErrorContains(t, err, c.warning)
	}
}

func TestInfoReportsWhatIsInEffectAndComesBackQuietly(t *testing.T) {
	log := captureLog(t)
	hints := filepath.Join(t.TempDir(), "hints")
	require.NoError(t, os.WriteFile(hints, []byte("cb_buffer_size 1M\nromio_cb_read disable\n"), 0o600))
	t.Setenv("ROMIO_HINTS", hints)
	twoNodes.withFile(t, 3, create, "", func(r rank) {
		info := r.Info()
		r.Subset(info, mpiio.Info{
			"cb_buffer_size": "16777216", "cb_nodes": "3", "romio_cb_read": "disable", "romio_aggregator_list": "0 1 2",
			"romio_visibility_immediate": "true", "gompio_provider": "local",
		})
		r.NotContains(info, "nc_header_align_size")
		r.NoError(r.SetInfo(r.ctx, info))
		r.Equal(info, r.Info())

		r.NoError(r.SetInfo(r.ctx, mpiio.Info{"cb_config_list": "*:1"}))
		r.Equal("0 1", r.Info()["romio_aggregator_list"])
		host, err := os.Hostname()
		r.NoError(err)
		r.NoError(r.SetInfo(r.ctx, mpiio.Info{"cb_config_list": host + ":2,*:0"}))
		r.Equal("0 1 2", r.Info()["romio_aggregator_list"])
	}, mpiio.WithInfo(mpiio.Info{"cb_buffer_size": "16M", "cb_nodes": "7", "nc_header_align_size": "1"}))
	assert.Empty(t, log.String())
}

func TestHintsThatDifferBetweenRanksFollowRankZero(t *testing.T) {
	log := captureLog(t)
	path := oneNode.withFile(t, 3, create, "", func(r rank) {
		r.NoError(r.SetInfo(r.ctx, mpiio.Info{"cb_buffer_size": []string{"4", "5", "6"}[r.me]}))
		r.Equal("4", r.Info()["cb_buffer_size"])
		writeInterleaved(r)
	})
	assert.Equal(t, "abcabc", contents(t, path))
	assert.Equal(t, 1, strings.Count(log.String(), "differs between ranks"))
}

func TestHintForcesEitherPath(t *testing.T) {
	for value, twoPhaseCalls := range map[string]int64{"enable": 1, "disable": 0} {
		for _, piece := range []int64{1, 1 << 20} {
			oneNode.withFile(t, 2, create, "", func(r rank) {
				r.interleave(piece)
				r.moved(r.WriteAll(r.ctx, mpiio.Slice(pattern(r.me, 1<<20))))
				r.Equal(twoPhaseCalls, r.Stats().TwoPhaseCalls)
			}, mpiio.WithInfo(mpiio.Info{"romio_cb_write": value}))
		}
	}
}

func TestForcedChoicesAreNeverSwapped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ck-12:30.dat")
	err := openError(t, path, mpiio.WithInfo(mpiio.Info{"gompio_algorithm": "vulcan"}))
	assert.ErrorIs(t, err, mpiio.ErrInfoValue)
	assert.ErrorContains(t, err, "two_phase, independent")
	assert.ErrorContains(t, openError(t, path, mpiio.WithInfo(mpiio.Info{"gompio_driver": "zfs"})), "there are ")
	assert.ErrorIs(t, openError(t, "nfs:"+path, mpiio.WithDriver(ufs.New())), mpiio.ErrArg)
	assert.NoFileExists(t, path)

	assert.NoError(t, openError(t, "UFS:"+path))
	assert.NoError(t, mpiio.Rename(path, "ufs:"+path+".old"))
	assert.NoError(t, mpiio.Delete(path+".old"))
	assert.ErrorIs(t, mpiio.Delete(path+".old"), mpiio.ErrNoSuchFile)

	oneNode.withFile(t, 2, create, "", func(r rank) {
		r.NoError(r.SetAtomicity(r.ctx, true))
		_, err := r.WriteAll(r.ctx, text("x"))
		r.ErrorIs(err, mpiio.ErrUnsupportedOperation)
		r.ErrorContains(err, "atomic mode")
	}, mpiio.WithInfo(mpiio.Info{"gompio_algorithm": "two_phase"}))
}

func TestEngineExplainsItself(t *testing.T) {
	log := captureLog(t)
	t.Setenv("GOMPIO_VERBOSE", "1")
	t.Setenv("GOMPIO_STATS", "1")
	twoNodes.withFile(t, 3, create, "", writeInterleaved, remote(ufs.New()))
	for _, said := range []string{
		"provider=local", "driver=ufs", `aggregators="0 1"`, "window=", "algorithm=two_phase", "estimated direct",
		"bytes_written=6", "write_requests=1", "slowest_rank=",
	} {
		assert.Contains(t, log.String(), said)
	}
}
