package disk

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestAZombiesDraftGoesAtOnce(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "1000")
	require.NoError(t, child.Start())
	target, err := Locate(t.TempDir()+"/set", "", nil)
	require.NoError(t, err)
	its := newToken()
	its.Process = uint32(child.Process.Pid)
	draft := target.leftover(partial, its)
	require.NoError(t, draft.Mkdir())

	_, err = target.Parent().Sweep()
	require.NoError(t, err)
	require.DirExists(t, draft.String())

	require.NoError(t, child.Process.Kill())
	require.NoError(t, unix.Waitid(unix.P_PID, child.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil))
	_, err = target.Parent().Sweep()
	require.NoError(t, err)
	require.NoDirExists(t, draft.String())
	require.Error(t, child.Wait())
}
