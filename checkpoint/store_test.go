package checkpoint_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/commtest"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

const runFolder = "/runs/a"

// resuming restores a store, which must be at one of some steps or have none if that is -1, and saves more.
func resuming(folder string, at, steps []int, options ...checkpoint.Option) body {
	return func(ctx context.Context, c *comm.Comm) error {
		store, s := checkpoint.NewStore(c, folder, options...), newState(c, 0)
		step, err := store.Restore(ctx, s.set())
		if err == nil {
			err = s.check(c, step)
		} else if errors.Is(err, checkpoint.ErrNoCheckpoint) {
			step, err = -1, nil
		}
		if err == nil && !slices.Contains(at, step) {
			return fmt.Errorf("restored step %d, not one of %v", step, at)
		}
		for i := 0; i < len(steps) && err == nil; i++ {
			err = store.StartSave(ctx, steps[i], newState(c, steps[i]).set())
		}
		return errors.Join(err, store.Wait(ctx))
	}
}

func TestStoreKeepsTheNewest(t *testing.T) {
	memory, option := setsInMemory()
	require.NoError(t, commonError(t, 3, resuming(runFolder, []int{-1}, []int{0, 8, 9, 10}, option)))
	assert.Len(t, filesIn(t, memory, runFolder), 4)
	require.NoError(t, commtest.Strict(t.Context(), 2, resuming(runFolder, []int{10}, []int{10, 100}, option, checkpoint.Keep(3))))
	assert.Equal(t, []string{"step-10", "step-100", "step-9"}, filesIn(t, memory, runFolder))

	require.NoError(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
		store := checkpoint.NewStore(c, runFolder, option, checkpoint.Keep(1))
		step, err := store.RestoreUpTo(ctx, 99, newState(c, 0).set())
		assert.Equal(t, 10, step)
		return errors.Join(err, store.Save(ctx, 20, newState(c, 20).set()))
	}))
	assert.Equal(t, []string{"step-100", "step-20"}, filesIn(t, memory, runFolder))
	require.ErrorContains(t, commonError(t, 2, resuming(runFolder, []int{100}, nil, option, checkpoint.Keep(0))), "at least 1")
	require.ErrorContains(t, commonError(t, 2, resuming(runFolder, []int{100}, []int{-1}, option)), "negative")
}

func TestStoreFallsBackAndSaysSo(t *testing.T) {
	for _, victim := range []string{"zarr.json", "heat/zarr.json", "particles.id/c.0"} {
		memory, option := setsInMemory()
		require.NoError(t, commonError(t, 3, resuming(runFolder, []int{-1}, []int{1, 2, 3}, option)))
		for _, step := range []string{"/step-2/", "/step-3/"} {
			content := readFile(t, memory, runFolder+step+victim)
			content[3] ^= 4
			writeFile(t, memory, runFolder+step+victim, content)
		}
		require.NoError(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
			store, s := checkpoint.NewStore(c, runFolder, option, checkpoint.Keep(1)), newState(c, 0)
			step, err := store.Restore(ctx, s.set())
			if assert.Len(t, store.Skipped(), 2) {
				assert.ErrorIs(t, store.Skipped()[0], checkpoint.ErrCorrupt)
				assert.ErrorContains(t, store.Skipped()[0], "step-3")
			}
			assert.Equal(t, 1, step)
			return errors.Join(err, s.check(c, 1))
		}))
		assert.Len(t, filesIn(t, memory, runFolder), 3, "the last sound one stays")
		require.NoError(t, commonError(t, 2, resuming(runFolder, []int{1}, []int{3}, option, checkpoint.Keep(2))))
		assert.Equal(t, []string{"step-1", "step-3"}, filesIn(t, memory, runFolder), "damaged ones do not count")
	}
}

func TestStoreRemovesASetOfWhichOnlyNamesAreLeft(t *testing.T) {
	for _, content := range [][]byte{nil, make([]byte, 4096), []byte("garbage")} {
		memory, option := setsInMemory()
		require.NoError(t, commonError(t, 2, resuming(runFolder, []int{-1}, []int{1, 2, 3, 4}, option)))
		for _, name := range filesUnder(t, memory, runFolder) {
			if !strings.Contains(name, "step-1") {
				writeFile(t, memory, name, content)
			}
		}
		writeFile(t, memory, runFolder+"/step-3/zarr.json", []byte(`{"somebody": "else's"}`))
		writeFile(t, memory, runFolder+"/step-0/zarr.json", content)
		require.NoError(t, commonError(t, 2, resuming(runFolder, []int{1}, []int{4, 5}, option, checkpoint.Keep(3))))
		assert.Equal(t, []string{"step-0", "step-1", "step-3", "step-4", "step-5"}, filesIn(t, memory, runFolder))
	}
}

