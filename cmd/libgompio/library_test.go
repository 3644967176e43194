//go:build integration

package main_test

import (
	"debug/elf"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/testutil/peertest"
)

// sourcesIn lists the programs of a folder of testdata. Each is built on case.h.
func sourcesIn(t *testing.T, folder string) []string {
	sources, err := filepath.Glob(filepath.Join("testdata", folder, "*.c"))
	require.NoError(t, err)
	require.NotEmpty(t, sources)
	return sources
}

func nameOf(source string) string { return strings.TrimSuffix(filepath.Base(source), ".c") }

func passFolder(t *testing.T, folder string) {
	eachHost(t, func(t *testing.T, h host) {
		for _, source := range sourcesIn(t, folder) {
			t.Run(nameOf(source), func(t *testing.T) {
				t.Parallel()
				layouts := h.layouts()
				if ranksOf(t, source) == 1 {
					layouts = layouts[:1]
				}
				h.pass(t, source, layouts...)
			})
		}
	})
}

func TestCases(t *testing.T)     { passFolder(t, "cases") }
func TestInterface(t *testing.T) { passFolder(t, "interface") }
func TestHazards(t *testing.T)   { passFolder(t, "hazards") }
func TestParity(t *testing.T)    { passFolder(t, "parity") }

// TestCluster needs ranks on separate clients of one file system. Under scripts/cephbed they are.
func TestCluster(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		for _, source := range sourcesIn(t, "cluster") {
			t.Run(nameOf(source), func(t *testing.T) {
				folder, client := t.TempDir(), []string{}
				if bed := os.Getenv("CEPHBED"); bed != "" {
					folder, client = filepath.Join(bed, "fs", string(h), nameOf(source)), []string{filepath.Join(bed, "host"), "env"}
					require.NoError(t, os.MkdirAll(folder, 0o777))
				}
				requireOK(t, h.run(t, ranksOf(t, source), append(client, h.preload(t), h.compile(t, source), folder)...))
			})
		}
	})
}

var cost = flag.Bool("cost", false, "also run the programs that compare times, which need a quiet machine")

func TestCost(t *testing.T) {
	if !*cost {
		t.Skip("a benchmark: pass -cost")
	}
	for _, h := range hosts() {
		for _, source := range sourcesIn(t, "cost") {
			t.Run(string(h)+"/"+nameOf(source), func(t *testing.T) { h.pass(t, source, h.layouts()[0]) })
		}
	}
}

func TestOpenMPIOnTwoNodes(t *testing.T) {
	t.Parallel()
	h := host("openmpi")
	run := func(source string, settings ...string) string {
		program := h.compile(t, source, "-rdynamic", "testdata/special/two_nodes.c")
		output := h.run(t, ranksOf(t, source), append(settings, "GOMPIO_VERBOSE=1", h.preload(t), program, t.TempDir())...)
		require.NotContains(t, output, "shared_pointer=memory")
		return output
	}
	const shared, noWindow = "testdata/cases/13_shared_pointer_basics.c", "no window for a shared counter"
	assert.Contains(t, run("testdata/interface/requests.c"), "algorithm=two_phase")
	assert.NotContains(t, run(shared), noWindow)
	assert.Contains(t, run(shared, "OMPI_MCA_osc=^sm,ucx,rdma"), noWindow)
}

// A host with no progress hook aggregates too, unless the user has fixed its thread level.
func TestProgressAcrossNodes(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		const source = "testdata/hazards/progress_in_host_calls.c"
		program := h.compile(t, source, "-rdynamic", "testdata/special/two_nodes.c")
		run := func(setting string) string {
			return h.run(t, ranksOf(t, source), slices.Concat([]string{setting}, h.through(t), []string{program, t.TempDir()})...)
		}
		assert.Contains(t, run("GOMPIO_VERBOSE=1"), "algorithm=two_phase")
		requireOK(t, run("MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_SINGLE"))
	})
}

func TestCyclesLeakNothing(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) { h.pass(t, "testdata/special/cycles.c", h.layouts()[0]) })
}

func TestManyRequests(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		const withWorkers = "ROMIO_FSTYPE_FORCE=nfs:"
		h.pass(t, "testdata/special/many_requests.c", append(h.layouts(), withWorkers)...)
	})
}

func TestTransferOver4GiB(t *testing.T) {
	t.Parallel()
	mpich.pass(t, "testdata/special/huge.c", mpich.layouts()[0])
}

func TestFullDisk(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		const source = "testdata/special/full_disk.c"
		program, folder := h.compile(t, source), t.TempDir()
		onSmallDisk := []string{"unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=1m small "$0" && exec "$@"`, folder}
		for _, layout := range h.layouts() {
			job := h.launcher(ranksOf(t, source), layout, h.preload(t), program, folder)
			output, err := peertest.Try(t, jobLimit, append(onSmallDisk, job...)...)
			require.NoError(t, err, output)
			requireOK(t, output)
			assert.Regexp(t, `neither waited for it nor closed its file.*no space left`, output)
		}
	})
}

func TestFinalizeCompletesTransfers(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		const source = "testdata/special/unclosed.c"
		program := h.compile(t, source)
		for _, layout := range h.layouts() {
			for _, level := range []string{"LEVEL=default", "MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_MULTIPLE"} {
				output := h.run(t, ranksOf(t, source), layout, level, h.preload(t), program, t.TempDir())
				requireOK(t, output)
				assert.NotContains(t, output, "not returned to mpool", "UCX found a window that nobody freed")
			}
		}
	})
}

// MPICH alone has few enough communicators to use up.
func TestOpenRecoversFromTooManyFiles(t *testing.T) {
	t.Parallel()
	mpich.pass(t, "testdata/special/crowd.c", mpich.layouts()...)
}

func TestFatalHandlerEndsTheJob(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		program := h.compile(t, "testdata/special/fatal.c")
		output, err := peertest.Try(t, jobLimit, h.launcher(2, h.preload(t), program, t.TempDir())...)
		require.Error(t, err, output)
		assert.Regexp(t, `gompio: fatal error: open .*case\.dat`, output)
	})
}

// The program checks that MPI_File_get_info has gompio_version.
func TestLinkedAhead(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		const source = "testdata/interface/lifetimes.c"
		folder := filepath.Dir(h.library(t))
		program := h.compile(t, source, "-L"+folder, "-Wl,-rpath,"+folder, "-lgompio")
		output := h.run(t, ranksOf(t, source), "GOMPIO_VERBOSE=1", program, t.TempDir())
		requireOK(t, output)
		assert.Contains(t, output, "provider=mpi")
	})
}

func fileFunctions(t *testing.T, library string) (names []string) {
	file, err := elf.Open(library)
	require.NoError(t, err)
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	require.NoError(t, err)
	pattern := regexp.MustCompile(`^P?MPIX?_(File_|Register_datarep)`)
	for _, symbol := range symbols {
		if symbol.Section != elf.SHN_UNDEF && pattern.MatchString(symbol.Name) {
			names = append(names, symbol.Name)
		}
	}
	return names
}

func TestExportsCoverTheHosts(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		theirs := fileFunctions(t, filepath.Join(h.prefix(t), "lib/libmpi.so"))
		require.Greater(t, len(theirs), 2*60)
		assert.Subset(t, fileFunctions(t, h.library(t)), theirs)
	})
}
