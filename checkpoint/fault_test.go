package checkpoint_test

import (
	"context"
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
		var calls atomic.Int64
		err := commonError(t, 3, saving(name, cube, 1, 1000, faulty(memory, func(faultfs.Op) error {
			if calls.Add(1) > last {
				return syscall.EIO
			}
			return nil
		})))
		if err == nil {
			require.Greater(t, last, int64(10))
			break
		}
		require.ErrorIs(t, err, syscall.EIO)
		require.NoError(t, commonError(t, 2, verifying(name, cube, 0, healthy, 0)))
		require.LessOrEqual(t, len(filesIn(t, memory, "/")), 3)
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
		if op.Kind == "read" && op.Offset > 0 {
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

func TestLaterSaveWins(t *testing.T) {
	memory, healthy := inMemory()
	option, release := held(memory)
	err := commonError(t, 2, savingInBackground(1000, option, sync.OnceFunc(func() {
		defer release()
		assert.NoError(t, comm.RunLocal(t.Context(), 3, saving(name, cube, 0, 2000, healthy)))
	})))
	require.ErrorIs(t, err, mpiio.ErrFileInUse)
	require.NoError(t, commonError(t, 2, verifying(name, cube, 0, healthy, 2000)))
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
