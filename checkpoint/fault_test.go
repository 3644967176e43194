package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/testutil/commtest"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

func faulty(memory afero.Fs, inject func(faultfs.Op) error) mpiio.Option {
	return mpiio.WithDriver(faultfs.Wrap(aferofs.New(memory), inject))
}

func onDraft(op faultfs.Op) bool { return strings.Contains(op.Name, ".partial-") }

// savingInBackground overwrites its array, and uses its communicator, before it calls meanwhile and waits.
func savingInBackground(base int, option mpiio.Option, meanwhile func()) body {
	return func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, cube, 1)
		data := field(block, base)
		pending, err := checkpoint.StartSave(ctx, c, name, block, data, option)
		if err != nil {
			return err
		}
		clear(data)
		if err := c.Barrier(ctx); err != nil {
			return err
		}
		meanwhile()
		_, _ = pending.Wait(ctx)
		_, err = pending.Wait(ctx)
		return err
	}
}

// A file system that dies at some call, and stays dead, is what a crash leaves behind.
func TestCrashAtEveryCall(t *testing.T) {
	memory, healthy := inMemory()
	require.NoError(t, commonError(t, 3, saving(name, cube, 1, 0, healthy)))
	for last := int64(0); ; last++ {
		err := commonError(t, 3, saving(name, cube, 1, 1000, faulty(memory, dying(last))))
		if err == nil {
			require.Greater(t, last, int64(10))
			break
		}
		require.ErrorIs(t, err, syscall.EIO)
		require.NoError(t, commonError(t, 2, verifying(name, cube, 0, healthy, 0)))
		require.LessOrEqual(t, len(filesIn(t, memory, "/")), 2)
	}
	require.NoError(t, commonError(t, 2, verifying(name, cube, 0, healthy, 1000)))
	require.NoError(t, commonError(t, 3, saving(name, cube, 1, 0, healthy)))
	assert.Equal(t, []string{"ck.npy"}, filesIn(t, memory, "/"))
}

func TestFullDisk(t *testing.T) {
	for _, kind := range []string{"write", "sync", "close", "rename"} {
		memory, healthy := inMemory()
		full := faulty(memory, func(op faultfs.Op) error {
			if op.Kind == kind && onDraft(op) && (kind != "write" || op.Offset+op.Length > 2500) {
				return syscall.ENOSPC
			}
			return nil
		})
		require.NoError(t, commonError(t, 4, saving(name, cube, 1, 0, healthy)))
		for _, save := range []body{saving(name, cube, 1, 1000, full), savingInBackground(1000, full, func() {})} {
			require.ErrorIs(t, commonError(t, 4, save), syscall.ENOSPC, kind)
			require.NoError(t, commtest.Strict(t.Context(), 3, func(ctx context.Context, c *comm.Comm) error {
				assert.ErrorIs(t, save(ctx, c), mpiio.ErrNoSpace, kind)
				return nil
			}))
			require.NoError(t, commonError(t, 2, verifying(name, cube, 0, healthy, 0)))
			assert.Equal(t, []string{"ck.npy"}, filesIn(t, memory, "/"), kind)
		}
	}
}

func TestDraftIsSyncedBeforeItIsPublished(t *testing.T) {
	var mutex sync.Mutex
	var kinds []string
	require.NoError(t, commonError(t, 3, saving(name, cube, 1, 0, faulty(afero.NewMemMapFs(), func(op faultfs.Op) error {
		mutex.Lock()
		defer mutex.Unlock()
		if onDraft(op) && slices.Contains([]string{"write", "sync", "rename"}, op.Kind) {
			kinds = append(kinds, op.Kind)
		}
		return nil
	}))))
	assert.Equal(t, []string{"write", "sync", "rename"}, slices.Compact(kinds))
}

func TestFileTruncatedDuringLoad(t *testing.T) {
	memory, healthy := inMemory()
	require.NoError(t, commonError(t, 1, saving(name, cube, 0, 0, healthy)))
	file, err := memory.OpenFile(name, syscall.O_WRONLY, 0)
	require.NoError(t, err)
	defer file.Close()
	err = commonError(t, 3, verifying(name, cube, 0, faulty(memory, func(op faultfs.Op) error {
		if op.Kind == "read" && op.Offset > 0 && op.Offset < 2000 {
			return file.Truncate(2000)
		}
		return nil
	})))
	require.ErrorIs(t, err, checkpoint.ErrCorrupt)
}

