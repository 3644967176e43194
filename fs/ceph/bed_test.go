//go:build integration

// These tests run under scripts/cephbed.

package ceph_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/fs/ceph"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/driver/drivertest"
	"github.com/gompio/gompio/fs/internal/posix"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

func inBed(t *testing.T, format string, args ...any) string {
	bed := os.Getenv("CEPHBED")
	require.NotEmpty(t, bed, "run this under scripts/cephbed")
	return bed + "/" + fmt.Sprintf(format, args...)
}

func onTwoClients(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error) error {
	return comm.RunLocal(ctx, ranks, body, comm.WithNodes(func(rank int) int { return rank % 2 }))
}

func contract(t *testing.T, d driver.Driver) error {
	return drivertest.Test(drivertest.Target{Driver: d, Directory: inBed(t, "0"), OtherDirectory: inBed(t, "1")})
}

func TestContract(t *testing.T) {
	assert.NoError(t, contract(t, ceph.New()))
	err := contract(t, faultfs.Naive())
	assert.ErrorContains(t, err, "sync makes writes visible: ")
	assert.ErrorContains(t, err, "open sees earlier closes: ")
}

func spread(t *testing.T, patterns ...string) conformance.Config {
	mounts := []string{inBed(t, "0"), inBed(t, "1")}
	return conformance.Config{Start: onTwoClients, RankDir: func(rank int) string { return mounts[rank%2] }, Patterns: patterns}
}

// The CI step runs the whole suite here through the drop-in.
func TestConformance(t *testing.T) {
	summary, err := conformance.Check(t.Context(), spread(t, "clients", "core"))
	require.NoError(t, err)
	assert.Positive(t, summary.Passed)
	assert.Zero(t, summary.Skipped)
	t.Logf("%+v", summary)
}

// The second client opens the file only when it first writes, and by then the name is gone.
func TestLateOpenOfAFileThatLostItsName(t *testing.T) {
	for how, lose := range map[string]func(name string) error{
		"removed": os.Remove,
		"renamed": func(name string) error { return os.Rename(name, name+".old") },
		"replaced": func(name string) error {
			return errors.Join(os.WriteFile(name+".new", []byte("another"), 0o666), os.Rename(name+".new", name))
		},
	} {
		assert.NoError(t, onTwoClients(t.Context(), 2, func(ctx context.Context, c *comm.Comm) error {
			name := inBed(t, "%d/%s", c.Rank(), how)
			f, err := mpiio.Open(ctx, c, name, mpiio.ReadWrite|mpiio.Create)
			if err != nil {
				return err
			}
			if c.Rank() == 0 {
				assert.NoError(t, lose(name))
			}
			assert.NoError(t, c.Barrier(ctx))
			_, err = f.WriteAt(ctx, int64(c.Rank()), mpiio.Slice([]byte{"ab"[c.Rank()]}))
			err = errors.Join(err, f.Sync(ctx), c.Barrier(ctx), f.Sync(ctx))
			got := []byte("...")
			_, readErr := f.ReadAt(ctx, 0, mpiio.Slice(got))
			assert.Equal(t, "ab.", string(got), how)
			return errors.Join(err, readErr, f.Close(ctx))
		}), how)
	}
}

// A late open takes away the other client's right to buffer in the midst of its writes. Left alone,
// ceph-fuse then leaves a write asleep in about one of 200 such scenarios.
func TestWritesGoOnWhenAnotherClientOpens(t *testing.T) {
	var jobs sync.WaitGroup
	for range 6 {
		jobs.Go(func() {
			for range 8 {
				_, err := conformance.Check(t.Context(), spread(t, "write/*all/records"))
				assert.NoError(t, err)
			}
		})
	}
	jobs.Wait()
}

// A client that reads while another opens the file to write may keep the old bytes in its daemon.
func TestReopenAfterAReadThatRacedAWrite(t *testing.T) {
	const size, piece = 2 << 20, 64 << 10
	write := func(name string, value byte) {
		f, err := os.OpenFile(inBed(t, "1/%s", name), os.O_WRONLY|os.O_CREATE, 0o666)
		if assert.NoError(t, err) {
			_, err = f.Write(bytes.Repeat([]byte{value}, size))
			assert.NoError(t, errors.Join(err, f.Sync(), f.Close()))
		}
	}
	read := func(name string) []byte {
		got := make([]byte, size)
		f, err := ceph.New().Open(inBed(t, "0/%s", name), driver.OpenOptions{Read: true})
		if assert.NoError(t, err) {
			for at := 0; at < size && err == nil; at += piece {
				_, err = posix.ReadFull(f, got[at:at+piece], int64(at))
			}
			assert.NoError(t, errors.Join(err, f.Close()))
		}
		return slices.Compact(got)
	}
	var jobs sync.WaitGroup
	for job := range 4 {
		jobs.Go(func() {
			name := fmt.Sprint("raced", job)
			write(name, 0)
			for value := byte(1); value <= 60; value++ {
				var writer sync.WaitGroup
				writer.Go(func() {
					time.Sleep(time.Duration(value%10) * time.Millisecond)
					write(name, value)
				})
				read(name)
				writer.Wait()
				assert.Equal(t, []byte{value}, read(name))
				write(name, value) // This empties the reader's caches.
			}
		})
	}
	jobs.Wait()
}

