//go:build integration

package main_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/testutil/peertest"
)

// sameFile runs a client with the host's engine and with gompio, and compares the files that it
// wrote. Given a folder, client returns a command that writes the named file there.
func (h host) sameFile(t *testing.T, ranks int, name string, client func(folder string) []string) {
	write := func(through ...string) (output string, contents []byte) {
		folder := t.TempDir()
		output = h.run(t, ranks, slices.Concat([]string{"GOMPIO_STATS=1"}, through, client(folder))...)
		contents, err := os.ReadFile(filepath.Join(folder, name))
		require.NoError(t, err, output)
		return output, contents
	}
	output, want := write()
	require.NotContains(t, output, "gompio: statistics")
	require.NotEmpty(t, want)
	output, got := write(h.through(t)...)
	require.Regexp(t, `gompio: statistics file=\S*`+regexp.QuoteMeta(name)+` .*bytes_written=[1-9]\d{3}`, output, "gompio did the I/O")
	require.True(t, bytes.Equal(want, got), "the files differ")
}

func (h host) sameOutput(t *testing.T, ranks int, command ...string) {
	h.sameFile(t, ranks, "out", func(folder string) []string { return append(command, filepath.Join(folder, "out")) })
}

// HDF5 and PnetCDF are installed for MPICH only.
const mpich host = "mpich"

func TestMpi4py(t *testing.T) {
	t.Parallel()
	for _, h := range []host{mpich, "openmpi-python"} {
		t.Run(string(h), func(t *testing.T) { h.sameOutput(t, 3, "python", "testdata/clients/mpi4py_client.py") })
	}
}

func TestH5py(t *testing.T) {
	t.Parallel()
	mpich.sameOutput(t, 4, "python", "testdata/clients/h5py_client.py")
}

func TestH5perf(t *testing.T) {
	t.Parallel()
	mpich.sameFile(t, 4, "#pio_tmp_1.mpio", func(folder string) []string {
		return []string{
			"env", "HDF5_NOCLEANUP=1", "HDF5_PARAPREFIX=" + folder, "h5perf", "--api=mpiio,phdf5", "--collective", "--interleaved",
			"--num-bytes=64K", "--block-size=1K", "--min-xfer-size=16K", "--max-xfer-size=16K", "--min-num-processes=4", "--debug=v",
		}
	})
}

func TestPnetCDF(t *testing.T) {
	t.Parallel()
	mpich.sameOutput(t, 3, mpich.compile(t, "testdata/clients/pnetcdf_client.c", "-lpnetcdf"))
}

// There is no file to compare with, since MPICH crashes on this program without the library.
func TestSessions(t *testing.T) {
	var want []byte
	for i := range uint32(3 * 500) {
		want = binary.NativeEndian.AppendUint32(want, i)
	}
	eachHost(t, func(t *testing.T, h host) {
		name := filepath.Join(t.TempDir(), "out")
		h.run(t, 3, h.preload(t), h.compile(t, "testdata/special/session.c"), name)
		got, err := os.ReadFile(name)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func (h host) compileFortran(t *testing.T, client string, flags ...string) string {
	folder := t.TempDir()
	program := filepath.Join(folder, "program")
	peertest.Run(t, append([]string{"env", string(h), "mpifort", "-J" + folder, "-o", program, "testdata/clients/" + client}, flags...)...)
	return program
}

func TestFortranInclude(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		h.sameOutput(t, 4, h.compileFortran(t, "fortran_client.F90", "-fallow-argument-mismatch"))
	})
}

// Debian's gfortran cannot read the modules of the MPICH package, which a later release wrote.
func TestFortran2008(t *testing.T) {
	t.Parallel()
	h := host("openmpi")
	h.sameOutput(t, 4, h.compileFortran(t, "fortran_client.F90", "-DF08"))
}

func TestFortranDatarep(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		name := filepath.Join(t.TempDir(), "out")
		h.run(t, 1, h.preload(t), h.compileFortran(t, "datarep_client.f90"), name)
		contents, err := os.ReadFile(name)
		require.NoError(t, err)
		require.Equal(t, "ABC", string(contents))
	})
}

// Open MPI 5 has no C++ binding, and Intel's runtime comes without the header.
func TestCXX(t *testing.T) {
	t.Parallel()
	for _, h := range hosts() {
		if !slices.Contains([]host{mpich, "debian-mpich", "debian-openmpi"}, h) {
			continue
		}
		t.Run(string(h), func(t *testing.T) {
			program := filepath.Join(t.TempDir(), "program")
			peertest.Run(t, "c++", string(h), "-o", program, "testdata/clients/cxx_client.cc")
			requireOK(t, h.run(t, 1, append(h.through(t), program, filepath.Join(t.TempDir(), "out"))...))
		})
	}
}

func TestConformance(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		layouts := h.layouts() // two nodes under MPICH, and one under Open MPI
		launch := strings.Join([]string{peertest.Script(), "run", string(h), "{n}", layouts[len(layouts)-1], h.preload(t)}, " ")
		args := []string{"env", string(h), "go", "run", "../gompio", "conform", "--mpicc", "mpicc", "--launch", launch, "--dir", t.TempDir()}
		if h != "openmpi" { // The scenario makes no file call: MPICH's own MPI_Type_get_extent fails it.
			args = append(args, "--exclude", "types/bounds/marked_member")
		}
		output := peertest.Run(t, args...)
		require.Contains(t, output, "component: gompio")
		require.Regexp(t, `\d{3} passed, 0 failed`, output)
	})
}
