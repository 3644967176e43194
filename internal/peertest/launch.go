package peertest

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
)

// Root returns the repository's folder.
func Root() string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "../..")
}

// Script returns the path of scripts/peer.
func Script() string { return filepath.Join(Root(), "scripts/peer") }

// Go runs the go command in the repository's folder, with that MPI's mpicc as the C compiler.
func Go(t *testing.T, mpi string, args ...string) {
	t.Helper()
	compiler := filepath.Join(Run(t, "prefix", mpi), "bin/mpicc")
	Run(t, append([]string{"env", mpi, "env", "CC=" + compiler, "CGO_ENABLED=1", "go", "-C", Root()}, args...)...)
}

// Try runs a command that launches a job, and returns all its output. A job that hangs is asked to
// stop after limit, so that the launcher takes its ranks with it.
func Try(t *testing.T, limit time.Duration, command ...string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	job := exec.CommandContext(ctx, command[0], command[1:]...)
	job.Cancel = func() error { return job.Process.Signal(syscall.SIGTERM) }
	job.WaitDelay = 5 * time.Second
	output, err := job.CombinedOutput()
	if ctx.Err() != nil {
		t.Fatalf("%v did not end within %v:\n%s", command, limit, output)
	}
	return string(output), err
}
