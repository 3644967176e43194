package mpiio_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/commtest"
	"github.com/gompio/gompio/mpiio"
)

func TestMain(m *testing.M) {
	runHelperRank()
	goleak.VerifyTestMain(m)
}

const create = mpiio.ReadWrite | mpiio.Create

type body = func(context.Context, *comm.Comm) error

// A launcher is a way to run goroutine ranks.
type launcher struct {
	name string
	run  func(ctx context.Context, ranks int, body body) error
}

func onNodes(name string, node func(int) int) launcher {
	return launcher{name, func(ctx context.Context, ranks int, body body) error {
		return comm.RunLocal(ctx, ranks, body, comm.WithNodes(node))
	}}
}

var (
	oneNode   = onNodes("one node", func(int) int { return 0 })
	twoNodes  = onNodes("two nodes", func(rank int) int { return rank % 2 })
	strict    = launcher{"strict", commtest.Strict}
	launchers = []launcher{oneNode, twoNodes, onNodes("pairs", func(rank int) int { return rank / 2 }), strict}
)

// hang is how long a test waits before it calls a run stuck.
const hang = 60 * time.Second

func (l launcher) must(t require.TestingT, ranks int, body body) {
	ctx, cancel := context.WithTimeout(context.Background(), hang)
	defer cancel()
	require.NoError(t, l.run(ctx, ranks, body))
	require.NoError(t, ctx.Err(), "the ranks hung")
}

// A rank is one rank of a test, with its file open. A failed requirement ends the rank.
type rank struct {
	*require.Assertions
	*mpiio.File
	ctx  context.Context
	comm *comm.Comm
	me   int
	path string
}

// rankT reports from a rank's goroutine, where a test may fail but not stop.
type rankT struct {
	*testing.T
	rank int
}

func (t rankT) Errorf(format string, args ...any) {
	t.T.Errorf("rank %d: %s", t.rank, fmt.Sprintf(format, args...))
}

func (rankT) FailNow() { panic("a requirement failed") }

// withFile opens a new file on every rank, runs body, closes the file, and returns its path.
func (l launcher) withFile(t *testing.T, ranks int, mode mpiio.Mode, initial string, body func(r rank), options ...mpiio.Option) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(path, []byte(initial), 0o600))
	l.must(t, ranks, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, path, mode, options...)
		if err != nil {
			return err
		}
		body(rank{require.New(rankT{t, c.Rank()}), f, ctx, c, c.Rank(), path})
		return f.Close(ctx)
	})
	return path
}

// interleave gives each rank every Size-th piece of the file.
func (r rank) interleave(piece int64) {
	r.NoError(r.SetView(r.ctx, interleaved(r.comm, piece)))
}

func interleaved(c *comm.Comm, piece int64) mpiio.View {
	run := datatype.Must(datatype.Contiguous(piece, datatype.Byte))
	return mpiio.View{
		Displacement: int64(c.Rank()) * piece, Etype: datatype.Byte,
		Filetype: datatype.Must(datatype.Resized(run, 0, piece*int64(c.Size()))),
	}
}

// moved requires that an access succeeded, and returns its bytes.
func (r rank) moved(status mpiio.Status, err error) int64 {
	r.NoError(err)
	return status.Bytes
}

func (r rank) value(n int64, err error) int64 {
	r.NoError(err)
	return n
}

func (r rank) barrier() { r.NoError(r.comm.Barrier(r.ctx)) }

// pattern returns n bytes that tell the rank: a for 0, b for 1, and so on.
func pattern(rank, n int) []byte { return bytes.Repeat([]byte{'a' + byte(rank)}, n) }

func text(s string) mpiio.Buffer { return mpiio.Slice([]byte(s)) }

func failure(_ mpiio.Status, err error) error { return err }

func contents(t require.TestingT, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func names(t require.TestingT, folder string) (list []string) {
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	for _, entry := range entries {
		list = append(list, entry.Name())
	}
	return list
}

func eachLauncher(t *testing.T, test func(t *testing.T, l launcher)) {
	for _, l := range launchers {
		t.Run(l.name, func(t *testing.T) { test(t, l) })
	}
}

// retraited is a driver whose files claim other traits, and have no optional interface but locks.
type retraited struct {
	driver.Driver
	change func(*driver.Traits)
}

type retraitedFile struct {
	driver.File
	driver.Locker
	traits driver.Traits
}

func (d retraited) Open(name string, options driver.OpenOptions) (driver.File, error) {
	file, err := d.Driver.Open(name, options)
	if err != nil {
		return nil, err
	}
	traits := file.Traits()
	d.change(&traits)
	return retraitedFile{file, file.(driver.Locker), traits}, nil
}

func (f retraitedFile) Traits() driver.Traits { return f.traits }

var (
	sievedWrites = mpiio.WithInfo(mpiio.Info{"romio_ds_write": "enable"})
	unmapped     = mpiio.WithDriver(retraited{ufs.New(), func(*driver.Traits) {}})
)

// remote makes a driver's files claim the costs of a file server.
func remote(d driver.Driver) mpiio.Option {
	return mpiio.WithDriver(retraited{d, func(t *driver.Traits) {
		t.Remote, t.Coherent, t.Latency, t.Bandwidth = true, false, time.Millisecond, 300<<20
	}})
}

type logBuffer struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}

func captureLog(t *testing.T) *logBuffer {
	log, before := new(logBuffer), slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
	t.Cleanup(func() { slog.SetDefault(before) })
	return log
}
