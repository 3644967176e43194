package mpiio_test

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/ufs"
	"github.com/gompio/gompio/internal/testutil/faultfs"
	"github.com/gompio/gompio/mpiio"
)

func (r rank) started(request *mpiio.Request, err error) *mpiio.Request {
	r.NoError(err)
	return request
}

// queueBehindRankOne has all ranks post before any request can run, since rank 1 holds the first one up.
func (r rank) queueBehindRankOne(post func()) {
	first := func() { r.started(r.IReadAtAll(r.ctx, 0, mpiio.Buffer{})) }
	if r.me != 1 {
		first()
		post()
	}
	r.barrier()
	if r.me == 1 {
		first()
		post()
	}
}

func TestManyRequestsHoldFewGoroutines(t *testing.T) {
	const n = 100_000
	starts := map[string]func(r rank, i int64, b mpiio.Buffer) (*mpiio.Request, error){
		"independent": func(r rank, i int64, b mpiio.Buffer) (*mpiio.Request, error) { return r.IReadAt(r.ctx, i, b) },
		"collective":  func(r rank, i int64, b mpiio.Buffer) (*mpiio.Request, error) { return r.IReadAtAll(r.ctx, i, b) },
		"shared":      func(r rank, _ int64, b mpiio.Buffer) (*mpiio.Request, error) { return r.IReadShared(r.ctx, b) },
	}
	for name, start := range starts {
		gate := make(chan struct{})
		slow := faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
			if op.Kind == "read" {
				<-gate
			}
			return nil
		})
		before := runtime.NumGoroutine()
		oneNode.withFile(t, 1, mpiio.ReadOnly, strings.Repeat("a", n), func(r rank) {
			got, requests := make([]byte, n), make([]*mpiio.Request, n)
			for i := range requests {
				requests[i] = r.started(start(r, int64(i), mpiio.Slice(got[i:i+1])))
			}
			assert.Less(t, runtime.NumGoroutine(), before+20, name)
			close(gate)
			for _, request := range requests {
				r.moved(request.Wait(r.ctx))
			}
			r.Equal(strings.Repeat("a", n), string(got))
			r.LessOrEqual(r.Stats().ReadRequests, int64(n), name)
		}, remote(slow))
	}
}

func TestQueuedCollectivesShareAnExchange(t *testing.T) {
	const calls = 200
	for _, gap := range []int64{0, 1} {
		var writes atomic.Int64
		path := twoNodes.withFile(t, 2, create, strings.Repeat(".", calls*int(4+2*gap)), func(r rank) {
			r.interleave(1)
			got := make([]byte, 2*calls)
			r.queueBehindRankOne(func() {
				for i := range int64(calls) {
					r.started(r.IWriteAtAll(r.ctx, i*(2+gap), mpiio.Slice(pattern(r.me, 2))))
				}
				for i := range int64(calls) {
					r.started(r.IReadAtAll(r.ctx, i*(2+gap), mpiio.Slice(got[2*i:][:2])))
				}
			})
			r.NoError(r.WaitAll(r.ctx))
			r.Equal(pattern(r.me, 2*calls), got)
			writes.Add(r.Stats().Rounds)
		}, remote(ufs.New()))
		assert.Equal(t, strings.Repeat("abab"+strings.Repeat("..", int(gap)), calls), contents(t, path))
		assert.Less(t, writes.Load(), int64(calls), "by themselves the calls would take a round each, on each rank, both ways")
	}
}

func TestRequestsOfAFailedBatchEachGetTheirOwnResult(t *testing.T) {
	for _, algorithm := range []string{"two_phase", "independent"} {
		oneNode.withFile(t, 2, create, "", func(r rank) {
			r.interleave(1)
			var requests []*mpiio.Request
			r.queueBehindRankOne(func() {
				for range 6 {
					requests = append(requests, r.started(r.IWriteAll(r.ctx, mpiio.Slice(pattern(r.me, 2)))))
				}
			})
			for i, request := range requests {
				if status, err := request.Wait(r.ctx); i < 4 {
					r.EqualValues(2, r.moved(status, err))
				} else {
					r.ErrorIs(err, mpiio.ErrNoSpace)
					r.Zero(status.Bytes)
				}
			}
		}, failing("write", 17, syscall.ENOSPC, switchedOn()), mpiio.WithInfo(mpiio.Info{"gompio_algorithm": algorithm}))
	}
}

