package mpiio_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/commtest"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

type accessFunc = func(*mpiio.File, context.Context, mpiio.Buffer) (mpiio.Status, error)

// An accessCall is one of MPI's ways to move data, from its start to its result.
type accessCall struct {
	name               string
	read, write        accessFunc
	collective, shared bool
}

func atZero[R any](call func(*mpiio.File, context.Context, int64, mpiio.Buffer) (R, error)) func(*mpiio.File, context.Context, mpiio.Buffer) (R, error) {
	return func(f *mpiio.File, ctx context.Context, b mpiio.Buffer) (R, error) { return call(f, ctx, 0, b) }
}

func waited(start func(*mpiio.File, context.Context, mpiio.Buffer) (*mpiio.Request, error)) accessFunc {
	return func(f *mpiio.File, ctx context.Context, b mpiio.Buffer) (mpiio.Status, error) {
		request, err := start(f, ctx, b)
		if err != nil {
			return mpiio.Status{}, err
		}
		return request.Wait(ctx)
	}
}

func ended(begin func(*mpiio.File, context.Context, mpiio.Buffer) error, end func(*mpiio.File, context.Context) (mpiio.Status, error)) accessFunc {
	return func(f *mpiio.File, ctx context.Context, b mpiio.Buffer) (mpiio.Status, error) {
		if err := begin(f, ctx, b); err != nil {
			return mpiio.Status{}, err
		}
		return end(f, ctx)
	}
}

func beginAtZero(begin func(*mpiio.File, context.Context, int64, mpiio.Buffer) error) func(*mpiio.File, context.Context, mpiio.Buffer) error {
	return func(f *mpiio.File, ctx context.Context, b mpiio.Buffer) error { return begin(f, ctx, 0, b) }
}

type file = *mpiio.File

var accessCalls = []accessCall{
	{"plain", file.Read, file.Write, false, false},
	{"at", atZero(file.ReadAt), atZero(file.WriteAt), false, false},
	{"all", file.ReadAll, file.WriteAll, true, false},
	{"at_all", atZero(file.ReadAtAll), atZero(file.WriteAtAll), true, false},
	{"shared", file.ReadShared, file.WriteShared, false, true},
	{"ordered", file.ReadOrdered, file.WriteOrdered, true, true},
	{"i", waited(file.IRead), waited(file.IWrite), false, false},
	{"i_at", waited(atZero(file.IReadAt)), waited(atZero(file.IWriteAt)), false, false},
	{"i_all", waited(file.IReadAll), waited(file.IWriteAll), true, false},
	{"i_at_all", waited(atZero(file.IReadAtAll)), waited(atZero(file.IWriteAtAll)), true, false},
	{"i_shared", waited(file.IReadShared), waited(file.IWriteShared), false, true},
	{"all_split", ended(file.ReadAllBegin, file.ReadAllEnd), ended(file.WriteAllBegin, file.WriteAllEnd), true, false},
	{"at_all_split", ended(beginAtZero(file.ReadAtAllBegin), file.ReadAtAllEnd), ended(beginAtZero(file.WriteAtAllBegin), file.WriteAtAllEnd), true, false},
	{"ordered_split", ended(file.ReadOrderedBegin, file.ReadOrderedEnd), ended(file.WriteOrderedBegin, file.WriteOrderedEnd), true, true},
}

const (
	sweepRanks = 4
	sweepBytes = 32
)

// A trial is one run of open, view, one access, sync and close, with the n-th operation failed.
type trial struct {
	accessCall
	writing, atomic bool
	// wholeRun counts the operations of the other calls too, which are the same for every access.
	wholeRun   bool
	path       string
	n          int64
	operations atomic.Int64
	ranks      [sweepRanks]trialRank
}

type trialRank struct {
	accessing atomic.Bool
	steps     []error // of the calls, in order
	status    mpiio.Status
	data      []byte
}

func (t *trial) due(rank int) bool {
	return (t.wholeRun || t.ranks[rank].accessing.Load()) && t.operations.Add(1) == t.n
}

// The file has a hole after every four pieces, so that aggregators sieve too.
func (t *trial) view(rank int) mpiio.View {
	piece := datatype.Must(datatype.Contiguous(4, datatype.Byte))
	view := mpiio.View{Displacement: int64(4 * rank), Etype: datatype.Byte, Filetype: datatype.Must(datatype.Resized(piece, 0, 20))}
	if t.shared {
		view.Displacement, view.Filetype = 0, datatype.Must(datatype.Resized(piece, 0, 5))
	}
	return view
}

func (t *trial) body(failDriver bool) body {
	return func(ctx context.Context, c *comm.Comm) error {
		mine := &t.ranks[c.Rank()]
		faulty := faultfs.Wrap(unsynced{ufs.New()}, func(faultfs.Op) error {
			if failDriver && t.due(c.Rank()) {
				return syscall.EIO
			}
			return nil
		})
		f, err := mpiio.Open(ctx, c, t.path, create|mpiio.Append, mpiio.WithDriver(faulty), smallWindows)
		if mine.steps = append(mine.steps, err); err != nil {
			return nil
		}
		if err = errors.Join(f.SetView(ctx, t.view(c.Rank())), f.SetAtomicity(ctx, t.atomic)); err == nil {
			access := t.read
			if mine.data = make([]byte, sweepBytes); t.writing {
				access, mine.data = t.write, pattern(c.Rank(), sweepBytes)
			}
			mine.accessing.Store(true)
			mine.status, err = access(f, ctx, mpiio.Slice(mine.data))
			mine.accessing.Store(false)
		}
		mine.steps = append(mine.steps, err, f.Sync(ctx), f.Close(ctx))
		return nil
	}
}

