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

	"github.com/gompio/gompio/internal/testutil/peertest"
)

var (
	hosts     = flag.String("hosts", "mpich,openmpi", "the MPI libraries to test under, as scripts/peer names them")
	scenarios = flag.String("scenarios", "core", "the conformance scenarios to run")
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
	ranks := "4"
	if args[0] == "binding" {
		ranks = "2" // MPI's blocking calls spin, and crawl where ranks outnumber cores.
	}
	launcher := []string{peertest.Script(), "run", p.host, ranks}
	return peertest.Try(t, 5*time.Minute, slices.Concat(launcher, prefix, []string{p.path}, args)...)
}

// passes runs the core scenarios, except that the hardest setting, plain MPI_Init on two nodes, runs all.
func (p program) passes(t *testing.T, mode, provider string, prefix ...string) string {
	pattern := *scenarios
	if mode == "handles" && slices.Contains(prefix, twoNodes) {
		pattern = "*"
	}
	output, err := p.try(t, prefix, mode, t.TempDir(), pattern)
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
			t.Run("a rank may outlast the others", func(t *testing.T) {
				output, err := job.try(t, nil, "straggler")
				require.NoError(t, err, output)
				assert.Contains(t, output, "rank 0 is still here")
			})
			if host == "openmpi" {
				t.Run("ranks in separate containers", func(t *testing.T) {
					output := job.passes(t, "handles", "mpi", "GOMPIO_VERBOSE=1", "OMPI_MCA_smsc=^cma", "unshare", "--map-root-user")
					assert.Contains(t, output, "sharing memory through the host's windows")
				})
			}
			if host == "mpich" {
				t.Run("world on two nodes", func(t *testing.T) { job.passes(t, "world", "mpi", twoNodes) })
				t.Run("handles on two nodes", func(t *testing.T) { job.passes(t, "handles", "mpi", twoNodes) })
			}
		})
	}
}

func TestCheckpointMatchesOneProcess(t *testing.T) {
	alone := filepath.Join(t.TempDir(), "alone.npy")
	output, err := peertest.Try(t, 5*time.Minute, "go", "-C", peertest.Root(), "run", "./examples/checkpoint", alone)
	require.NoError(t, err, output)
	want, err := os.ReadFile(alone)
	require.NoError(t, err)
	for host := range strings.SplitSeq(*hosts, ",") {
		t.Run(host, func(t *testing.T) {
			example := build(t, host, "./examples/checkpoint")
			for _, layout := range []string{"MPIR_CVAR_NUM_CLIQUES=1", twoNodes} {
				name := filepath.Join(t.TempDir(), "job.npy")
				output, err := example.try(t, []string{layout, "GOMPIO_VERBOSE=1"}, name)
				require.NoError(t, err, output)
				assert.Regexp(t, `provider=mpi .* ranks=4`, output)
				got, err := os.ReadFile(name)
				require.NoError(t, err)
				assert.True(t, bytes.Equal(want, got), "the files differ")
			}
		})
	}
}
