package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func scenarioFolder(t *testing.T, body string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mine.scenario"), []byte("gompio-scenarios 1\n"+body), 0o644))
	return dir
}

func TestConformPassesTheCoreCasesOnGoroutinesAndProcesses(t *testing.T) {
	for provider, flag := range map[string]string{"local": "--provider local", "shm": "--provider shm"} {
		got := invoke(t, "conform core --dir "+t.TempDir()+" "+flag)
		require.Zero(t, got.status, got.stdout, got.stderr)
		assert.Contains(t, got.stdout, provider+" provider")
		assert.Equal(t, 43, strings.Count(got.stdout, "\nPASS core/"))
		assert.True(t, strings.HasSuffix(got.stdout, "\n43 passed, 0 failed\n"), got.stdout)
	}
}

func TestConformReportsAFailureAndHonoursABaseline(t *testing.T) {
	folder := scenarioFolder(t, "scenario mine/deadlock\nranks 2\nrecv 1-rank\nsend 1-rank\n")
	line, baseline := "conform mine --timeout 200ms --scenarios "+folder, filepath.Join(folder, "old.json")
	got := invoke(t, line+" --json="+baseline)
	assert.Equal(t, 1, got.status)
	assert.Regexp(t, `(?s)\nFAIL mine/deadlock\n.*mine.scenario:4: rank 0: recv.*got hang, want a return.*rule: .*\nhang or crash\n +1  recv hangs\n.*gompio conform repro --scenarios '/.*' mine/deadlock\n\n0 passed, 1 failed\n$`, got.stdout)

	got = invoke(t, line+" --json --baseline "+baseline)
	assert.Zero(t, got.status)
	var report struct{ Failed int }
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	assert.Equal(t, 1, report.Failed)

	got = invoke(t, line+" --junit --provider shm")
	assert.Equal(t, 1, got.status)
	assert.Equal(t, 1, strings.Count(got.stdout, "<failure "), got.stdout)
}

func TestConformSaysWhyItCouldNotRun(t *testing.T) {
	for arguments, want := range map[string]string{
		"no_such_name": `no scenario matches "no_such_name"`,
		"--scenarios " + scenarioFolder(t, "scenario s\nopen rdrw"): "mine.scenario:3:",
		"core --dir " + filepath.Join(t.TempDir(), "missing"):       "no such file",
		"core --driver floppy":                        "floppy",
		"core --hint cb_nodes":                        "key=value",
		"core --mpicc true":                           "launch",
		"core --mpicc true --launch true":             "{n}",
		"core --mpicc no-such-cc --launch 'true {n}'": "no-such-cc",
		"core --mpicc false --launch 'true {n}'":      "compiling",
		"core --mpicc true --launch 'true {n}'":       "made no program",
		`core --mpicc "sh -c 'for last; do :; done; : > $last' sh" --launch 'false {n}'`: "did not start 2 ranks",
		"core --json out.json":    "--json=FILE",
		"core --json=a --junit=a": "one place",
		"core --json=" + filepath.Join(t.TempDir(), "missing", "r.json"): "cannot write",
		"fuzz --count 0": "would check nothing",
		"s --provider shm --scenarios " + scenarioFolder(t, "scenario s\nranks 5\nbarrier"): "nothing was checked",
		"repro core": "matches 43 scenarios",
		"record --scenarios " + scenarioFolder(t, "scenario s\nfile 1"): "only ROMIO",
	} {
		got := invoke(t, "conform "+arguments)
		assert.Equal(t, couldNotRun, got.status, arguments)
		assert.Contains(t, got.stderr, want, arguments)
	}
}

func TestConformStopsAndClearsUpWhenItsOutputIsClosed(t *testing.T) {
	for _, line := range []string{"conform core", "conform fuzz --count 1000000"} {
		dir := t.TempDir()
		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		require.NoError(t, reader.Close())
		var stderr strings.Builder
		command := commandFor(t, line+" --dir "+dir)
		command.Stdout, command.Stderr = writer, &stderr
		assert.EqualError(t, command.Run(), "exit status 2")
		assert.Contains(t, stderr.String(), "broken pipe")
		assert.NoError(t, errors.Join(writer.Close(), os.Remove(dir)))
	}
}

// The compiler's child holds a pipe, whose end shows that it has gone.
func TestConformEndsTheWholeCompilerOnASignal(t *testing.T) {
	dir, pipe := t.TempDir(), filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	var stderr strings.Builder
	command := commandFor(t, `conform core --launch 'true {n}' --mpicc "sh -c 'sleep 900 > `+pipe+`; true'" --dir `+dir)
	command.Stderr = &stderr
	require.NoError(t, command.Start())
	child, err := os.Open(pipe)
	require.NoError(t, err)
	defer child.Close()
	require.NoError(t, command.Process.Signal(syscall.SIGTERM))
	_, err = io.ReadAll(child)
	require.NoError(t, err)
	assert.EqualError(t, command.Wait(), "exit status 2")
	assert.Contains(t, stderr.String(), "terminated")
	assert.NoError(t, os.Remove(dir))
}

func TestConformReproAndFuzz(t *testing.T) {
	assert.Contains(t, invoke(t, "conform repro core/append_then_position").stdout, "MPI_MODE_WRONLY | MPI_MODE_APPEND")
	got := invoke(t, "conform fuzz --seed 5 --count 20 --dir "+t.TempDir())
	assert.Zero(t, got.status, got.stdout)
	assert.Contains(t, got.stdout, "\n20 passed, 0 failed\n")
}
