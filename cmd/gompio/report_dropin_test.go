//go:build integration

package main

import (
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/internal/testutil/peertest"
)

// Without a profile these small writes never leave the drop-in's C code.
func TestReportOnTheDropIn(t *testing.T) {
	work := t.TempDir()
	library, folder := filepath.Join(work, "libgompio.so"), filepath.Join(work, "profiles")
	peertest.Go(t, "mpich", "build", "-tags", "mpi", "-buildmode=c-shared", "-o", library, "./cmd/libgompio")
	program := peertest.Compile(t, filepath.Join(peertest.Root(), "bench/findings/findings.c"))
	for _, twin := range []struct {
		name   string
		writes int
	}{{"faulty", 2 * 65536}, {"mended", 2}} {
		peertest.Run(t, "run", "mpich", "2", "LD_PRELOAD="+library, "GOMPIO_PROFILE="+folder,
			program, filepath.Join(work, "data"), "small-requests", twin.name)
		r := reportAsJSON(t, strconv.Quote(folder))
		assert.False(t, r.Partial)
		counts := map[string]int{}
		for _, calls := range r.Files[0].Calls {
			counts[calls.Name] = calls.Count
		}
		assert.Equal(t, map[string]int{"open": 2, "write_at": twin.writes, "close": 2}, counts)
		assert.Equal(t, twin.name == "faulty", slices.Contains(r.Findings, struct{ ID string }{"small-requests"}))
	}

	// Both jobs have started before either opens a file, so only their names tell them apart.
	const twoJobs = `for job in 1 2; do "$@" sh -c 'sleep 0.5; exec "$@"' - "$PROGRAM" "$DATA$job" many-opens mended & done; wait`
	folder = t.TempDir()
	peertest.Run(t, "env", "mpich", "env", "PROGRAM="+program, "DATA="+filepath.Join(work, "data"), "sh", "-c", twoJobs, "-",
		"mpiexec", "-launcher", "fork", "-localhost", "127.0.0.1", "-hosts", "127.0.0.1,127.0.0.2", "-n", "2",
		"env", "LD_PRELOAD="+library, "GOMPIO_PROFILE="+folder)
	for _, name := range []string{"profile-1.json", "profile-2.json"} {
		assert.Len(t, reportAsJSON(t, strconv.Quote(filepath.Join(folder, name))).Ranks, 2)
	}
}