func TestStoreFallsBackPastSwappedFiles(t *testing.T) {
	memory, option := setsInMemory()
	require.NoError(t, commonError(t, 2, resuming(runFolder, []int{-1}, []int{1, 2}, option)))
	names := filesUnder(t, memory, runFolder)
	for _, victim := range filesUnder(t, memory, runFolder+"/step-2") {
		whole := readFile(t, memory, victim)
		for _, source := range names {
			if other := readFile(t, memory, source); !slices.Equal(other, whole) {
				writeFile(t, memory, victim, other)
				require.NoError(t, commonError(t, 1, resuming(runFolder, []int{1}, nil, option)), "%s as %s", source, victim)
				_, err := checkpoint.Verify(t.Context(), runFolder+"/step-2", nil, option)
				require.ErrorIs(t, err, checkpoint.ErrCorrupt, "%s as %s", source, victim)
			}
		}
		writeFile(t, memory, victim, whole)
	}
}

// interleaved runs another job just before the nth call of the file system, and tells whether there was one.
func interleaved(t *testing.T, n int64, other body, job func(option checkpoint.Option)) bool {
	var calls atomic.Int64
	job(checkpoint.WithIO(mpiio.WithDriver(faultfs.Wrap(ufs.New(), func(faultfs.Op) error {
		if calls.Add(1) == n {
			assert.NoError(t, comm.RunLocal(t.Context(), 1, other))
		}
		return nil
	}))))
	return calls.Load() >= n
}

func TestTwoJobsOnOneStore(t *testing.T) {
	small := func(step int) checkpoint.Set { return checkpoint.Set{"a": checkpoint.List(new([]int{step}))} }
	saving := func(folder string, step, value int, options ...checkpoint.Option) body {
		return func(ctx context.Context, c *comm.Comm) error {
			return checkpoint.NewStore(c, folder, append(options, checkpoint.Keep(1))...).Save(ctx, step, small(value))
		}
	}
	restoring := func(folder string, options ...checkpoint.Option) body {
		return func(ctx context.Context, c *comm.Comm) error {
			_, err := checkpoint.NewStore(c, folder, options...).Restore(ctx, small(0))
			return err
		}
	}
	for name, job := range map[string]func(folder string, option checkpoint.Option) error{
		"replace": func(folder string, o checkpoint.Option) error { return commonError(t, 1, saving(folder, 1, 1, o)) },
		"save":    func(folder string, o checkpoint.Option) error { return commonError(t, 1, saving(folder, 2, 1, o)) },
		"restore": func(folder string, o checkpoint.Option) error { return commonError(t, 2, restoring(folder, o)) },
		"verify": func(folder string, o checkpoint.Option) error {
			if _, err := checkpoint.Verify(t.Context(), folder+"/step-1", nil, o); errors.Is(err, checkpoint.ErrCorrupt) {
				return err
			}
			return nil
		},
	} {
		for _, step := range []int{1, 2} {
			for n, reached := int64(1), true; reached; n++ {
				folder, how := t.TempDir(), fmt.Sprintf("%s, with step %d saved at call %d", name, step, n)
				require.NoError(t, commonError(t, 1, saving(folder, 1, 0)))
				reached = interleaved(t, n, saving(folder, step, 2), func(o checkpoint.Option) { require.NoError(t, job(folder, o), how) })
				require.NoError(t, commonError(t, 1, restoring(folder, checkpoint.Keep(1))), how)
				require.Len(t, filesIn(t, afero.NewOsFs(), folder), 1, how)
			}
		}
	}
}

