package fs_test

import (
	"context"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/lustre/lustresim"
	"github.com/gompio/gompio/mpiio"
)

func nodeEach(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error) error {
	return comm.RunLocal(ctx, ranks, body, comm.WithNodes(func(rank int) int { return rank }))
}

func TestConformance(t *testing.T) {
	striped := []lustresim.Component{{StripeSize: 64 << 10, StripeCount: 4}}
	composite := append([]lustresim.Component{{End: 64 << 10, OnMDT: true}}, striped...)
	simulate := func(flock string, layout []lustresim.Component) driver.Driver {
		return lustresim.New(lustresim.Config{Flock: flock, Default: layout}).Driver()
	}
	long := []string{"core/ordered_without_aggregation", "core/sieving_loses_neighbour"}
	direct := mpiio.Info{"direct_read": "true", "direct_write": "true"}
	grouped, twoOpens := mpiio.Info{"gompio_lustre_group_lock": "true"}, []string{"clients/reopen/beside_an_open_handle"}
	for name, config := range map[string]conformance.Config{
		"afero":          {Driver: aferofs.New(afero.NewMemMapFs()), MaxFileSize: 64 << 20},
		"lustre":         {Driver: simulate("flock", striped), Start: nodeEach},
		"lustre noflock": {Driver: simulate("noflock", composite), Exclude: long},
		"lustre direct":  {Driver: simulate("flock", striped), Hints: direct, Patterns: []string{"core"}, Exclude: long},
		"lustre group":   {Driver: simulate("flock", striped), Hints: grouped, Start: nodeEach, Patterns: []string{"clients"}, Exclude: twoOpens},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config.Dir = "/scratch"
			summary, err := conformance.Check(t.Context(), config)
			require.NoError(t, err)
			assert.Positive(t, summary.Passed)
			t.Logf("%+v", summary)
		})
	}
}

// These two faults of an older library are what every driver has to get right first.
func TestAppendPositionAndSubarrayExtentOnEveryDriver(t *testing.T) {
	for _, d := range append(driver.All(), aferofs.New(afero.NewMemMapFs()), lustresim.New(lustresim.Config{}).Driver()) {
		summary, err := conformance.Check(t.Context(), conformance.Config{
			Driver: d, Dir: t.TempDir(), Patterns: []string{"core/append_then_position", "core/subarray_extent"},
		})
		assert.NoError(t, err, d.Name())
		assert.Equal(t, conformance.Summary{Passed: 2}, summary, d.Name())
	}
}
