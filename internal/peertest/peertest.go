// Package peertest lets integration tests use a real MPI library through scripts/peer.
package peertest

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Long enough for the first use to install the library.
const timeout = 8 * time.Minute

// Run runs scripts/peer and returns its standard output, trimmed. Any failure ends the test.
func Run(t *testing.T, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	_, thisFile, _, _ := runtime.Caller(0)
	command := exec.CommandContext(ctx, filepath.Join(filepath.Dir(thisFile), "../../scripts/peer"), args...)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	require.NoError(t, err, "peer %v\n%s%s", args, stdout, &stderr)
	return strings.TrimSpace(string(stdout))
}

// Compile builds a C program against MPICH and returns its path.
func Compile(t *testing.T, source string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	Run(t, "cc", "mpich", "-O1", "-Wall", "-Werror", "-o", program, source)
	return program
}
