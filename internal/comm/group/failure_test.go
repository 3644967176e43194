package group_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/provider/local"
	"github.com/gompio/gompio/internal/comm/provider/shm"
	"github.com/gompio/gompio/internal/testutil/commtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type commBody = func(context.Context, *comm.Comm) error

type runner func(ctx context.Context, ranks int, body commBody) error

func onNodes(node func(int) int) runner {
	return func(ctx context.Context, ranks int, body commBody) error {
		return comm.RunLocal(ctx, ranks, body, comm.WithNodes(node))
	}
}

var (
	oneNode   = onNodes(nil)
	nodeEach  = onNodes(func(rank int) int { return rank })
	pairNodes = onNodes(func(rank int) int { return rank / 2 })
)

func overShm(ctx context.Context, ranks int, body commBody) error {
	return commtest.Jobs(ctx, ranks, nil, shm.Join, body)
}

// ownTransports are those that detect failures.
func ownTransports() map[string]runner {
	runners := map[string]runner{"one node": oneNode, "a node each": nodeEach, "pairs": pairNodes}
	if runtime.GOOS == "linux" {
		runners["shm"] = overShm
	}
	return runners
}

func (r runner) run(t testing.TB, ranks int, body group.Body) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return r(ctx, ranks, func(ctx context.Context, c *comm.Comm) error { return body(ctx, (*group.Group)(c)) })
}

// onEachTransport runs the cases side by side, since they mostly wait.
func onEachTransport(t *testing.T, test func(t *testing.T, r runner)) {
	var cases sync.WaitGroup
	for name, r := range ownTransports() {
		cases.Go(func() { t.Run(name, func(t *testing.T) { test(t, r) }) })
	}
	cases.Wait()
}

func assertNames(t *testing.T, rank int, err error) {
	t.Helper()
	if named, ok := errors.AsType[*group.RankError](err); assert.True(t, ok, "not a RankError: %v", err) {
		assert.Equal(t, rank, named.Rank, err.Error())
	}
}

func gateIn(region *group.Region) *group.Gate {
	return (*group.Gate)(unsafe.Pointer(&region.Bytes()[0]))
}

func TestAGoneRankIsNamedEverywhere(t *testing.T) {
	ends := map[string]func() error{
		"<nil>":                  func() error { return nil },
		"rank 5: out of coffee":  func() error { return errors.New("out of coffee") },
		"rank 5: panic: oh dear": func() error { panic("oh dear") },
		"rank 5: its goroutine":  func() error { runtime.Goexit(); return nil },
	}
	for outcome, end := range ends {
		t.Run(outcome, func(t *testing.T) {
			t.Parallel()
			onEachTransport(t, func(t *testing.T, r runner) {
				err := r.run(t, 10, func(ctx context.Context, g *group.Group) error {
					assert.NoError(t, g.Barrier(ctx), "it completed this one")
					if g.Rank() == 5 {
						return end()
					}
					start := time.Now()
					assertNames(t, 5, g.Barrier(ctx))
					assert.Less(t, time.Since(start), 2*time.Second)
					assertNames(t, 5, g.Err())
					return nil
				})
				assert.Contains(t, fmt.Sprint(err), outcome)
			})
		})
	}
}

func TestTheOthersHearWhyARankLeft(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r runner) {
		cause := errors.New("out of coffee")
		assert.ErrorIs(t, r.run(t, 4, func(ctx context.Context, g *group.Group) error {
			if g.Rank() == 3 {
				return cause
			}
			assert.EqualError(t, g.Barrier(ctx), "rank 3: left the job: out of coffee")
			return nil
		}), cause)
	})
}

func TestBackgroundWorkEndsBeforeItsRankLeaves(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r runner) {
		var finished atomic.Int64
		assert.NoError(t, r.run(t, 2, func(ctx context.Context, g *group.Group) error {
			g.Go(func() {
				time.Sleep(time.Duration(g.Rank()) * 50 * time.Millisecond)
				if g.Background().Barrier(ctx) == nil {
					finished.Add(1)
				}
			})
			return nil
		}))
		assert.EqualValues(t, 2, finished.Load())
	})
}

func TestMessagesOutliveTheirSender(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r runner) {
		assert.NoError(t, r.run(t, 3, func(ctx context.Context, g *group.Group) error {
			survivors, err := g.Split(ctx, min(g.Rank(), 1), 0)
			if err != nil {
				return err
			}
			other, err := g.Dup(ctx)
			if err != nil || g.Rank() == 0 {
				return errors.Join(err, g.Send(ctx, 1, 3, []byte("last words")))
			}
			assertNames(t, 0, other.Barrier(ctx))
			if buf := make([]byte, 20); g.Rank() == 1 {
				n, err := g.Recv(ctx, 0, 3, buf)
				assert.NoError(t, err)
				assert.Equal(t, "last words", string(buf[:n]))
				assertNames(t, 0, g.Send(ctx, 0, 3, make([]byte, 1<<20)))
			}
			return survivors.Barrier(ctx)
		}))
	})
}

