package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// asCommand makes the test binary act as gompio, which saves building it.
const asCommand = "GOMPIO_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	main()
	os.Exit(0)
}

type outcome struct {
	stdout, stderr string
	status         int
}

// commandFor takes a command line that is quoted as for a shell.
func commandFor(t *testing.T, line string) *exec.Cmd {
	t.Helper()
	args, err := shlex.Split(line)
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), self, args...)
	command.Env = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0")
	return command
}

func invoke(t *testing.T, line string) outcome {
	t.Helper()
	command := commandFor(t, line)
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		_, exited := errors.AsType[*exec.ExitError](err)
		require.True(t, exited, err)
	}
	return outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func outputOf(t *testing.T, line string) string {
	t.Helper()
	result := invoke(t, line)
	require.Zero(t, result.status, "%s: %s", line, result.stderr)
	return result.stdout
}

func TestVersionAndHelp(t *testing.T) {
	assert.Regexp(t, `^gompio \S+\n$`, outputOf(t, "--version"))
	assert.Contains(t, outputOf(t, ""), "Examples:")
	assert.Contains(t, outputOf(t, "bench --help"), "fabric")
}

func TestEveryCommandHasExamples(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		assert.NotEmpty(t, command.Short, command.Name())
		assert.Contains(t, command.Example, command.Name())
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(rootCommand)
	visit(benchCommand)
}

func TestCompletion(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish"} {
		assert.Contains(t, outputOf(t, "completion "+shell), "__complete")
	}
	assert.Contains(t, outputOf(t, "__complete bench f"), "fabric")
	assert.Contains(t, outputOf(t, "__complete view --stripe"), "--stripe-count")
}

func TestBadUsageFailsAndSaysWhy(t *testing.T) {
	for line, want := range map[string]string{
		"vieww":                  "Did you mean",
		"bench":                  "needs one of: fabric, io",
		"bench disk -n 2":        `unknown command "disk"`,
		"completion dos":         `unknown command "dos"`,
		"info --yaml":            "gompio info --help",
		"run -n 2":               "needs a program",
		"info /no/such/place":    "no such file",
		"view":                   "needs a datatype",
		"view --svg --json int":  "json",
		"view -n 0 int":          "number of ranks",
		"view --from rank*4 int": "no value in a flag",
		"view 'vector(1,2,int)'": "vector(count, length, stride, type)",
	} {
		result := invoke(t, line)
		assert.Equal(t, couldNotRun, result.status, line)
		assert.Empty(t, result.stdout, line)
		assert.Contains(t, result.stderr, want, line)
	}
}

func TestInfoAsJSON(t *testing.T) {
	var info struct {
		Providers []struct{ Name string }
		Place     struct{ Driver string }
	}
	require.NoError(t, json.Unmarshal([]byte(outputOf(t, "info --json nfs:"+t.TempDir())), &info))
	assert.Contains(t, info.Providers, struct{ Name string }{"tcp"})
	assert.Equal(t, "nfs", info.Place.Driver)
}
