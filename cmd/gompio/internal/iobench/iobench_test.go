package iobench

import (
	"context"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
)

func runPlan(t *testing.T, plan *Plan, ranks int) (results []Result, err error) {
	err = comm.RunLocal(t.Context(), ranks, func(ctx context.Context, c *comm.Comm) error {
		return plan.Run(ctx, c, func(r Result) error { results = append(results, r); return nil })
	})
	return results, err
}

func TestEachKindOfAccessChecksOut(t *testing.T) {
	plan := &Plan{dir: t.TempDir(), repeats: 2, scale: 1, workloads: []workload{
		{"posix", func(p place) job { return p.slabs(1).through(posix) }},
		{"portable", func(p place) job { return p.slabs(1).represented("external32") }},
		{"collective", func(p place) job { return p.cyclic(1, 7) }},
		{"independent", func(p place) job { return p.cyclic(1, 8).through(independent) }},
		{"records", func(p place) job { return p.records(5, 16, collective).reopened(2) }},
		{"ordered", func(p place) job { return p.records(5, 16, ordered) }},
		{"shared", func(p place) job { return p.records(5, 16, shared) }},
	}}
	results, err := runPlan(t, plan, 3)
	require.NoError(t, err)
	require.Len(t, results, len(plan.workloads))
	assert.Regexp(t, `^posix {11}1\.00 +\d+\.\d{5} +\d+\.\d{5} +\d+$`, results[0].String())
	left, err := os.ReadDir(plan.dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestOneWrongWordFails(t *testing.T) {
	for _, a := range []access{collective, shared} {
		plan := &Plan{dir: t.TempDir(), repeats: 1, scale: 1, workloads: []workload{{"spoilt", func(p place) job {
			j := p.records(3, 16, a)
			j.words[20] += p.rank
			return j
		}}}}
		_, err := runPlan(t, plan, 2)
		assert.ErrorIs(t, err, ErrWrongData)
	}
}

func TestShortFileAndWrongReadFail(t *testing.T) {
	j, path := place{0, 1, 1}.records(1, 2, collective), filepath.Join(t.TempDir(), "short")
	require.NoError(t, os.WriteFile(path, binary.NativeEndian.AppendUint64(nil, 0), 0o600))
	assert.ErrorIs(t, j.checkFile(path), ErrWrongData)
	err := comm.RunLocal(t.Context(), 1, func(ctx context.Context, c *comm.Comm) error {
		return j.checkRead(ctx, c, []int64{0, ghost})
	})
	assert.ErrorIs(t, err, ErrWrongData)
}

func TestBadPlansAreRefused(t *testing.T) {
	dir := t.TempDir()
	_, err := NewPlan(dir, []string{"contig", "cyclic9"})
	assert.ErrorContains(t, err, `no workload "cyclic9"; there are: posix, contig`)
	_, err = NewPlan(filepath.Join(dir, "missing"), nil)
	assert.ErrorIs(t, err, os.ErrNotExist)
	t.Setenv("IOBENCH_REPS", "0")
	_, err = NewPlan(dir, nil)
	assert.ErrorContains(t, err, `IOBENCH_REPS="0"`)
}
