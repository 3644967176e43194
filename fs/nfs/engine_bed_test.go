//go:build nfsbed

package nfs_test

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

// onTwoClients makes a node of each mount, and deals the ranks to them in turn.
func onTwoClients(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error) error {
	return comm.RunLocal(ctx, ranks, body, comm.WithNodes(func(rank int) int { return rank % 2 }))
}

func directoryOf(mount string, rank int) string { return "/mnt/" + mount + []string{"a", "b"}[rank%2] }

func spread(mount string) conformance.Config {
	return conformance.Config{Start: onTwoClients, RankDir: func(rank int) string { return directoryOf(mount, rank) }}
}

func TestConformance(t *testing.T) {
	// An emulated machine is slow, so only one version gets the whole suite.
	for mount, patterns := range map[string][]string{"v3": {"clients", "core"}, "v4": nil} {
		t.Run(mount, func(t *testing.T) {
			config := spread(mount)
			// These make thousands of tiny writes. The driver suite has the same races in brief.
			config.Patterns, config.Exclude = patterns, []string{"core/ordered_without_aggregation", "core/sieving_loses_neighbour"}
			summary, err := conformance.Check(t.Context(), config)
			require.NoError(t, err)
			assert.Positive(t, summary.Passed)
			assert.Zero(t, summary.Skipped)
			t.Logf("%+v", summary)
		})
	}
}

func TestPlainCallsFailConformance(t *testing.T) {
	for _, mount := range []string{"v3", "v4"} {
		config := spread(mount)
		config.Driver = faultfs.Naive()
		config.Patterns = []string{"core/size_and_preallocate_sizes"}
		summary, err := conformance.Check(t.Context(), config)
		assert.Positive(t, summary.Failed, mount)
		assert.ErrorContains(t, err, "core/size_and_preallocate_sizes", "a stale size")
		t.Logf("%s: %+v", mount, summary)
	}
}

// withFile runs two ranks on a new file, each through its own directory.
func withFile(t *testing.T, directories [2]string, body func(ctx context.Context, rank int, f *mpiio.File)) {
	require.NoError(t, onTwoClients(t.Context(), 2, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, directories[c.Rank()]+"/"+t.Name(), mpiio.ReadWrite|mpiio.Create|mpiio.DeleteOnClose)
		if err != nil {
			return err
		}
		assert.Contains(t, f.Info()["romio_filesystem_type"], "NFS")
		body(ctx, c.Rank(), f)
		return f.Close(ctx)
	}))
}

// shareOnePage has two ranks write alternate bytes, and checks what the server holds.
func shareOnePage(ctx context.Context, t *testing.T, rank int, f *mpiio.File) {
	for i := range 4 {
		_, readErr := f.ReadAt(ctx, int64(rank), mpiio.Slice(make([]byte, 1))) // would cache the page
		_, writeErr := f.WriteAt(ctx, int64(2*i+rank), mpiio.Slice([]byte{"ab"[rank]}))
		assert.NoError(t, errors.Join(readErr, writeErr, f.Group().Barrier(ctx)))
	}
	assert.NoError(t, errors.Join(f.Sync(ctx), f.Group().Barrier(ctx)))
	stored, err := os.ReadFile("/export/big/" + t.Name())
	assert.NoError(t, err)
	assert.Equal(t, "abababab", string(stored))
}

func TestMountWithoutLocks(t *testing.T) {
	withFile(t, [2]string{"/mnt/nolocka", "/mnt/nolockb"}, func(ctx context.Context, rank int, f *mpiio.File) {
		shareOnePage(ctx, t, rank, f)
		err := f.SetAtomicity(ctx, true)
		assert.ErrorIs(t, err, mpiio.ErrUnsupportedOperation)
		assert.ErrorContains(t, err, "nolock")
	})
}

func TestRankOnTheServer(t *testing.T) {
	withFile(t, [2]string{"/export/big", "/mnt/v4b"}, func(ctx context.Context, rank int, f *mpiio.File) {
		shareOnePage(ctx, t, rank, f)
	})
}

func TestEveryRankLearnsOfAFullDisk(t *testing.T) {
	withFile(t, [2]string{"/mnt/smalla", "/mnt/smallb"}, func(ctx context.Context, rank int, f *mpiio.File) {
		_, err := f.WriteAtAll(ctx, int64(rank*overflow/2), mpiio.Slice(make([]byte, overflow/2)))
		assert.ErrorIs(t, err, mpiio.ErrNoSpace)
	})
}