// cachedPages counts the pages that a client has of a file.
func cachedPages(t *testing.T, name string) uint64 {
	f, err := os.Open(name)
	require.NoError(t, err)
	defer f.Close()
	mapping, err := unix.Mmap(int(f.Fd()), 0, 2*half, unix.PROT_READ, unix.MAP_SHARED)
	require.NoError(t, err)
	defer func() { assert.NoError(t, unix.Munmap(mapping)) }()
	states, count := make([]byte, 2*half/os.Getpagesize()), uint64(0)
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapping[0])), 2*half, uintptr(unsafe.Pointer(&states[0])))
	require.Zero(t, errno)
	for _, state := range states {
		count += uint64(state & 1)
	}
	return count
}

const half = 2 << 20

func TestWrittenPagesAreKeptOnlyWhileRight(t *testing.T) {
	type write struct {
		client int
		offset int64
		text   string
	}
	session := func(name string, writes ...write) {
		var files [2]driver.File
		for client := range files {
			f, err := ceph.New().Open(inBed(t, "%d/%s", client, name), driver.OpenOptions{Write: true, Create: true, Perm: 0o666})
			require.NoError(t, err)
			files[client] = f
		}
		for _, w := range writes {
			_, err := posix.WriteFull(files[w.client], []byte(strings.Repeat(w.text, half)), w.offset)
			require.NoError(t, err)
		}
		require.NoError(t, errors.Join(files[0].Close(), files[1].Close()))
		a, b := files[0].(driver.CacheKeeper), files[1].(driver.CacheKeeper)
		a.Keep(a.Digest() + b.Digest())
		b.Keep(a.Digest() + b.Digest())
	}
	// reopen returns the upper half as the second client reads it, and whether it had it cached.
	reopen := func(name string) (text string, kept bool) {
		f, err := ceph.New().Open(inBed(t, "1/%s", name), driver.OpenOptions{Read: true})
		require.NoError(t, err)
		defer f.Close()
		kept = cachedPages(t, inBed(t, "1/%s", name)) > 0
		got := make([]byte, half)
		_, err = posix.ReadFull(f, got, half)
		require.NoError(t, err)
		return string(slices.Compact(got)), kept
	}

	session("once", write{0, 0, "a"}, write{1, half, "b"})
	text, kept := reopen("once")
	assert.Equal(t, "b", text)
	assert.True(t, kept)

	session("twice", write{0, 0, "a"}, write{1, half, "b"}, write{0, half, "c"})
	text, _ = reopen("twice")
	assert.Equal(t, "c", text, "overwritten in the same open")

	session("later", write{0, 0, "a"}, write{1, half, "b"})
	session("later", write{0, half, "d"})
	text, _ = reopen("later")
	assert.Equal(t, "d", text, "overwritten by a later open")
}

func layoutOf(t *testing.T, name string) string {
	value := make([]byte, 256)
	n, err := unix.Getxattr(name, "ceph.file.layout", value)
	require.NoError(t, err)
	return string(value[:n])
}

func TestStriping(t *testing.T) {
	const want = "stripe_unit=1048576 stripe_count=3 object_size=4194304"
	// The second open finds data in the file, which keeps its layout.
	for _, factor := range []string{"3", "5"} {
		hints := mpiio.WithInfo(mpiio.Info{"striping_unit": "1048576", "striping_factor": factor})
		require.NoError(t, onTwoClients(t.Context(), 2, func(ctx context.Context, c *comm.Comm) error {
			f, err := mpiio.Open(ctx, c, inBed(t, "%d/striped", c.Rank()), mpiio.ReadWrite|mpiio.Create, hints)
			if err != nil {
				return err
			}
			assert.Subset(t, f.Info(), mpiio.Info{"striping_unit": "1048576", "striping_factor": "3", "romio_visibility_immediate": "false"})
			assert.Contains(t, f.Info()["romio_filesystem_type"], "CEPH")
			_, err = f.WriteAtAll(ctx, int64(c.Rank()), mpiio.Slice([]byte("x")))
			assert.NoError(t, err)
			return f.Close(ctx)
		}))
		assert.Contains(t, layoutOf(t, inBed(t, "1/striped")), want)
	}
	require.NoError(t, mpiio.CreateLike(inBed(t, "0/successor"), inBed(t, "0/striped")))
	assert.Contains(t, layoutOf(t, inBed(t, "1/successor")), want)
	assert.NoError(t, mpiio.Delete(inBed(t, "1/successor")))
	assert.NoError(t, mpiio.Delete(inBed(t, "0/striped")))
}
