//go:build integration

package main_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/testutil/peertest"
)

func TestManyRequests(t *testing.T) {
	eachHost(t, func(t *testing.T, h host) { h.pass(t, "testdata/special/many_requests.c", h.layouts()[0]) })
}

func TestDeviceBuffers(t *testing.T) {
	t.Parallel()
	const source = "testdata/device/buffers.c"
	program := mpich.compile(t, source)
	for kind, name := range map[string]string{"cuda": "libcuda.so.1", "rocm": "libamdhip64.so.6"} {
		t.Run(kind, func(t *testing.T) {
			runtime := filepath.Join(t.TempDir(), name)
			output, err := peertest.Try(t, jobLimit, "gcc", "-O1", "-shared", "-fPIC", "-o", runtime, "testdata/device/runtime.c")
			require.NoError(t, err, output)
			requireOK(t, mpich.run(t, ranksOf(t, source), "DEVICE_KIND="+kind, "DEVICE_RUNTIME="+runtime, mpich.preload(t), program, t.TempDir()))
		})
	}
}
