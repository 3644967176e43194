//go:build integration

package main_test

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/testutil/peertest"
)

func requireNoMPINeeded(t *testing.T, library string) {
	file, err := elf.Open(library)
	require.NoError(t, err)
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	require.NoError(t, err)
	for _, symbol := range symbols {
		if symbol.Section == elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) != elf.STB_WEAK {
			assert.NotRegexp(t, `(?i)mpi`, symbol.Name, "add it to weak.h")
		}
	}
	needed, err := file.ImportedLibraries()
	require.NoError(t, err)
	assert.Subset(t, []string{"libc.so.6", "libdl.so.2", "libpthread.so.0", "libresolv.so.2"}, needed)
}

func TestProcessWithoutMPIIsLeftAlone(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		requireNoMPINeeded(t, h.library(t))
		look := []string{"sh", "-c", `grep -E '^(Threads|SigCgt)' /proc/$$/status; ulimit -n`}
		few := []string{"prlimit", "--nofile=500:", "env", "LD_BIND_NOW=1"}
		want, err := peertest.Try(t, jobLimit, slices.Concat(few, look)...)
		require.NoError(t, err, want)
		got, err := peertest.Try(t, jobLimit, slices.Concat(few, h.through(t), look)...)
		require.NoError(t, err, got)
		assert.Equal(t, want, got)
	})
}

// Go would raise the limit, which breaks select.
func TestDescriptorLimitStays(t *testing.T) {
	t.Parallel()
	script := "from mpi4py import MPI; import resource, sys; MPI.File.Open(MPI.COMM_SELF, sys.executable).Close(); " +
		"print(resource.getrlimit(resource.RLIMIT_NOFILE)[0])"
	assert.Equal(t, "500\n", mpich.run(t, 1, "prlimit", "--nofile=500:", "env", mpich.preload(t), "python", "-c", script))
}

func TestSmallAddressSpaceStopsOnlyFileCalls(t *testing.T) {
	t.Parallel()
	limited := []string{"prlimit", "--as=900000000", "env", mpich.preload(t), mpich.compile(t, "testdata/special/messages_first.c"), t.TempDir()}
	output, err := peertest.Try(t, jobLimit, mpich.launcher(1, limited...)...)
	require.Error(t, err, output)
	assert.Contains(t, output, "messages work")
	assert.Contains(t, output, "ulimit -v")
}

func TestLibraryForAnotherMPISaysSo(t *testing.T) {
	t.Parallel()
	for ours, theirs := range map[host]host{"mpich": "openmpi-python", "openmpi": "mpich"} {
		inC := theirs.compile(t, "testdata/cases/02_append_is_not_o_append.c")
		for _, program := range [][]string{{inC}, {"python", "testdata/clients/mpi4py_client.py"}} {
			job := theirs.launcher(1, slices.Concat([]string{ours.preload(t)}, program, []string{filepath.Join(t.TempDir(), "out")})...)
			output, err := peertest.Try(t, jobLimit, job...)
			require.EqualError(t, err, "exit status 1", output)
			assert.Contains(t, output, "built for another MPI")
		}
	}
}

func TestOpenMPIReportsTheProgramsCrash(t *testing.T) {
	t.Parallel()
	h := host("openmpi")
	program := h.compile(t, "testdata/special/crash.c", "-rdynamic")
	output, err := peertest.Try(t, jobLimit, h.launcher(1, slices.Concat([]string{"prlimit", "--core=0", "env"}, h.through(t), []string{program, t.TempDir()})...)...)
	require.Error(t, err, output)
	assert.Contains(t, output, "Failing at address: 0x8")
	assert.Contains(t, output, "program(run+")
	assert.NotContains(t, output, "goroutine")
}
