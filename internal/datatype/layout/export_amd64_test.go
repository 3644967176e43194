package layout

import "testing"

// EachKernel runs test with the processor's best kernels, and then without those that need masks.
func EachKernel(t *testing.T, test func(*testing.T)) {
	t.Helper()
	t.Run("best", test)
	defer func(best bool) { useMasks = best }(useMasks)
	useMasks = false
	t.Run("portable", test)
}
