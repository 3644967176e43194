//go:build integration

package main_test

import "testing"

func TestWrapperOfLibcSeesEveryByte(t *testing.T) {
	wrapper := sharedLibrary(t, "testdata/libc/wrapper.c", "wrapper.so")
	eachHost(t, func(t *testing.T, h host) {
		program := h.compile(t, "testdata/libc/wrapped.c", "-ldl")
		for _, root := range []string{"", "/virtual"} {
			requireOK(t, h.run(t, 1, "ROOT="+root, h.preload(t)+":"+wrapper, program, t.TempDir()))
		}
	})
}
