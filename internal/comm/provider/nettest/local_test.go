package nettest

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/comm/launch"
)

// A fabric is a provider with its settings.
type fabric struct {
	name, provider string
	settings       []string
}

var fabrics = []fabric{
	{"tcp", "tcp", nil},
	{"tcp compressed", "tcp", []string{"GOMPIO_TCP_COMPRESS=1"}},
}

func (f fabric) env(more ...string) []string {
	return slices.Concat([]string{"GOMPIO_PROVIDER=" + f.provider}, f.settings, more)
}

func onEachFabric(t *testing.T, test func(*testing.T, fabric)) {
	for _, f := range fabrics {
		t.Run(f.name, func(t *testing.T) { test(t, f) })
	}
}

func self(t *testing.T) string {
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

// runRanks starts the test binary as local processes, and returns their status and output.
func runRanks(t *testing.T, ranks int, env []string) (int, string) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	log, err := os.OpenFile(filepath.Join(t.TempDir(), "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer log.Close()
	status, err := launch.Run(ctx, launch.Job{Ranks: ranks, Command: []string{self(t)}, Env: env, Stdout: log, Stderr: log})
	output, readErr := os.ReadFile(log.Name())
	require.NoError(t, readErr)
	require.NoError(t, err, "%s", output)
	return status, string(output)
}

func TestTransportSuite(t *testing.T) {
	onEachFabric(t, func(t *testing.T, f fabric) {
		for ranks, nodes := range map[int]string{1: "[0]", 4: "[0 1 2 3]"} {
			status, output := runRanks(t, ranks, f.env("NETTEST_ROLE=suite"))
			assert.Zero(t, status, output)
			assert.Contains(t, output, "provider "+f.provider+" on nodes "+nodes)
		}
	})
}

func TestCoreConformance(t *testing.T) {
	status, output := runRanks(t, 4, fabrics[0].env("NETTEST_ROLE=conform", "NETTEST_DIR="+t.TempDir(), "NETTEST_PATTERNS=core"))
	assert.Zero(t, status, output)
	assert.Regexp(t, `[1-9]\d+ scenarios passed`, output)
}

var blameLine = regexp.MustCompile(`rank \d+ blames rank (\d+) after (\d+) ms`)

// assertBlamed checks that so many ranks named one of the culprits in time.
func assertBlamed(t *testing.T, output string, ranks int, culprits []string, limit time.Duration) {
	lines := blameLine.FindAllStringSubmatch(output, -1)
	assert.Len(t, lines, ranks, output)
	for _, line := range lines {
		assert.Contains(t, culprits, line[1], output)
		milliseconds, err := strconv.ParseInt(line[2], 10, 64)
		require.NoError(t, err)
		assert.Less(t, milliseconds, limit.Milliseconds(), output)
	}
}

func TestKilledRankIsNamed(t *testing.T) {
	onEachFabric(t, func(t *testing.T, f fabric) {
		status, output := runRanks(t, 4, f.env("NETTEST_ROLE=kill"))
		assert.NotZero(t, status)
		assertBlamed(t, output, 3, []string{"1"}, 2*time.Second)
	})
}
