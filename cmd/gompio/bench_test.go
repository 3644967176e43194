package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/cmd/gompio/internal/fabricbench"
)

const quickFabric = "bench fabric --max-size 1KiB --time 1ms"

func TestBenchIOPrintsALineAndProfiles(t *testing.T) {
	t.Setenv("IOBENCH_REPS", "1")
	dir := t.TempDir()
	profile := filepath.Join(dir, "cpu")
	output := outputOf(t, "bench io -n 2 --cpuprofile "+strconv.Quote(profile)+" "+strconv.Quote(dir)+" shared")
	assert.Regexp(t, `^shared +2\.44 +\d+\.\d{5} +\d+\.\d{5} +\d+\n$`, output)
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{profile + ".0.prof", profile + ".1.prof"}, left)
}

func TestBenchJoinsTheLaunchersJob(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	launcher := "run -n 3 " + strconv.Quote(self) + " "
	var report fabricbench.Report
	require.NoError(t, json.Unmarshal([]byte(outputOf(t, launcher+quickFabric+" --all-pairs --json")), &report))
	assert.Equal(t, 3, report.Ranks)
	assert.Len(t, report.Pairs, 3)

	result := invoke(t, launcher+quickFabric+" -n 2")
	assert.NotZero(t, result.status)
	assert.Contains(t, result.stderr, "-n 2, but the launcher started 3 ranks")
}

func TestBenchUsesTheProviderAskedFor(t *testing.T) {
	for _, provider := range []string{"local", "tcp"} {
		t.Setenv("GOMPIO_PROVIDER", provider)
		assert.Contains(t, outputOf(t, quickFabric), "# provider "+provider+", between ranks 0 and 1 of 2")
	}
}

func TestBenchRefusesBadUsage(t *testing.T) {
	for line, want := range map[string]string{
		"bench io . cyclic9":           `no workload "cyclic9"`,
		"bench io /no/such/place":      "no such file",
		"bench io -n 0 .":              "at least 1 rank",
		"bench fabric -n 1":            "at least 2 ranks",
		"bench fabric --max-size 2TiB": "--max-size",
		"bench fabric --time 0":        "--time",
	} {
		result := invoke(t, line)
		assert.Equal(t, couldNotRun, result.status, line)
		assert.Contains(t, result.stderr, want, line)
	}
}
