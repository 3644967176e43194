//go:build integration

package ceph_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/ceph"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

const (
	piece, pieces = 1 << 10, 16 << 10
	patience      = time.Minute
)

// signal reaches some of the bed's own processes.
func signal(t *testing.T, s syscall.Signal, names ...string) {
	for _, name := range names {
		text, err := os.ReadFile(inBed(t, "state/%s.pid", name))
		assert.NoError(t, err)
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); assert.NoError(t, err) {
			assert.NoError(t, syscall.Kill(pid, s), name)
		}
	}
}

// A writingJob is two ranks in a collective write, a sync and a close.
type writingJob struct {
	name     string
	done     chan struct{}
	outcomes [2]error

	mutex sync.Mutex
	log   strings.Builder
}

func (j *writingJob) Write(p []byte) (int, error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.log.Write(p)
}

// startWriting calls harm just before the second request of the rank on the second client.
func startWriting(t *testing.T, name string, clients [2]int, harm func()) *writingJob {
	j, previous := &writingJob{name: name, done: make(chan struct{})}, slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(j, nil)))
	t.Cleanup(func() { slog.SetDefault(previous) })
	t.Setenv("GOMPIO_STALL_WARNING", "1s")
	names := [2]string{inBed(t, "%d/%s", clients[0], name), inBed(t, "%d/%s", clients[1], name)}
	var mutex sync.Mutex
	writes := 0
	watched := faultfs.Wrap(ceph.New(), func(op faultfs.Op) error {
		mutex.Lock()
		defer mutex.Unlock()
		if op.Kind == "write" && op.Name == names[1] {
			if writes++; writes == 2 {
				harm()
			}
		}
		return nil
	})
	go func() {
		defer close(j.done)
		assert.NoError(t, onTwoClients(context.Background(), 2, func(ctx context.Context, c *comm.Comm) error {
			j.outcomes[c.Rank()] = writeInterleaved(ctx, c, names[c.Rank()], mpiio.WithDriver(watched))
			return nil
		}))
	}()
	return j
}

func writeInterleaved(ctx context.Context, c *comm.Comm, name string, option mpiio.Option) error {
	f, err := mpiio.Open(ctx, c, name, mpiio.WriteOnly|mpiio.Create, option, mpiio.WithInfo(mpiio.Info{"cb_nodes": "2", "cb_buffer_size": "4194304"}))
	if err != nil {
		return err
	}
	filetype := datatype.Must(datatype.Vector(pieces, piece, 2*piece, datatype.Byte))
	err = f.SetView(ctx, mpiio.View{Displacement: int64(c.Rank() * piece), Etype: datatype.Byte, Filetype: filetype})
	if err == nil {
		_, err = f.WriteAll(ctx, mpiio.Slice(bytes.Repeat([]byte{"ab"[c.Rank()]}, piece*pieces)))
	}
	return errors.Join(err, f.Sync(ctx), f.Close(ctx))
}

func (j *writingJob) awaitStallWarning(t *testing.T) {
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		j.mutex.Lock()
		defer j.mutex.Unlock()
		assert.Regexp(t, `WARN.*(stall|wait).*/`+j.name, j.log.String(), "a warning must name the file")
	}, patience, 100*time.Millisecond)
}

func (j *writingJob) await(t *testing.T) {
	select {
	case <-j.done:
	case <-time.After(patience):
		require.Fail(t, "the calls did not end")
	}
}

// TestFailures destroys the bed, which needs CLIENTS=3.
func TestFailures(t *testing.T) {
	t.Run("object servers pause", func(t *testing.T) {
		j := startWriting(t, "paused", [2]int{0, 1}, func() { signal(t, syscall.SIGSTOP, "osd.0", "osd.1") })
		j.awaitStallWarning(t)
		signal(t, syscall.SIGCONT, "osd.0", "osd.1")
		j.await(t)
		require.NoError(t, errors.Join(j.outcomes[:]...))
		stored, err := os.ReadFile(inBed(t, "2/paused"))
		require.NoError(t, err)
		assert.True(t, string(stored) == strings.Repeat(strings.Repeat("a", piece)+strings.Repeat("b", piece), pieces))
	})
	t.Run("a client dies", func(t *testing.T) {
		j := startWriting(t, "orphaned", [2]int{0, 2}, func() {
			signal(t, syscall.SIGKILL, "client.2")
			// The other client might wait for its capabilities until its session times out.
			output, err := exec.Command("ceph", "tell", "mds.a", "client", "evict", "client_metadata.mount_point="+inBed(t, "2")).CombinedOutput()
			assert.NoError(t, err, "%s", output)
		})
		j.await(t)
		for _, outcome := range j.outcomes {
			assert.ErrorContains(t, outcome, "rank 1")
		}
	})
	t.Run("an object server dies", func(t *testing.T) {
		j := startWriting(t, "stuck", [2]int{0, 1}, func() { signal(t, syscall.SIGKILL, "osd.0", "osd.1") })
		j.awaitStallWarning(t)
		signal(t, syscall.SIGKILL, "client.0", "client.1") // Ceph itself would wait for ever.
		j.await(t)
		for _, outcome := range j.outcomes {
			assert.ErrorIs(t, outcome, mpiio.ErrIO)
		}
	})
}
