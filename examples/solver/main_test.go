package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const asSolver = "SOLVER_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asSolver) != "" {
		main()
		return
	}
	m.Run()
}

func solve(t *testing.T, dir string, steps, ranks int) (lastLine, warnings string) {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), os.Args[0], "-dir", dir, "-steps", strconv.Itoa(steps), "-ranks", strconv.Itoa(ranks))
	command.Env, command.Stderr = append(os.Environ(), asSolver+"=1"), &stderr
	output, err := command.Output()
	require.NoError(t, err, stderr.String())
	return string(output), stderr.String()
}

func TestTheChecksumDependsOnTheStepAlone(t *testing.T) {
	want, _ := solve(t, t.TempDir(), 42, 1)
	require.Regexp(t, `^step 42 checksum [0-9a-f]{16}\n$`, want)

	dir := filepath.Join(t.TempDir(), "run")
	early, _ := solve(t, dir, 25, 6)
	assert.NotEqual(t, want[8:], early[8:])
	require.NoError(t, os.Truncate(dir+"/step-25/particles.Born/c.0", 100))
	got, warnings := solve(t, dir, 42, 5)
	assert.Equal(t, want, got)
	assert.Contains(t, warnings, "particles.Born")
	kept, err := filepath.Glob(dir + "/*")
	require.NoError(t, err)
	assert.Equal(t, []string{dir + "/step-30", dir + "/step-40", dir + "/step-42"}, kept)

	got, _ = solve(t, dir, 42, 2)
	assert.Equal(t, want, got)
	got, _ = solve(t, dir, 25, 3)
	assert.Equal(t, early, got)
}
