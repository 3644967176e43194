package conformance_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/fstest"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/conformance/gorun"
	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
	"github.com/gompio/gompio/internal/testutil/commtest"
)

func twoNodes(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error) error {
	return comm.RunLocal(ctx, ranks, body, comm.WithNodes(func(rank int) int { return rank % 2 }))
}

// Each run is compared with both. It may differ from the recording only where ROMIO is
// listed as deviating, or where the model allows anything.
func TestGompioAgreesWithTheModelAndTheRecording(t *testing.T) {
	t.Parallel()
	runner := gorun.Runner{Dir: t.TempDir()}
	require.NoError(t, runner.Local(t.Context(), builtIn(t), func(c *suite.Case, run *trace.Trace) bool {
		result := c.Judge(run, model.Conventional)
		assert.Equal(t, suite.Pass, result.Status, "%v", result)
		require.NotNil(t, c.ROMIO, c.Name)
		if c.Judge(c.ROMIO, model.Conventional).Status == suite.Pass {
			for _, d := range c.Judge(run, model.Required).Differences {
				assert.Equal(t, model.Unspecified, c.Prediction.Calls[d.Key][d.Field].Level, "%s: %+v", c.Name, d)
			}
		}
		return true
	}))
}

func TestGompioPassesUnderRandomHints(t *testing.T) {
	for name, config := range map[string]conformance.Config{
		"one node":         {HintSeed: 1},
		"two nodes":        {HintSeed: 2, Start: twoNodes},
		"strict transport": {HintSeed: 3, Start: commtest.Strict},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config.Dir, config.Exclude = t.TempDir(), []string{"core/ordered_without_aggregation", "core/sieving_loses_neighbour"}
			summary, err := conformance.Check(t.Context(), config)
			require.NoError(t, err)
			assert.Equal(t, conformance.Summary{Passed: len(builtIn(t)) - len(config.Exclude)}, summary)
			left, err := os.ReadDir(config.Dir)
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}

func TestCheckJobUsesEachRanksPathAndSkipsWhatNeedsMoreRanks(t *testing.T) {
	shared, links := t.TempDir(), t.TempDir()
	rankDir := func(rank int) string { return filepath.Join(links, strconv.Itoa(rank)) }
	for rank := range 3 {
		require.NoError(t, os.Symlink(shared, rankDir(rank)))
	}
	require.NoError(t, comm.RunLocal(t.Context(), 3, func(ctx context.Context, job *comm.Comm) error {
		summary, err := conformance.CheckJob(ctx, job, conformance.Config{RankDir: rankDir, Patterns: []string{"append/read_only"}})
		assert.Equal(t, conformance.Summary{Passed: 3, Skipped: 1}, summary)
		return err
	}))
}

func TestARunThatSkipsEverythingDoesNotPass(t *testing.T) {
	summary, err := conformance.Check(t.Context(), conformance.Config{Patterns: []string{"core/offsets_past_4gib"}, MaxFileSize: 1 << 20})
	assert.Equal(t, conformance.Summary{Skipped: 1}, summary)
	assert.ErrorContains(t, err, "nothing was checked")
}

// appending is a driver with the classic bug: every write goes to the end of the file.
type (
	appending     struct{ driver.Driver }
	appendingFile struct{ driver.File }
)

func (d appending) Open(name string, options driver.OpenOptions) (driver.File, error) {
	file, err := d.Driver.Open(name, options)
	return appendingFile{file}, err
}

func (f appendingFile) WriteAt(p []byte, _ int64) (int, error) {
	size, err := f.Size()
	if err != nil {
		return 0, err
	}
	return f.File.WriteAt(p, size)
}

func TestCheckExplainsADriversBug(t *testing.T) {
	summary, err := conformance.Check(t.Context(), conformance.Config{
		Driver:   appending{aferofs.New(afero.NewMemMapFs())},
		Patterns: []string{"core/append_then_position", "core/append_is_not_o_append", "core/offsets_past_4gib"}, MaxFileSize: 1 << 20,
	})
	assert.Equal(t, conformance.Summary{Passed: 1, Failed: 1, Skipped: 1}, summary)
	assert.ErrorContains(t, err, "FAIL core/append_is_not_o_append")
	assert.ErrorContains(t, err, "size: got 14, want 11")
}

func TestAHangFailsOneScenario(t *testing.T) {
	t.Parallel()
	const text = `gompio-scenarios 1
scenario deadlock
  ranks 2
  recv 1-rank
  send 1-rank
scenario fine
  ranks 2
  open rdwr create
`
	config := conformance.Config{
		Driver:  aferofs.New(afero.NewMemMapFs()), // a busy disk must not look like a hang
		Timeout: 2 * time.Second, Scenarios: fstest.MapFS{"a.scenario": {Data: []byte(text)}},
	}
	require.NoError(t, comm.RunLocal(t.Context(), 3, func(ctx context.Context, job *comm.Comm) error {
		summary, err := conformance.CheckJob(ctx, job, config)
		assert.Equal(t, conformance.Summary{Passed: 1, Failed: 1}, summary)
		assert.ErrorContains(t, err, "a.scenario:4: rank 0: recv 1-rank\n      outcome: got hang")
		return nil
	}))
}
