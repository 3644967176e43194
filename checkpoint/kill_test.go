//go:build integration

package checkpoint_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

const directoryVariable, lastVariable = "CHECKPOINT_TEST_DIRECTORY", "CHECKPOINT_TEST_LAST"

// killAtEveryCall runs a save in a process that gets SIGKILL at its first call of the file system, then
// in one that gets it at the second, and so on. Each has a directory of its own.
func killAtEveryCall(t *testing.T, prepare func(directory string), save func(directory string, deadly mpiio.Option) body, check func(directory string)) {
	if directory := os.Getenv(directoryVariable); directory != "" {
		last, _ := strconv.ParseInt(os.Getenv(lastVariable), 10, 64)
		var calls atomic.Int64
		require.NoError(t, comm.RunLocal(t.Context(), 2, save(directory, mpiio.WithDriver(faultfs.Wrap(ufs.New(), func(faultfs.Op) error {
			if calls.Add(1) > last {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
			return nil
		})))))
		return
	}
	t.Parallel()
	for last := 0; ; last++ {
		directory := t.TempDir()
		prepare(directory)
		victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = append(os.Environ(), directoryVariable+"="+directory, fmt.Sprint(lastVariable, "=", last))
		output, err := victim.CombinedOutput()
		if check(directory); err == nil {
			t.Logf("killed at each of %d calls", last)
			require.Greater(t, last, 10)
			return
		}
		require.ErrorContains(t, err, "killed", "%s", output)
	}
}

func TestKilledStore(t *testing.T) {
	killAtEveryCall(t, func(directory string) {
		require.NoError(t, os.CopyFS(directory+"/step-3", os.DirFS("testdata/format1/plain")))
	}, func(directory string, deadly mpiio.Option) body {
		return func(ctx context.Context, c *comm.Comm) error {
			return checkpoint.NewStore(c, directory, checkpoint.Keep(1), checkpoint.WithIO(deadly)).StartSave(ctx, 4, newState(c, 4).set())
		}
	}, func(directory string) {
		require.NoError(t, commonError(t, 3, resuming(directory, []int{3, 4}, nil)))
		for _, name := range filesIn(t, afero.NewOsFs(), directory) {
			require.Contains(t, []string{"step-3", "step-4"}, name)
			_, err := checkpoint.Verify(t.Context(), directory+"/"+name, nil)
			require.NoError(t, err)
		}
	})
}

func TestKilledSave(t *testing.T) {
	killAtEveryCall(t, func(directory string) {
		require.NoError(t, commonError(t, 1, saving(directory+name, cube, 0, 0)))
	}, func(directory string, deadly mpiio.Option) body {
		return saving(directory+name, cube, 1, 1000, deadly)
	}, func(directory string) {
		require.NoError(t, commonError(t, 1, verifying(directory+name, cube, 0, nil, 0, 1000)))
		require.NoError(t, commonError(t, 1, saving(directory+"/other.npy", cube, 0, 0)))
		assert.Equal(t, []string{"ck.npy", "other.npy"}, filesIn(t, afero.NewOsFs(), directory))
	})
}
