package await

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestWakePromptlyChangesOnlyTheSliceAndOnlyForAWhile(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	scheduling := func() unix.SchedAttr {
		attr, err := unix.SchedGetAttr(0, 0)
		require.NoError(t, err)
		return *attr
	}
	before := scheduling()
	want := before
	if before.Runtime != 0 && before.Policy == unix.SCHED_NORMAL { // Older kernels report no slice.
		want.Runtime = uint64(shortestSlice)
	}
	undo := WakePromptly()
	assert.Equal(t, want, scheduling())
	undo()
	assert.Equal(t, before, scheduling())
}
