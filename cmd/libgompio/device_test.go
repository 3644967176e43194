//go:build integration

package main_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// sharedLibrary builds a C file that needs no MPI.
func sharedLibrary(t *testing.T, source, name string) string {
	library := filepath.Join(t.TempDir(), name)
	output, err := exec.Command("gcc", "-O1", "-shared", "-fPIC", "-o", library, source, "-ldl").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return library
}

func TestDeviceBuffers(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) {
		const source = "testdata/device/buffers.c"
		program, layouts := h.compile(t, source, "-O1", "-ldl"), h.layouts()
		for i, runtime := range []struct{ kind, library string }{{"cuda", "libcuda.so.1"}, {"rocm", "libamdhip64.so.6"}} {
			t.Run(runtime.kind, func(t *testing.T) {
				library := sharedLibrary(t, "testdata/device/runtime.c", runtime.library)
				settings := []string{layouts[i%len(layouts)], "DEVICE_KIND=" + runtime.kind, "DEVICE_RUNTIME=" + library}
				requireOK(t, h.run(t, ranksOf(t, source), slices.Concat(settings, h.through(t), []string{program, t.TempDir()})...))
			})
		}
	})
}
