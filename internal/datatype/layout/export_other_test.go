//go:build !amd64

package layout

import "testing"

// EachKernel runs test with the only kernels that there are.
func EachKernel(t *testing.T, test func(*testing.T)) {
	t.Helper()
	test(t)
}
