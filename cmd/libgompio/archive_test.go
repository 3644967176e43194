//go:build integration

package main_test

import (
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

// inArchive returns the path of one of the archive's files.
func inArchive(t *testing.T, name string) string {
	if *archive == "" {
		t.Skip("needs -archive, which .ci/steps/archive.sh gives")
	}
	return filepath.Join(*archive, name)
}

func output(t *testing.T, command ...string) string {
	t.Helper()
	text, err := peertest.Try(t, jobLimit, command...)
	require.NoError(t, err, text)
	return text
}

func archiveVersion(t *testing.T) string {
	version := strings.Fields(output(t, inArchive(t, "gompio"), "--version"))[1]
	require.Contains(t, filepath.Base(*archive), "gompio-"+version+"-linux")
	return version
}

// Each host gets its build through a script, and so the cases do not pass on the host's own I/O.
func TestArchiveServesEachHost(t *testing.T) {
	version := archiveVersion(t)
	eachHost(t, func(t *testing.T, h host) {
		const source = "testdata/cases/42_nonblocking_collective_pair.c"
		script := filepath.Join(t.TempDir(), "job")
		require.NoError(t, os.WriteFile(script, []byte(`cd / && env "$@"`), 0o700))
		text := h.run(t, ranksOf(t, source), slices.Concat([]string{"ROMIO_PRINT_HINTS=1"}, h.through(t), []string{script, h.compile(t, source), t.TempDir()})...)
		assert.Regexp(t, `key = gompio_version +value = `+regexp.QuoteMeta(version), text)
		assert.NotContains(t, text, "WARN gompio")
	})
}

func TestArchiveNeedsNoMPI(t *testing.T) {
	builds, err := filepath.Glob(inArchive(t, "lib/gompio/*.so"))
	require.NoError(t, err)
	require.Len(t, builds, 4)
	for _, build := range builds {
		requireNoMPINeeded(t, build)
	}
}

// The loader has the names of all builds, and mpi4py calls what it finds.
func TestArchiveBuildsHaveTheSameFileCalls(t *testing.T) {
	all := fileFunctions(t, inArchive(t, "lib/libgompio.so"))
	all = slices.DeleteFunc(all, func(name string) bool { return strings.Contains(name, "MPIX_") })
	for _, abi := range []string{"mpich", "mpi-abi", "openmpi4", "openmpi5"} {
		assert.Subset(t, fileFunctions(t, inArchive(t, "lib/gompio/"+abi+".so")), all, abi)
	}
}

func TestArchiveIsVisibleToWrappersOfLibc(t *testing.T) {
	command := inArchive(t, "bin/gompio")
	counter := sharedLibrary(t, "testdata/special/count_libc.c", "counter.so")
	text := mpich.run(t, 1, "LD_PRELOAD="+counter, "ROMIO_PRINT_HINTS=1", command, "exec", mpich.compile(t, "testdata/special/contiguous.c"), t.TempDir())
	assert.Contains(t, text, "gompio_version")
	assert.Regexp(t, `libc: read 8388908 written 8388908 syncs [1-9]`, text)
}

func TestArchiveWorksFromAFolderWithSpaces(t *testing.T) {
	moved := filepath.Join(t.TempDir(), "my tools")
	output(t, "cp", "-a", inArchive(t, "."), moved)
	program := mpich.compile(t, "testdata/special/contiguous.c")
	assert.Contains(t, mpich.run(t, 1, "ROMIO_PRINT_HINTS=1", filepath.Join(moved, "gompio"), "exec", program, t.TempDir()), "gompio_version")
}

func withoutMPI(t *testing.T, source string, flags ...string) string {
	program := filepath.Join(t.TempDir(), "program")
	require.NoError(t, os.WriteFile(program+".c", []byte(source), 0o600))
	output(t, append([]string{"gcc", "-o", program, program + ".c"}, flags...)...)
	return program
}

func TestArchiveStartsASanitizedProgram(t *testing.T) {
	command := inArchive(t, "bin/gompio")
	output(t, "env", "ASAN_OPTIONS=detect_leaks=0", command, "exec", withoutMPI(t, "int main() { return 0; }", "-fsanitize=address"))
}

// Serial builds of solvers bring such a library.
func TestArchiveLeavesStubsOfMPIAlone(t *testing.T) {
	command := inArchive(t, "bin/gompio")
	stubs := withoutMPI(t, "int MPI_Init() { return 7; }", "-shared", "-fPIC")
	output(t, command, "exec", withoutMPI(t, "int MPI_Init(); int main() { return MPI_Init(0, 0) != 7; }", stubs))
}

func TestArchiveRefusesAStaticMPI(t *testing.T) {
	command := inArchive(t, "bin/gompio")
	program := withoutMPI(t, "int PMPI_File_open() { return 0; } int main() { return PMPI_File_open(); }")
	text, err := peertest.Try(t, jobLimit, command, "exec", program)
	require.EqualError(t, err, "exit status 2")
	assert.Contains(t, text, "linked in statically")
}

func TestArchiveModuleFindsTheCommandAndItsPage(t *testing.T) {
	script := `eval "$(tclsh /usr/lib/*/modulecmd.tcl sh use "$0")"; eval "$(tclsh /usr/lib/*/modulecmd.tcl sh load gompio)"
		gompio --version && man --warnings gompio`
	text := output(t, "sh", "-ec", script, inArchive(t, "share/modulefiles"))
	assert.True(t, strings.HasPrefix(text, "gompio "+archiveVersion(t)+"\n"), text)
	assert.NotContains(t, text, "warning")
	_, help, _ := strings.Cut(output(t, inArchive(t, "gompio"), "--help"), "Available Commands:\n")
	help, _, _ = strings.Cut(help, "\n\n")
	for line := range strings.Lines(help) {
		if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
			assert.Regexp(t, `(?m)^ +`+name+`\b`, text)
		}
	}
}
