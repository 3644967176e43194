package mpiio_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

func TestOnlyAggregatorsOpenARemoteFile(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere every rank opens at once")
	}
	var opens atomic.Int64
	counted := faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
		if op.Kind == "open" {
			opens.Add(1)
		}
		return nil
	})
	path := twoNodes.withFile(t, 6, create|mpiio.Append, "old", func(r rank) {
		r.EqualValues(3, r.value(r.Position()), "append mode holds on ranks that have not opened")
		r.Equal(int64(3+r.me), func() int64 {
			status, err := r.WriteOrdered(r.ctx, mpiio.Slice(pattern(r.me, 1)))
			r.NoError(err)
			return status.Offset
		}())
		r.NoError(r.Sync(r.ctx))
	}, remote(counted))
	assert.Equal(t, "oldabcdef", contents(t, path))
	assert.EqualValues(t, 1, opens.Load())
}

func TestALateOpenReachesTheFileWhateverBecameOfItsName(t *testing.T) {
	path := twoNodes.withFile(t, 3, create, "...", func(r rank) {
		if r.me == 0 {
			r.NoError(os.Rename(r.path, r.path+".moved"))
		}
		r.barrier()
		if r.me == 1 {
			r.moved(r.WriteAt(r.ctx, 1, text("b")))
			r.NoError(os.WriteFile(r.path, []byte("another"), 0o600))
		}
		r.barrier()
		if r.me == 2 {
			r.moved(r.WriteAt(r.ctx, 2, text("c")))
		}
	}, remote(ufs.New()))
	assert.Equal(t, "another", contents(t, path))
	assert.Equal(t, ".bc", contents(t, path+".moved"))
}

func TestALateOpenPassesOverADirectoryInTheFilesPlace(t *testing.T) {
	path := twoNodes.withFile(t, 2, create, "..", func(r rank) {
		if r.me == 1 {
			r.NoError(errors.Join(os.Rename(r.path, r.path+".moved"), os.Mkdir(r.path, 0o700)))
			r.moved(r.WriteAt(r.ctx, 1, text("b")))
		}
	}, remote(ufs.New()))
	assert.Equal(t, ".b", contents(t, path+".moved"))
}

func TestAPermissionThatShutsOutOtherRanksFailsTheOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	twoNodes.must(t, 2, func(ctx context.Context, c *comm.Comm) error {
		// Only its creator may write to a read-only file, but tests may run as root.
		guarded := faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
			if op.Kind == "open" && c.Rank() != 0 {
				return syscall.EACCES
			}
			return nil
		})
		_, err := mpiio.Open(ctx, c, path, create, remote(guarded), mpiio.WithInfo(mpiio.Info{"file_perm": "0444"}))
		assert.ErrorIs(t, err, mpiio.ErrAccess)
		return nil
	})
}

func TestPiecesOfARemoteFileAreInFlightTogether(t *testing.T) {
	var arrivals sync.WaitGroup
	var writes atomic.Int64
	arrivals.Add(4)
	// The first four requests return only once all four are under way.
	meeting := faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
		if op.Kind == "write" && writes.Add(1) <= 4 {
			arrivals.Done()
			arrivals.Wait()
		}
		return nil
	})
	path := oneNode.withFile(t, 1, create, strings.Repeat(".", 100), func(r rank) {
		r.NoError(r.SetView(r.ctx, everyNth(0, 1, 2)))
		r.EqualValues(50, r.moved(r.Write(r.ctx, mpiio.Slice(pattern(0, 50)))))
	}, remote(meeting))
	assert.Equal(t, strings.Repeat("a.", 50), contents(t, path))
}

func TestAStalledFileSystemIsNamedInAWarning(t *testing.T) {
	t.Setenv("GOMPIO_STALL_WARNING", "20ms")
	log := captureLog(t)
	stalled := faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
		if op.Kind == "write" {
			assert.Eventually(t, func() bool { return strings.Contains(log.String(), "call=write") }, hang, time.Millisecond)
		}
		return nil
	})
	oneNode.withFile(t, 1, create, "", func(r rank) { r.moved(r.WriteAt(r.ctx, 7, text("x"))) }, remote(stalled))
	assert.Regexp(t, `waiting for the file system.*data rank=0 call=write offset=7`, log.String())
}
