package mpiio_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/comm/launch"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

// victimFolder turns the test binary into a rank of TestKilledRank.
const victimFolder = "GOMPIO_TEST_KILL_IN"

func runHelperRank() {
	if folder := os.Getenv(victimFolder); folder != "" {
		if err := comm.Run(context.Background(), 1, func(ctx context.Context, c *comm.Comm) error {
			return writeUntilKilled(ctx, c, folder)
		}); err != nil {
			fmt.Println("failed:", err)
		}
		os.Exit(0)
	}
}

// Rank 2 kills itself in the middle of the exchange, while it holds a lock.
func writeUntilKilled(ctx context.Context, c *comm.Comm, folder string) error {
	deadly := faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
		if c.Rank() == 2 && op.Kind == "write" && op.Offset > 10000 {
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		return nil
	})
	info := mpiio.Info{"cb_buffer_size": "256", "cb_nodes": "4"}
	f, err := mpiio.Open(ctx, c, filepath.Join(folder, "data"), create, mpiio.WithDriver(deadly), mpiio.WithInfo(info))
	if err != nil {
		return err
	}
	if err := errors.Join(failure(f.WriteShared(ctx, text("x"))), f.SetView(ctx, interleaved(c, 8))); err != nil {
		return err
	}
	// Twice the promised 2 s leaves room for a busy machine, and is within the launcher's grace.
	patient, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	_, err = f.WriteAll(patient, mpiio.Slice(pattern(c.Rank(), 4096)))
	if lost, ok := errors.AsType[*mpiio.Error](err); ok {
		fmt.Printf("%v names rank %d; close: %v\n", lost.Class, lost.Rank, f.Close(ctx))
	}
	return nil
}

func TestKilledRankIsNamedAndLeavesNothing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("process ranks need Linux")
	}
	folder := t.TempDir()
	self, err := os.Executable()
	require.NoError(t, err)
	var output bytes.Buffer
	status, err := launch.Run(t.Context(), launch.Job{
		Ranks: 4, Command: []string{self}, Env: []string{victimFolder + "=" + folder}, Stdout: &output, Stderr: os.Stderr,
	})
	require.NoError(t, err)
	require.Equal(t, 128+int(syscall.SIGKILL), status)
	require.Equal(t, 3, strings.Count(output.String(), "MPI_ERR_PROC_ABORTED names rank 2; close: <nil>\n"), output.String())
	require.Equal(t, []string{"data"}, names(t, folder))
	require.NotContains(t, strings.Join(names(t, "/dev/shm"), " "), "gompio")
}