// held blocks the writing of the array until release is called.
func held(memory afero.Fs) (option mpiio.Option, release func()) {
	gate := make(chan struct{})
	return faulty(memory, func(op faultfs.Op) error {
		if op.Kind == "write" && onDraft(op) && op.Offset > 0 {
			<-gate
		}
		return nil
	}), sync.OnceFunc(func() { close(gate) })
}

func TestBackgroundSaveKeepsTheArrayAsItWas(t *testing.T) {
	memory, healthy := inMemory()
	option, release := held(memory)
	require.NoError(t, commonError(t, 4, savingInBackground(1000, option, func() {
		release()
		assert.Eventually(t, func() bool {
			published, _ := afero.Exists(memory, name)
			return published
		}, time.Minute, time.Millisecond, "the save must complete without Wait")
	})))
	require.NoError(t, commonError(t, 3, verifying(name, cube, 0, healthy, 1000)))

	option, release = held(memory)
	require.NoError(t, commtest.Strict(t.Context(), 3, savingInBackground(2000, option, release)))
	require.NoError(t, commtest.Strict(t.Context(), 2, verifying(name, cube, 0, healthy, 2000)))
}

func TestASaveSparesALiveOnesDraft(t *testing.T) {
	memory, healthy := inMemory()
	option, release := held(memory)
	err := commonError(t, 2, savingInBackground(1000, option, sync.OnceFunc(func() {
		defer release()
		assert.Eventually(t, func() bool { return len(filesIn(t, memory, "/")) > 0 }, time.Minute, time.Millisecond)
		assert.NoError(t, comm.RunLocal(t.Context(), 3, saving(name, cube, 0, 2000, healthy)))
	})))
	require.NoError(t, err)
	require.NoError(t, commonError(t, 2, verifying(name, cube, 0, healthy, 1000)))
	assert.Equal(t, []string{"ck.npy"}, filesIn(t, memory, "/"))
}

func TestWaitPrefersTheOutcomeToAnEndedContext(t *testing.T) {
	_, option := inMemory()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
		pending, err := checkpoint.StartSave(ctx, c, name, checkpoint.Block{}, []int{1}, option)
		if err != nil {
			return err
		}
		_, err = pending.Wait(ctx)
		for i := 0; i < 20 && err == nil; i++ {
			_, err = pending.Wait(ended)
		}
		return err
	}))
}

// Saves end in the background while the program opens and closes other files on the same ranks.
func TestBackgroundSavesOverlap(t *testing.T) {
	_, option := inMemory()
	names := []string{"/a", "/b", "/c", "/d", "/e", "/f", "/g", "/h", "/i", "/j"}
	require.NoError(t, commonError(t, 3, func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, cube, 1)
		var saves []*checkpoint.Pending
		for base, name := range names {
			pending, err := checkpoint.StartSave(ctx, c, name, block, field(block, base), option)
			if err != nil {
				return err
			}
			saves = append(saves, pending)
		}
		for base, pending := range saves {
			if _, err := pending.Wait(ctx); err != nil {
				return err
			}
			if err := verifying(names[base], cube, 0, option, base)(ctx, c); err != nil {
				return err
			}
		}
		return nil
	}))
}

// dying is a file system that fails from some call on, which leaves what a kill would.
func dying(last int64) func(faultfs.Op) error {
	var calls atomic.Int64
	return func(faultfs.Op) error {
		if calls.Add(1) > last {
			return syscall.EIO
		}
		return nil
	}
}

func TestKilledSavesWithNumberedNamesLeaveNothing(t *testing.T) {
	memory, healthy := inMemory()
	var drafts int
	for last := range int64(12) {
		require.Error(t, commonError(t, 3, saving(fmt.Sprintf("/ck%d.npy", last), cube, 1, 0, faulty(memory, dying(last)))))
		drafts += len(filesIn(t, memory, "/"))
	}
	require.Positive(t, drafts)
	require.NoError(t, commonError(t, 3, saving(name, cube, 1, 0, healthy)))
	assert.Equal(t, []string{"ck.npy"}, filesIn(t, memory, "/"))
}

func TestADriverWithoutFoldersStillCleansUp(t *testing.T) {
	memory, _ := inMemory()
	plain := func(d driver.Driver) mpiio.Option { return mpiio.WithDriver(struct{ driver.Driver }{d}) }
	for last := int64(0); commonError(t, 2, saving(name, cube, 1, 0, plain(faultfs.Wrap(aferofs.New(memory), dying(last))))) != nil; last++ {
		require.NoError(t, commonError(t, 2, saving(name, cube, 1, 0, plain(aferofs.New(memory)))))
		require.Equal(t, []string{"ck.npy"}, filesIn(t, memory, "/"))
	}
	err := commonError(t, 2, savingState(folder, 1, checkpoint.WithIO(plain(aferofs.New(memory)))))
	assert.ErrorIs(t, err, mpiio.ErrUnsupportedOperation)
}