// check holds the outcome against the file. It reports whether any call failed.
func (t *trial) check(r *require.Assertions, sameClasses bool) (failed bool) {
	stored, err := os.ReadFile(t.path)
	r.NoError(err)
	for at := range stored {
		if hole := !t.shared && at%20 >= 16 || t.shared && at%5 == 4; hole {
			r.Equal(byte('.'), stored[at], "hole at %d", at)
		}
	}
	for rank := range t.ranks {
		mine := &t.ranks[rank]
		for step, err := range mine.steps {
			failed = failed || err != nil
			if sameClasses && (step != 1 || t.collective) {
				r.Equal(mpiio.ClassOf(t.ranks[0].steps[step]), mpiio.ClassOf(err), "step %d of rank %d: %v", step, rank, err)
			}
		}
		if len(mine.steps) > 1 && mine.steps[1] == nil {
			r.EqualValues(sweepBytes, mine.status.Bytes, "success moves all")
		}
		n := int(mine.status.Bytes)
		if t.writing {
			r.GreaterOrEqual(bytes.Count(stored, pattern(rank, 1)), n, "rank %d claims bytes that are not there", rank)
			for i := 0; i < n && !t.shared; i++ {
				r.Equal(mine.data[i], stored[i/4*20+4*rank+i%4])
			}
		} else {
			r.Equal(bytes.Repeat([]byte("."), n), append([]byte{}, mine.data[:n]...))
		}
	}
	return failed
}

func openDescriptors(t *testing.T) int { return len(names(t, "/dev/fd")) }

// sweep fails the n-th operation of every access call, for each n until a run has no n-th.
func sweep(t *testing.T, sameClasses bool, run func(ctx context.Context, t *trial) error) {
	path, descriptors := filepath.Join(t.TempDir(), "data"), openDescriptors(t)
	trials := 0
	for i, call := range accessCalls {
		for _, mode := range [][2]bool{{false, false}, {true, false}, {true, true}} {
			if mode[1] && i > 2 {
				continue
			}
			for n := int64(1); ; n++ {
				trial := &trial{accessCall: call, writing: mode[0], atomic: mode[1], wholeRun: i == 0 && mode[1], path: path, n: n}
				r := require.New(prefixed{t, fmt.Sprintf("%s, writing %t, operation %d", call.name, trial.writing, n)})
				r.NoError(os.WriteFile(path, bytes.Repeat([]byte("."), 5*sweepBytes), 0o600))
				ctx, cancel := context.WithTimeout(context.Background(), hang)
				r.NoError(run(ctx, trial))
				r.NoError(ctx.Err(), "the ranks hung")
				cancel()
				injected := trial.operations.Load() >= n
				r.Equal(injected, trial.check(r, sameClasses), "a failure is reported if and only if there was one")
				if trials++; !injected {
					break
				}
			}
		}
	}
	t.Log(trials, "trials")
	require.Equal(t, descriptors, openDescriptors(t))
	require.Equal(t, []string{"data"}, names(t, filepath.Dir(path)))
	goleak.VerifyNone(t, goleak.IgnoreTopFunction("testing.(*T).Run"))
}

type prefixed struct {
	*testing.T
	prefix string
}

func (p prefixed) Errorf(format string, args ...any) {
	p.T.Errorf("%s: %s", p.prefix, fmt.Sprintf(format, args...))
}

func TestEveryDriverOperationMayFail(t *testing.T) {
	for _, l := range []launcher{oneNode, twoNodes, strict} {
		t.Run(l.name, func(t *testing.T) {
			sweep(t, l.name != strict.name, func(ctx context.Context, trial *trial) error {
				return l.run(ctx, sweepRanks, trial.body(true))
			})
		})
	}
}

func TestEveryTransportOperationMayFail(t *testing.T) {
	for name, nodes := range map[string]func(int) int{"one node": nil, "two nodes": func(rank int) int { return rank / 2 }} {
		t.Run(name, func(t *testing.T) {
			sweep(t, false, func(ctx context.Context, trial *trial) error {
				return commtest.Faulty(ctx, sweepRanks, nodes, func(rank int, _ string) error {
					if trial.due(rank) {
						return errors.New("the wire is cut")
					}
					return nil
				}, trial.body(false))
			})
		})
	}
}

// unsynced leaves out fsync, which would take most of a sweep's time.
type unsynced struct{ driver.Driver }

type unsyncedFile struct{ retraitedFile }

func (d unsynced) Open(name string, options driver.OpenOptions) (driver.File, error) {
	file, err := d.Driver.Open(name, options)
	if err != nil {
		return nil, err
	}
	return unsyncedFile{retraitedFile{file, file.(driver.Locker), file.Traits()}}, nil
}

func (unsyncedFile) Sync() error { return nil }