func TestCancellationFailsOneGroupOnAllRanks(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r runner) {
		assert.NoError(t, r.run(t, 6, func(ctx context.Context, g *group.Group) error {
			doomed, err := g.Dup(ctx)
			if err != nil {
				return err
			}
			region, err := doomed.Share(ctx, 8)
			if err = errors.Join(err, g.Barrier(ctx)); err != nil {
				return err
			}
			start := time.Now()
			switch g.Rank() {
			case 0:
				err = doomed.Await(ctx, gateIn(region), 1)
			case 1:
				err = doomed.Send(ctx, 2, 0, make([]byte, 1<<20))
			case 2:
				err = doomed.Barrier(ctx)
			case 3:
				brief, cancel := context.WithTimeout(ctx, 30*time.Millisecond)
				defer cancel()
				_, err = doomed.Recv(brief, 0, 0, nil)
				assert.ErrorIs(t, err, context.DeadlineExceeded)
			default:
				_, err = doomed.Recv(ctx, 9-g.Rank(), 0, nil)
			}
			assertNames(t, 3, err)
			assert.Less(t, time.Since(start), 2*time.Second)
			assertNames(t, 3, doomed.Barrier(ctx))
			return errors.Join(region.Close(), doomed.Free(), g.Barrier(ctx))
		}))
	})
}

func TestAwaitFailsWhenARankOfTheNodeIsGone(t *testing.T) {
	assert.NoError(t, pairNodes.run(t, 4, func(ctx context.Context, g *group.Group) error {
		region, err := g.Share(ctx, 8)
		if err != nil || g.Rank() == 3 {
			return err
		}
		assertNames(t, 3, g.Await(ctx, gateIn(region), 1))
		return region.Close()
	}))
}

func TestErrorsNameRanksOfTheSplitGroup(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r runner) {
		assert.NoError(t, r.run(t, 4, func(ctx context.Context, g *group.Group) error {
			reversed, err := g.Split(ctx, 0, -g.Rank())
			if err == nil && g.Rank() != 0 {
				assertNames(t, 3, reversed.Barrier(ctx))
			}
			return err
		}))
	})
}

// everyCall makes each kind of call once.
func everyCall(ctx context.Context, g *group.Group) error {
	region, err := g.Share(ctx, 8)
	if err != nil {
		return err
	}
	defer region.Close()
	counter, err := g.NewCounter(ctx)
	if err != nil {
		return err
	}
	defer counter.Close()
	g.Advance(gateIn(region), 1)
	_, addErr := counter.Add(ctx, 1)
	_, scanErr := g.Exscan(ctx, 1)
	partner := g.Rank() ^ 1
	return errors.Join(addErr, scanErr,
		g.Await(ctx, gateIn(region), uint32(len(g.Topology().NodeRanks(g.Rank())))),
		g.Exchange(ctx, []group.Message{{Peer: partner, Data: make([]byte, 100_000)}}, []group.Message{{Peer: partner, Data: make([]byte, 100_000)}}),
		g.Broadcast(ctx, 1, make([]byte, 10)),
		g.Barrier(ctx))
}

func TestEveryFailedOperationReachesEveryRank(t *testing.T) {
	broken := errors.New("cable unplugged")
	for _, ranksPerNode := range []int{1, 2, 4} {
		for culprit := range 4 {
			for nth, fired := int64(1), true; fired; nth++ {
				var seen atomic.Int64
				fail := func(rank int, _ string) error {
					if rank == culprit && seen.Add(1) == nth {
						return broken
					}
					return nil
				}
				var errs [4]error
				require.NoError(t, commtest.Faulty(t.Context(), 4, func(rank int) int { return rank / ranksPerNode }, fail,
					func(ctx context.Context, c *comm.Comm) error {
						errs[c.Rank()] = everyCall(ctx, (*group.Group)(c))
						return nil
					}))
				if fired = seen.Load() >= nth; !fired {
					require.Greater(t, nth, int64(8))
					require.NoError(t, errors.Join(errs[:]...))
					break
				}
				require.ErrorIs(t, errs[culprit], broken)
				for _, err := range errs {
					// Only a fault within the last barrier can let a rank through.
					if err != nil || nth <= 8 {
						assertNames(t, culprit, err)
					}
				}
			}
		}
	}
}