func TestRunFinishesAPendingSave(t *testing.T) {
	forgetting := func(option mpiio.Option) body {
		return func(ctx context.Context, c *comm.Comm) error {
			block := checkpoint.Decompose(c, cube, 1)
			_, err := checkpoint.StartSave(ctx, c, name, block, field(block, 7), option)
			return err
		}
	}
	local := func(ctx context.Context, ranks int, run body) error { return comm.RunLocal(ctx, ranks, run) }
	for _, run := range []func(context.Context, int, body) error{local, commtest.Strict} {
		memory, healthy := inMemory()
		require.NoError(t, run(t.Context(), 3, forgetting(healthy)))
		require.NoError(t, commonError(t, 2, verifying(name, cube, 0, healthy, 7)))
		require.ErrorIs(t, run(t.Context(), 3, forgetting(faulty(memory, func(op faultfs.Op) error {
			return map[string]error{"sync": syscall.ENOSPC}[op.Kind]
		}))), mpiio.ErrNoSpace)
		assert.Equal(t, []string{"ck.npy"}, filesIn(t, memory, "/"))
	}
}

func TestSavesToOneNameTakeEffectInOrder(t *testing.T) {
	_, option := inMemory()
	run := func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, cube, 1)
		for base := range 4 {
			if _, err := checkpoint.StartSave(ctx, c, name, block, field(block, base), option); err != nil {
				return err
			}
		}
		return saving(name, cube, 0, 9, option)(ctx, c)
	}
	require.NoError(t, comm.RunLocal(t.Context(), 3, run))
	require.NoError(t, commonError(t, 2, verifying(name, cube, 0, option, 9)))
	require.NoError(t, commtest.Strict(t.Context(), 3, run))
	require.NoError(t, commonError(t, 2, verifying(name, cube, 0, option, 9)))
}

func TestStartSaveAggregatesOverABinding(t *testing.T) {
	for _, shape := range [][]int{{1 << 15, 4}, {2, 3, 50001}} {
		var writes atomic.Int64
		memory, healthy := inMemory()
		counting := faulty(memory, func(op faultfs.Op) error {
			if op.Kind == "write" {
				writes.Add(1)
			}
			return nil
		})
		require.NoError(t, commtest.Strict(t.Context(), 4, func(ctx context.Context, c *comm.Comm) error {
			// Each rank has a quarter of every row.
			last, block := len(shape)-1, checkpoint.Block{Shape: shape, Start: make([]int, len(shape)), Count: slices.Clone(shape), Ghost: 1}
			quarter := checkpoint.Decompose(c, shape[last:], 0)
			block.Start[last], block.Count[last] = quarter.Start[0], quarter.Count[0]
			pending, err := checkpoint.StartSave(ctx, c, name, block, field(block, 3), counting)
			if err == nil {
				_, err = pending.Wait(ctx)
			}
			return err
		}))
		assert.LessOrEqual(t, writes.Load(), int64(8))
		require.NoError(t, commonError(t, 3, verifying(name, shape, 0, healthy, 3)))
	}
}

func TestACancelledSaveSpoilsNoLaterOne(t *testing.T) {
	memory, healthy := inMemory()
	option, release := held(memory)
	require.NoError(t, comm.RunLocal(t.Context(), 3, func(ctx context.Context, c *comm.Comm) error {
		block := checkpoint.Decompose(c, cube, 1)
		short, cancel := context.WithCancel(ctx)
		defer cancel()
		pending, err := checkpoint.StartSave(short, c, name, block, field(block, 1), option)
		if err = errors.Join(err, c.Barrier(ctx)); err != nil {
			return err
		}
		cancel()
		if err := c.Barrier(ctx); err != nil {
			return err
		}
		release()
		_, err = pending.Wait(ctx)
		assert.Error(t, err)
		return savingInBackground(2, healthy, func() {})(ctx, c)
	}))
	require.NoError(t, commonError(t, 2, verifying(name, cube, 0, healthy, 2)))
	assert.Equal(t, []string{"ck.npy"}, filesIn(t, memory, "/"))
}
