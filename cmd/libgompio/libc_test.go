//go:build integration

package main_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWrapperOfLibcSeesEveryByte(t *testing.T) {
	wrapper := filepath.Join(t.TempDir(), "wrapper.so")
	output, err := exec.Command("gcc", "-shared", "-fPIC", "-o", wrapper, "testdata/libc/wrapper.c", "-ldl").CombinedOutput()
	require.NoError(t, err, "%s", output)
	eachHost(t, func(t *testing.T, h host) {
		program := h.compile(t, "testdata/libc/wrapped.c", "-ldl")
		for _, root := range []string{"", "/virtual"} {
			requireOK(t, h.run(t, 1, "ROOT="+root, h.preload(t)+":"+wrapper, program, t.TempDir()))
		}
	})
}