func TestQueuedIndependentRequestsShareTheirRequests(t *testing.T) {
	const calls, fitting = 200, 150
	for _, full := range []bool{false, true} {
		gate := make(chan struct{})
		slow := faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
			if op.Kind != "write" {
				return nil
			}
			if <-gate; full && op.Offset+op.Length > 2*fitting {
				return syscall.ENOSPC
			}
			return nil
		})
		path := oneNode.withFile(t, 1, create, "", func(r rank) {
			var requests []*mpiio.Request
			for i := range calls {
				requests = append(requests, r.started(r.IWrite(r.ctx, mpiio.Slice(pattern(i%26, 2)))))
			}
			close(gate)
			for i, request := range requests {
				if status, err := request.Wait(r.ctx); full && i >= fitting {
					r.ErrorIs(err, mpiio.ErrNoSpace)
					r.Zero(status.Bytes)
				} else {
					r.EqualValues(2, r.moved(status, err))
				}
			}
			r.True(full || r.Stats().WriteRequests < 10, "%d requests", r.Stats().WriteRequests)
		}, remote(slow))
		stored := contents(t, path)
		assert.Len(t, stored, 2*map[bool]int{false: calls, true: fitting}[full])
		for i := range len(stored) / 2 {
			assert.Equal(t, string(pattern(i%26, 2)), stored[2*i:][:2])
		}
	}
}

func TestRequestsGoOnWithNobodyWaiting(t *testing.T) {
	path := oneNode.withFile(t, 2, create, "", func(r rank) {
		if r.me == 0 {
			// The independent request must not queue behind a collective that rank 1 has yet to start.
			r.started(r.IWriteAtAll(r.ctx, 0, text("a")))
			r.moved(r.started(r.IWriteAt(r.ctx, 2, text("c"))).Wait(r.ctx))
		}
		r.barrier()
		if r.me == 1 {
			r.moved(r.started(r.IWriteAtAll(r.ctx, 1, text("b"))).Wait(r.ctx))
		}
		r.barrier()
	}, unmapped)
	assert.Equal(t, "abc", contents(t, path))
}

func TestRunFinishesTheRequestsOfAnOpenFile(t *testing.T) {
	for _, limit := range []int64{100, 0} {
		path := filepath.Join(t.TempDir(), "data")
		err := comm.RunLocal(t.Context(), 2, func(ctx context.Context, c *comm.Comm) error {
			f, err := mpiio.Open(ctx, c, path, create, failing("write", limit, syscall.ENOSPC, switchedOn()))
			if err == nil {
				_, err = f.IWriteAtAll(ctx, int64(c.Rank()), mpiio.Slice(pattern(c.Rank(), 1)))
			}
			return err
		})
		if limit == 0 {
			require.ErrorIs(t, err, mpiio.ErrNoSpace)
		} else {
			require.NoError(t, err)
			require.Equal(t, "ab", contents(t, path))
		}
	}
}

func TestASmallCollectiveReadAgreesOnce(t *testing.T) {
	oneNode.withFile(t, 2, mpiio.ReadWrite, "abcd", func(r rank) {
		agreements := func(call func()) int64 {
			before := r.Stats().Messages
			call()
			return r.Stats().Messages - before
		}
		got := make([]byte, 2)
		read := func() { r.moved(r.ReadAtAll(r.ctx, int64(2*r.me), mpiio.Slice(got))) }
		for range 40 { // The group has then settled on shared memory.
			read()
		}
		r.Equal(agreements(func() { r.NoError(r.SetAtomicity(r.ctx, false)) }), agreements(read))
		r.Equal([]string{"ab", "cd"}[r.me], string(got))
	})
}

func TestACollectiveReadSeesWhatWasWrittenBeforeIt(t *testing.T) {
	hasRead := make(chan struct{})
	var reads atomic.Int64
	watched := faultfs.Wrap(ufs.New(), func(op faultfs.Op) error {
		if op.Kind == "read" && op.Offset == 3 && reads.Add(1) == 1 { // It follows a read that met the end.
			close(hasRead)
		}
		return nil
	})
	oneNode.withFile(t, 2, mpiio.ReadWrite, "old", func(r rank) {
		if r.me == 1 {
			<-hasRead
			r.moved(r.WriteAt(r.ctx, 0, text("newer")))
		}
		got := make([]byte, 5)
		r.EqualValues(5, r.moved(r.ReadAtAll(r.ctx, 0, mpiio.Slice(got))))
		r.Equal("newer", string(got))
	}, mpiio.WithDriver(watched))
}
