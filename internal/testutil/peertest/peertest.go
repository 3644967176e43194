// Package peertest lets integration tests use a real MPI library through scripts/peer.
package peertest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Long enough for the first use to install the library.
const timeout = 8 * time.Minute

// Root returns the repository's folder. It needs no Go on PATH.
var Root = sync.OnceValue(func() string {
	folder, err := os.Getwd()
	for ; err == nil && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
	}
	panic("the tests must run inside the repository")
})

// Script returns the path of scripts/peer.
func Script() string { return filepath.Join(Root(), "scripts/peer") }

// stoppable returns a command that is asked to stop when ctx ends, so that a launcher takes its ranks with it.
func stoppable(ctx context.Context, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, args...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 30 * time.Second
	return command
}

// Run runs scripts/peer and returns its standard output, trimmed. Any failure ends the test.
func Run(t *testing.T, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	command := stoppable(ctx, Script(), args...)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	require.NoError(t, err, "peer %v\n%s%s", args, stdout, &stderr)
	return strings.TrimSpace(string(stdout))
}

// Try runs a command that launches a job, and returns all its output. Passing limit ends the test.
func Try(t *testing.T, limit time.Duration, command ...string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	output, err := stoppable(ctx, command[0], command[1:]...).CombinedOutput()
	require.NoError(t, ctx.Err(), "%v did not end within %v:\n%s", command, limit, output)
	return string(output), err
}

// Compile builds a C program against MPICH and returns its path.
func Compile(t *testing.T, source string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	Run(t, "cc", "mpich", "-O1", "-Wall", "-Werror", "-o", program, source)
	return program
}

// Go runs the go command in the repository's folder, with that MPI's mpicc as the C compiler.
func Go(t *testing.T, mpi string, args ...string) {
	t.Helper()
	compiler := filepath.Join(Run(t, "prefix", mpi), "bin/mpicc")
	Run(t, append([]string{"env", mpi, "env", "CC=" + compiler, "CGO_ENABLED=1", "go", "-C", Root()}, args...)...)
}
