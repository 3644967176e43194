//go:build integration

package mpi_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/peertest"
)

var (
	hosts     = flag.String("hosts", "mpich,openmpi", "the MPI libraries to test under, as scripts/peer names them")
	scenarios = flag.String("scenarios", "*", "the conformance scenarios to run")
)

const twoNodes = "MPIR_CVAR_NUM_CLIQUES=2"

// A program is a Go command built with the tag mpi.
type program struct{ host, path string }

func build(t *testing.T, host, source string) program {
	p := program{host, filepath.Join(t.TempDir(), "program")}
	peertest.Go(t, host, "build", "-tags", "mpi", "-o", p.path, source)
	return p
}

// try starts 4 ranks. The prefix holds VAR=VALUE settings, and then perhaps a wrapper command.
func (p program) try(t *testing.T, prefix []string, args ...string) (string, error) {
	launcher := []string{peertest.Script(), "run", p.host, "4"}
	return peertest.Try(t, 5*time.Minute, slices.Concat(launcher, prefix, []string{p.path}, args)...)
}

func (p program) passes(t *testing.T, mode, provider string, prefix ...string) string {
	output, err := p.try(t, prefix, mode, t.TempDir(), *scenarios)
	require.NoError(t, err, output)
	require.Regexp(t, provider+`: [1-9]\d+ passed`, output)
	return output
}

func TestProvider(t *testing.T) {
	for host := range strings.SplitSeq(*hosts, ",") {
		t.Run(host, func(t *testing.T) {
			job := build(t, host, "./comm/mpi/testdata/job")
			t.Run("world", func(t *testing.T) { job.passes(t, "world", "mpi") })
			t.Run("handles under MPI_Init", func(t *testing.T) { job.passes(t, "handles", "mpi") })
			t.Run("strict binding", func(t *testing.T) { job.passes(t, "binding", "binding") })
			t.Run("a failed rank ends the job", func(t *testing.T) {
				output, err := job.try(t, []string{twoNodes}, "deserter", t.TempDir())
				require.Error(t, err, output)
				assert.Contains(t, output, "rank 1 gives up")
			})
			if host == "mpich" {
				t.Run("world on two nodes", func(t *testing.T) { job.passes(t, "world", "mpi", twoNodes) })
				t.Run("handles on two nodes", func(t *testing.T) { job.passes(t, "handles", "mpi", twoNodes) })
			}
		})
	}
}