func TestADamagedCheckpointThatMustStayDoesNotCount(t *testing.T) {
	memory, option := setsInMemory()
	require.NoError(t, commonError(t, 2, resuming(runFolder, []int{-1}, []int{1, 2}, option)))
	writeFile(t, memory, runFolder+"/step-2/heat/c.0.0", nil)
	writeFile(t, memory, runFolder+"/step-2/notes.txt", nil)
	require.NoError(t, commonError(t, 2, resuming(runFolder, []int{1}, []int{3, 4}, option, checkpoint.Keep(3))))
	assert.Equal(t, []string{"step-1", "step-2", "step-3", "step-4"}, filesIn(t, memory, runFolder))
}

func TestStoreFallsBackPastWhatIsNoFile(t *testing.T) {
	for _, victim := range []string{"zarr.json", "heat/zarr.json", "heat/c.0.0"} {
		for _, replace := range []func(string) error{
			func(name string) error { return syscall.Mkfifo(name, 0o600) },
			func(name string) error { return os.Symlink(name, name) },
			func(name string) error { return os.Mkdir(name, 0o700) },
		} {
			folder := t.TempDir()
			require.NoError(t, os.CopyFS(folder+"/step-3", os.DirFS("testdata/format1/plain")))
			require.NoError(t, os.CopyFS(folder+"/step-4", os.DirFS("testdata/format1/plain")))
			require.NoError(t, errors.Join(os.Remove(folder+"/step-4/"+victim), replace(folder+"/step-4/"+victim)))
			require.NoError(t, commonError(t, 2, resuming(folder, []int{3}, nil)), victim)
			_, err := checkpoint.Verify(t.Context(), folder+"/step-4", nil)
			require.ErrorIs(t, err, checkpoint.ErrCorrupt)
			require.ErrorContains(t, err, victim+" is missing")
		}
	}
}

func TestRestoringAPartRemovesNothing(t *testing.T) {
	memory, option := setsInMemory()
	require.NoError(t, commonError(t, 2, resuming(runFolder, []int{-1}, []int{1, 2}, option)))
	require.NoError(t, commonError(t, 2, func(ctx context.Context, c *comm.Comm) error {
		store, set := checkpoint.NewStore(c, runFolder, option, checkpoint.Keep(1)), newState(c, 0).set()
		set["heat"] = checkpoint.Array(checkpoint.Block{Shape: []int{3, 4}, Start: []int{0, 0}, Count: []int{1, 1}}, new([]int32))
		_, err := store.Restore(ctx, set)
		delete(set, "heat")
		_, again := store.Restore(ctx, set)
		return errors.Join(err, again)
	}))
	assert.Len(t, filesIn(t, memory, runFolder), 2, "the rest of the newest may be damaged")
	require.NoError(t, commonError(t, 2, resuming(runFolder, []int{2}, nil, option, checkpoint.Keep(1))))
	assert.Equal(t, []string{"step-2"}, filesIn(t, memory, runFolder))
}

func TestRestoreTellsDamageFromAbsenceAndMismatch(t *testing.T) {
	memory, option := setsInMemory()
	restoring := func(set checkpoint.Set) error {
		return commonError(t, 1, func(ctx context.Context, c *comm.Comm) error {
			_, err := checkpoint.NewStore(c, runFolder, option).Restore(ctx, set)
			return err
		})
	}
	require.ErrorIs(t, restoring(nil), checkpoint.ErrNoCheckpoint)
	require.NotErrorIs(t, restoring(nil), checkpoint.ErrCorrupt)
	require.NoError(t, commonError(t, 2, resuming(runFolder, []int{-1}, []int{1}, option)))
	err := restoring(checkpoint.Set{"dt": checkpoint.Attribute(new(int))})
	require.ErrorIs(t, err, checkpoint.ErrMismatch)
	require.NotErrorIs(t, err, checkpoint.ErrNoCheckpoint)
	require.NoError(t, memory.Rename(runFolder+"/step-1", runFolder+"/step-7"))
	require.ErrorIs(t, restoring(nil), checkpoint.ErrNoCheckpoint)
	require.ErrorIs(t, restoring(nil), checkpoint.ErrCorrupt)
}

