//go:build integration

package checkpoint_test

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

const victimVariable = "CHECKPOINT_TEST_VICTIM"

var victimShape = []int{101, 99, 97}

func TestKilledSavesLeaveAWholeCheckpoint(t *testing.T) {
	if name := os.Getenv(victimVariable); name != "" {
		for i := range 1000 {
			start := time.Now()
			require.NoError(t, comm.RunLocal(t.Context(), 4, saving(name, victimShape, 1, i%2)))
			fmt.Println(int64(time.Since(start)))
		}
		return
	}
	directory, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	name := filepath.Join(directory, "ck.npy")
	var interrupted int
	for range 25 {
		killDuringSave(t, name, 2*random.Float64())
		require.NoError(t, comm.RunLocal(t.Context(), 1, verifying(name, victimShape, 0, mpiio.WithInfo(nil), 0, 1)))
		files := filesIn(t, afero.NewOsFs(), directory)
		require.LessOrEqual(t, len(files), 3, files)
		interrupted += len(files) / 3
	}
	t.Logf("%d kills left a draft", interrupted)
	assert.Positive(t, interrupted)
	require.NoError(t, comm.RunLocal(t.Context(), 2, saving(name, victimShape, 0, 0)))
	assert.Equal(t, []string{"ck.npy"}, filesIn(t, afero.NewOsFs(), directory))
}

// killDuringSave lets a process save once, and kills it after so many more saves' time.
func killDuringSave(t *testing.T, name string, saves float64) {
	t.Helper()
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimVariable+"="+name)
	output, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	var oneSave time.Duration
	_, err = fmt.Fscan(bufio.NewReader(output), &oneSave)
	require.NoError(t, err)
	time.Sleep(time.Duration(saves * float64(oneSave)))
	require.NoError(t, victim.Process.Kill())
	require.ErrorContains(t, victim.Wait(), "killed")
}
