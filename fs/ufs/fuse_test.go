//go:build integration

// These tests mount libfuse's passthrough_ll, so they need root and Debian's libfuse3-dev.

package ufs_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/driver/drivertest"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

// A fuseBed is a directory and two clients of it, whose caches outlast the test.
type fuseBed struct {
	source string
	mounts [2]string
}

func mountTwice(t *testing.T, program, options string) fuseBed {
	bed := fuseBed{source: t.TempDir()}
	for i := range bed.mounts {
		point := t.TempDir()
		log, err := os.Create(point + ".log")
		require.NoError(t, err)
		daemon := exec.Command(program, "-f", "-o", "timeout=3600,source="+bed.source+","+options, point)
		daemon.Stderr = log
		require.NoError(t, daemon.Start())
		t.Cleanup(func() {
			assert.NoError(t, errors.Join(syscall.Unmount(point, syscall.MNT_DETACH), daemon.Process.Kill(), log.Close()))
			_ = daemon.Wait() // It was killed.
		})
		require.Eventually(t, func() bool { return exec.Command("mountpoint", "-q", point).Run() == nil }, time.Minute, 20*time.Millisecond)
		bed.mounts[i] = point
	}
	return bed
}

const half = 1_000_000 // no multiple of a page

func onTwoClients(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error) error {
	return comm.RunLocal(ctx, ranks, body, comm.WithNodes(func(rank int) int { return rank % 2 }))
}

// writeHalves has each of two ranks write its half of a file, and checks what they then see.
func writeHalves(t *testing.T, names [2]string, options ...mpiio.Option) error {
	want := append(bytes.Repeat([]byte("a"), half), bytes.Repeat([]byte("b"), half)...)
	return onTwoClients(t.Context(), 2, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, names[c.Rank()], mpiio.ReadWrite|mpiio.Create, options...)
		if err != nil {
			return err
		}
		assert.Equal(t, "false", f.Info()["romio_visibility_immediate"])
		_, err = f.WriteAt(ctx, int64(c.Rank()*half), mpiio.Slice(want[c.Rank()*half:][:half]))
		err = errors.Join(err, f.Sync(ctx), c.Barrier(ctx), f.Sync(ctx))
		got := make([]byte, len(want))
		_, readErr := f.ReadAt(ctx, 0, mpiio.Slice(got))
		size, sizeErr := f.Size()
		if size != 2*half || !bytes.Equal(want, got) {
			err = errors.Join(err, errWrong)
		}
		return errors.Join(err, readErr, sizeErr, f.Close(ctx))
	})
}

var errWrong = errors.New("wrong bytes or size")

func (b fuseBed) both(name string) [2]string {
	return [2]string{b.mounts[0] + "/" + name, b.mounts[1] + "/" + name}
}

func TestFUSE(t *testing.T) {
	program := filepath.Join(t.TempDir(), "passthrough_ll")
	output, err := exec.Command("gcc", "-I/usr/include/fuse3", "-o", program, "/usr/share/doc/libfuse3-dev/examples/passthrough_ll.c", "-lfuse3").CombinedOutput()
	require.NoError(t, err, "%s", output)

	t.Run("write-back", func(t *testing.T) { checkWriteBack(t, mountTwice(t, program, "writeback")) })
	t.Run("flushes", func(t *testing.T) { checkFlushes(t, mountTwice(t, program, "debug")) })
	for _, options := range []string{"cache=auto", "cache=always", "cache=never", "cache=never,writeback"} {
		t.Run(strings.ReplaceAll(options, ",", "+"), func(t *testing.T) {
			bed := mountTwice(t, program, options)
			assert.NoError(t, writeHalves(t, bed.both("data")))
			assert.NoError(t, drivertest.Test(drivertest.Target{Driver: ufs.New(), Directory: bed.mounts[0], OtherDirectory: bed.mounts[1]}))
			if strings.Contains(options, "writeback") {
				return // The suite inspects files with plain calls, to which such a client gives its own size.
			}
			_, err := conformance.Check(t.Context(), conformance.Config{
				Start: onTwoClients, RankDir: func(rank int) string { return bed.mounts[rank%2] },
				Patterns: []string{"clients", "core"}, Exclude: []string{"clients/atomic"}, // which needs locks
			})
			assert.NoError(t, err)
		})
	}
}

func checkWriteBack(t *testing.T, bed fuseBed) {
	assert.ErrorIs(t, writeHalves(t, bed.both("naive"), mpiio.WithDriver(faultfs.Naive())), errWrong)

	err := writeHalves(t, bed.both("shared"))
	assert.ErrorIs(t, err, mpiio.ErrUnsupportedOperation)
	assert.ErrorContains(t, err, "write-back cache")

	names := bed.both("data")
	assert.NoError(t, writeHalves(t, [2]string{names[0], names[0]}), "one client is safe")
	read := func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, names[c.Rank()], mpiio.ReadOnly)
		if err != nil {
			return err
		}
		return f.Close(ctx)
	}
	assert.NoError(t, onTwoClients(t.Context(), 2, read), "readers who see one size are safe")
	require.NoError(t, os.Truncate(names[0], 3*half))
	assert.ErrorContains(t, onTwoClients(t.Context(), 2, read), "different sizes")

	left, err := filepath.Glob(bed.source + "/.*")
	assert.NoError(t, err)
	assert.Empty(t, left, "scratch files")
}

// checkFlushes counts the requests in the daemon's log.
func checkFlushes(t *testing.T, bed fuseBed) {
	flushes := func(use func(f driver.File) error) int {
		log := bed.mounts[0] + ".log"
		before, err := os.ReadFile(log)
		require.NoError(t, err)
		f, err := ufs.New().Open(bed.mounts[0]+"/data", creating)
		require.NoError(t, err)
		require.NoError(t, errors.Join(use(f), f.Close()))
		after, err := os.ReadFile(log)
		require.NoError(t, err)
		return strings.Count(string(after[len(before):]), "opcode: FSYNC ")
	}
	write := func(f driver.File) error {
		_, err := f.WriteAt([]byte("x"), 0)
		return err
	}
	assert.Equal(t, 1, flushes(write), "close flushes")
	assert.Equal(t, 1, flushes(func(f driver.File) error { return errors.Join(write(f), f.Sync(), f.Sync()) }), "but only once")
	assert.Zero(t, flushes(driver.File.Sync), "nothing was written")
}