func TestStoreRemovesNothingOfOthers(t *testing.T) {
	memory, option := setsInMemory()
	require.NoError(t, commonError(t, 2, resuming(runFolder, []int{-1}, []int{1, 2, 3}, option)))
	strangers := []string{"/notes.txt", "/step-0", "/step-1/notes.txt", "/step-2/heat/plot.png", "/step-003/x", "/step-4/zarr.json", "/step-99/x", "/.step-3.partial-1/x"}
	group := []byte(`{"zarr_format": 3, "node_type": "group"}`)
	for _, name := range append(strangers, "/step-6/mine") {
		writeFile(t, memory, runFolder+name, group)
	}
	require.NoError(t, commonError(t, 2, resuming(runFolder, []int{3}, []int{5, 6, 7, 8}, option, checkpoint.Keep(1))))
	for _, name := range strangers {
		assert.Equal(t, group, readFile(t, memory, runFolder+name))
	}
	names := filesIn(t, memory, runFolder)
	require.True(t, strings.HasPrefix(names[1], "kept-step-6-"), names)
	assert.Equal(t, group, readFile(t, memory, runFolder+"/"+names[1]+"/mine"))
	assert.Equal(t, []string{"step-0", "step-003", "step-1", "step-2", "step-4", "step-8", "step-99"}, names[3:])
}

func TestStoreSurvivesAFullDisk(t *testing.T) {
	memory, healthy := setsInMemory()
	require.NoError(t, commonError(t, 2, resuming(runFolder, []int{-1}, []int{1}, healthy)))
	for _, kind := range []string{"mkdir", "open", "write", "sync", "syncdir", "rename"} {
		for _, file := range []string{"", "/heat", "/particles.id/c.0", "/heat/zarr.json"} {
			var once sync.Once
			var struck bool
			full := checkpoint.WithIO(faulty(memory, func(op faultfs.Op) error {
				if op.Kind == kind && onDraft(op) && strings.Contains(op.Name, file) {
					once.Do(func() { struck = true })
					return syscall.ENOSPC
				}
				return nil
			}))
			save := resuming(runFolder, []int{1}, []int{2}, full, checkpoint.Keep(1))
			if err := commonError(t, 3, save); !struck {
				require.NoError(t, err)
				require.NoError(t, memory.RemoveAll(runFolder))
				require.NoError(t, commonError(t, 2, resuming(runFolder, []int{-1}, []int{1}, healthy)))
				continue
			} else {
				require.ErrorIs(t, err, mpiio.ErrNoSpace, kind+file)
			}
			require.ErrorIs(t, commtest.Strict(t.Context(), 2, save), mpiio.ErrNoSpace, kind+file)
			require.Equal(t, []string{"step-1"}, filesIn(t, memory, runFolder), kind+file)
		}
	}
	require.NoError(t, commonError(t, 2, resuming(runFolder, []int{1}, nil, healthy)))
}

func TestAllOfASetIsSyncedBeforeItAppears(t *testing.T) {
	var mutex sync.Mutex
	dirty, renames := map[string]bool{}, 0
	memory, _ := inMemory()
	require.NoError(t, commonError(t, 3, savingState(folder, 1, checkpoint.WithIO(faulty(memory, func(op faultfs.Op) error {
		mutex.Lock()
		defer mutex.Unlock()
		switch op.Kind {
		case "write", "mkdir":
			dirty[op.Name] = true
		case "sync", "syncdir":
			delete(dirty, op.Name)
		case "rename":
			renames++
			assert.Empty(t, dirty)
		}
		return nil
	})))))
	assert.Equal(t, 1, renames)
}

func TestBackgroundSaveCostsOneCopy(t *testing.T) {
	const cells = 1 << 20
	memory, _ := inMemory()
	var frozen sync.RWMutex
	option := checkpoint.WithIO(faulty(memory, func(faultfs.Op) error {
		frozen.RLock()
		defer frozen.RUnlock()
		return nil
	}))
	require.NoError(t, commonError(t, 1, func(ctx context.Context, c *comm.Comm) error {
		store, data := checkpoint.NewStore(c, runFolder, option), make([]int64, cells)
		for step := range 3 {
			var before, after runtime.MemStats
			frozen.Lock() // A call of the file system would never return.
			runtime.ReadMemStats(&before)
			err := store.StartSave(ctx, step, checkpoint.Set{"a": checkpoint.List(&data)})
			runtime.ReadMemStats(&after)
			frozen.Unlock()
			if err := errors.Join(err, store.Wait(ctx)); err != nil {
				return err
			}
			assert.Equal(t, step == 0, after.TotalAlloc-before.TotalAlloc > cells, "only the first save allocates its copy")
		}
		return nil
	}))
}