// No rank leaves until all are done, so only a revocation can end a wait on the new group.
func TestAGroupThatOnlySomeRanksGotFailsOnThem(t *testing.T) {
	const ranks, culprit = 4, 1
	for _, ranksPerNode := range []int{1, 2, 4} {
		for nth, fired := int64(1), true; fired; nth++ {
			var seen atomic.Int64
			fail := func(rank int, _ string) error {
				if rank != culprit || seen.Add(1) != nth {
					return nil
				}
				time.Sleep(10 * time.Millisecond) // Those that do not need this step go ahead.
				return errors.New("cable unplugged")
			}
			var done sync.WaitGroup
			done.Add(ranks)
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
			assert.NoError(t, commtest.Faulty(ctx, ranks, func(rank int) int { return rank / ranksPerNode }, fail,
				func(ctx context.Context, c *comm.Comm) error {
					named := culprit
					reversed, err := c.Split(ctx, 0, -c.Rank())
					if err == nil {
						named, err = ranks-1-culprit, reversed.Barrier(ctx)
					}
					if err != nil {
						assertNames(t, named, err)
					}
					done.Done()
					done.Wait()
					return nil
				}))
			require.NoError(t, ctx.Err(), "a rank hung")
			cancel()
			fired = seen.Load() >= nth
		}
	}
}

func TestMismatchedCollectivesFailOnEveryRank(t *testing.T) {
	calls := []commBody{
		func(ctx context.Context, c *comm.Comm) error { return c.Barrier(ctx) },
		func(ctx context.Context, c *comm.Comm) error { return c.Broadcast(ctx, 0, make([]byte, 8)) },
		func(ctx context.Context, c *comm.Comm) error { return c.Broadcast(ctx, 1, make([]byte, 8)) },
		func(ctx context.Context, c *comm.Comm) error { return c.Broadcast(ctx, 1, nil) },
		func(ctx context.Context, c *comm.Comm) error {
			return c.Allgather(ctx, []byte{1}, make([]byte, c.Size()))
		},
		func(ctx context.Context, c *comm.Comm) error { return c.Allreduce(ctx, []int64{1}, comm.Max) },
		func(ctx context.Context, c *comm.Comm) error { return c.Allreduce(ctx, []int64{1}, comm.Min) },
		func(ctx context.Context, c *comm.Comm) error { return c.Allreduce(ctx, make([]int64, 900), comm.Min) },
		func(ctx context.Context, c *comm.Comm) error { return comm.Allreduce(ctx, c, []float64{1}, comm.Max) },
		func(ctx context.Context, c *comm.Comm) error { return comm.Scan(ctx, c, []int64{1}, comm.Max) },
		func(ctx context.Context, c *comm.Comm) error { _, err := c.Dup(ctx); return err },
		func(ctx context.Context, c *comm.Comm) error { _, err := c.Split(ctx, 0, 0); return err },
	}
	runners := []runner{oneNode, pairNodes, commtest.Strict}
	for i, odd := range calls {
		for k, usual := range slices.Concat(calls[:i], calls[i+1:]) {
			r := runners[(i+k)%len(runners)]
			assert.NoError(t, r(t.Context(), 2+i, func(ctx context.Context, c *comm.Comm) error {
				call := usual
				if c.Rank() == 1 {
					call = odd
				}
				assert.ErrorContains(t, call(ctx, c), "not in the same collective call", i)
				return nil
			}))
		}
	}
}

func TestRefusedMemoryLeavesTheGroupUsable(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shares memory between processes")
	}
	assert.NoError(t, runner(overShm).run(t, 3, func(ctx context.Context, g *group.Group) error {
		_, err := g.Share(ctx, 1<<60)
		assert.ErrorContains(t, err, "rank 0 cannot share memory")
		assert.ErrorContains(t, err, "cannot allocate memory")
		return g.Barrier(ctx)
	}))
}

// lateOpener runs a step before it opens a segment.
type lateOpener struct {
	backend.Segments
	before func()
}

func (l lateOpener) Open(handle backend.Handle, size int) (backend.Memory, error) {
	l.before()
	return l.Segments.Open(handle, size)
}

func TestMemoryThatACancelledRankWithdrewIsNoRefusal(t *testing.T) {
	for range 20 {
		worlds, withdrawn := local.Worlds(2, nil), make(chan struct{})
		creating, giveUp := context.WithCancel(t.Context())
		join := func(rank int) (*backend.World, error) { return worlds[rank], nil }
		assert.NoError(t, group.Spawn(t.Context(), 2, join, func(ctx context.Context, g *group.Group) error {
			if g.Rank() == 0 {
				ctx = creating
				defer close(withdrawn)
			} else {
				worlds[1].Segments = lateOpener{worlds[1].Segments, func() {
					time.Sleep(time.Millisecond) // Rank 0 enters the allreduce.
					giveUp()
					<-withdrawn
				}}
			}
			_, err := g.Share(ctx, 8)
			assert.EqualError(t, err, "rank 0: context canceled")
			return nil
		}))
		giveUp()
	}
}
