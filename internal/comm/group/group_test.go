package group_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/provider/local"
	"github.com/gompio/gompio/internal/testutil/commtest"
)

func checkCollectives(t *testing.T, rounds int) group.Body {
	return func(ctx context.Context, g *group.Group) error {
		rank, size := int64(g.Rank()), int64(g.Size())
		for round := range int64(rounds) {
			words := []int64{rank + round, rank * round, -rank}
			err := g.Allreduce(ctx, words, 1)
			before, scanErr := g.Exscan(ctx, rank+round)
			if err = errors.Join(err, scanErr); err != nil {
				return err
			}
			assert.Equal(t, []int64{size*(size-1)/2 + size*round, (size - 1) * round, 0}, words)
			assert.Equal(t, rank*(rank-1)/2+rank*round, before)
		}
		return nil
	}
}

func TestCollectivesAtEveryShapeOfTree(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17, 63, 64, 65, 73} {
		for _, r := range []runner{oneNode, nodeEach} {
			require.NoError(t, r.run(t, ranks, checkCollectives(t, 5)), ranks)
		}
	}
}

// The first collectives of a duplicate go by messages, and the later ones through shared memory.
func TestSumsRoundAlikeWithAndWithoutSharedMemory(t *testing.T) {
	for _, perNode := range []int{11, 66} {
		for _, ranks := range []int{2, 7, 66} {
			worlds := local.Worlds(ranks, func(rank int) int { return rank / perNode })
			asProcess := func(rank int) (*backend.World, error) {
				worlds[rank].InProcess = false
				return worlds[rank], nil
			}
			assert.NoError(t, group.Spawn(t.Context(), ranks, asProcess, func(ctx context.Context, world *group.Group) error {
				type sums struct {
					terms float64
					ranks int64
				}
				g, err := world.Dup(ctx)
				var first sums
				for round := 0; round < 20 && err == nil; round++ {
					s, rank := sums{math.Pow(-1.7, float64(g.Rank()%50)) / 3, int64(g.Rank())}, int64(g.Rank())
					err = group.Combine(ctx, g, &s, func(into, from *sums) { *into = sums{into.terms + from.terms, into.ranks + from.ranks} })
					below, belowErr := group.SumBelow(ctx, g, rank, func(s *sums) int64 { return s.ranks })
					first, err = cmp.Or(first, s), errors.Join(err, belowErr)
					assert.Equal(t, first, s)
					assert.Equal(t, rank*(rank-1)/2, below)
				}
				return err
			}))
		}
	}
}

func TestAFunneledDuplicateNeedsNoMessageOnOneNode(t *testing.T) {
	worlds := local.Worlds(3, nil)
	join := func(rank int) (*backend.World, error) {
		worlds[rank].InProcess, worlds[rank].Funneled = false, true
		return worlds[rank], nil
	}
	assert.NoError(t, group.Spawn(t.Context(), len(worlds), join, func(ctx context.Context, world *group.Group) error {
		g, err := world.Dup(ctx)
		if err != nil {
			return err
		}
		worlds[g.Rank()].Intercept = func(operation string) error {
			assert.NotEqual(t, "collective message", operation)
			return nil
		}
		_, err = g.Share(ctx, 8)
		return errors.Join(err, g.Broadcast(ctx, 1, make([]byte, 2000)), checkCollectives(t, 1)(ctx, g))
	}))
}

// spy counts what a rank sends to other nodes.
type spy struct {
	backend.Backend
	backend.Revoker
	isFar func(peer int) bool
	far   *atomic.Int64
}

func (s spy) Sendrecv(ctx context.Context, mode backend.Mode, tag int, send, receive backend.Message) (int, error) {
	if send.Peer != backend.None && s.isFar(send.Peer) {
		s.far.Add(1)
	}
	return s.Backend.Sendrecv(ctx, mode, tag, send, receive)
}

func TestCostsGrowWithNodesAndNotWithRanks(t *testing.T) {
	const nodes, depth = 16, 4
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second empties the pools.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var messages, bytesEach []int64
	for _, ranks := range []int{64, 1024} {
		var far atomic.Int64
		heapBefore, threadsBefore := heap(), pprof.Lookup("threadcreate").Count()
		node := func(rank int) int { return rank / (ranks / nodes) }
		worlds := local.Worlds(ranks, node)
		join := func(rank int) (*backend.World, error) {
			b := worlds[rank].Backend
			worlds[rank].Backend = spy{b, b.(backend.Revoker), func(peer int) bool { return node(peer) != node(rank) }, &far}
			return worlds[rank], nil
		}
		require.NoError(t, group.Spawn(t.Context(), ranks, join, func(ctx context.Context, g *group.Group) error {
			_, err := g.Dup(ctx)
			err = errors.Join(err, checkCollectives(t, 1)(ctx, g), g.Barrier(ctx))
			if g.Rank() == 0 {
				bytesEach = append(bytesEach, (heap()-heapBefore)/int64(ranks))
				assert.Less(t, pprof.Lookup("threadcreate").Count()-threadsBefore, 20+runtime.GOMAXPROCS(0))
			}
			return errors.Join(err, g.Barrier(ctx))
		}))
		messages = append(messages, far.Load())
	}
	t.Log("messages between nodes:", messages, "bytes for each rank:", bytesEach)
	assert.Equal(t, messages[0], messages[1])
	assert.LessOrEqual(t, messages[1], int64(10*nodes*depth))
	assert.Less(t, bytesEach[1], min(bytesEach[0]*5/4, 20<<10))
}

func TestHotCallsDoNotAllocate(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools")
	}
	const runs = 200
	for name, r := range ownTransports() {
		assert.NoError(t, r.run(t, 2, func(ctx context.Context, g *group.Group) (err error) {
			sends := []group.Message{{Peer: 1 - g.Rank(), Data: make([]byte, 100)}}
			receives := []group.Message{{Peer: 1 - g.Rank(), Data: make([]byte, 100)}}
			calls := func() {
				var words [20]int64
				_, scanErr := g.Background().Exscan(ctx, 1)
				scanErr = cmp.Or(scanErr, group.Combine(ctx, g.Yielding(), &words, func(into, from *[20]int64) { into[0] += from[0] }))
				err = errors.Join(err, scanErr, g.Allreduce(ctx, words[:], 2), g.Barrier(ctx), g.Exchange(ctx, sends, receives))
			}
			if g.Rank() == 0 {
				assert.Zero(t, testing.AllocsPerRun(runs, calls), name)
				return err
			}
			for range runs + 1 {
				calls()
			}
			return err
		}))
	}
}

type closer func() error

func (c closer) Close() error { return c() }

func TestAttachmentsCloseInOrderWhileTheGroupStillWorks(t *testing.T) {
	var closed [2][]string
	late := errors.New("reported at close")
	err := oneNode.run(t, 2, func(ctx context.Context, g *group.Group) error {
		for _, key := range []string{"first", "second", "first"} {
			g.Attach(key, func() io.Closer {
				return closer(func() error {
					closed[g.Rank()] = append(closed[g.Rank()], key)
					assert.NoError(t, g.Barrier(ctx))
					return late
				})
			})
		}
		return nil
	})
	assert.ErrorIs(t, err, late)
	assert.Equal(t, [2][]string{{"first", "second"}, {"first", "second"}}, closed)
}

func TestNodesAreNumberedByFirstAppearance(t *testing.T) {
	assert.NoError(t, onNodes(func(rank int) int { return []int{9, -4, 9, 7}[rank] }).run(t, 4, func(ctx context.Context, g *group.Group) error {
		assert.Equal(t, []int{0, 1, 0, 2}, g.Nodes())
		reversed, err := g.Split(ctx, 0, -g.Rank())
		if err == nil {
			assert.Equal(t, []int{0, 1, 2, 1}, reversed.Nodes())
		}
		return err
	}))
}

func TestMessagesAreMatchedByGroupAndTag(t *testing.T) {
	runners := ownTransports()
	runners["binding"] = commtest.Strict
	for name, r := range runners {
		assert.NoError(t, r.run(t, 2, func(ctx context.Context, g *group.Group) error {
			duplicate, err := g.Dup(ctx)
			if err != nil {
				return err
			}
			routes := []struct {
				group     *group.Group
				from, tag int
			}{{g, 1, 1}, {g, 0, 1}, {g, 0, 2}, {duplicate, 0, 1}}
			for i, route := range routes {
				if g.Rank() == route.from {
					err = errors.Join(err, route.group.Send(ctx, 1, route.tag, []byte{byte(i)}))
				}
			}
			for i, route := range slices.Backward(routes) {
				if buf := []byte{9}; g.Rank() == 1 {
					_, recvErr := route.group.Recv(ctx, route.from, route.tag, buf)
					err = errors.Join(err, recvErr)
					assert.EqualValues(t, i, buf[0], name)
				}
			}
			return err
		}), name)
	}
}

func TestASenderWaitsOnceTheReceiverHoldsItsShare(t *testing.T) {
	const size, count = 10_000, 200
	onEachTransport(t, func(t *testing.T, r runner) {
		sent := make(chan struct{}, count)
		assert.NoError(t, r.run(t, 2, func(ctx context.Context, g *group.Group) (err error) {
			buf := make([]byte, size)
			for received := range count {
				if g.Rank() == 0 {
					err = errors.Join(err, g.Send(ctx, 1, 0, buf))
					sent <- struct{}{}
					continue
				}
				for received == 0 && len(sent) < 20 {
					runtime.Gosched()
				}
				assert.LessOrEqual(t, (len(sent)-received)*size, 256<<10)
				_, recvErr := g.Recv(ctx, 0, 0, buf)
				err = errors.Join(err, recvErr)
			}
			return err
		}))
	})
}

func TestACounterNeedsNoCallByItsHost(t *testing.T) {
	onEachTransport(t, func(t *testing.T, r runner) {
		added := make(chan int64, 1)
		assert.NoError(t, r.run(t, 2, func(ctx context.Context, g *group.Group) error {
			counter, err := g.NewCounter(ctx)
			if err != nil {
				return err
			}
			if g.Rank() == 0 {
				assert.EqualValues(t, -5, <-added)
				return counter.Close()
			}
			_, first := counter.Add(ctx, -5)
			old, second := counter.Add(ctx, 0)
			added <- old
			return errors.Join(first, second, counter.Close())
		}))
	})
}

func TestABindingHasNoCounterAndNoBackground(t *testing.T) {
	err := runner(commtest.Strict).run(t, 2, func(ctx context.Context, g *group.Group) error {
		_, err := g.NewCounter(ctx)
		assert.ErrorIs(t, err, group.ErrNoCounter)
		assert.False(t, g.Concurrent())
		done := make(chan error)
		go func() { done <- g.Barrier(ctx) }()
		<-done
		return nil
	})
	assert.ErrorContains(t, err, "a call from another goroutine")
}

func BenchmarkAllreduce(b *testing.B) {
	for name, r := range ownTransports() {
		for _, ranks := range []int{2, 4, 1024} {
			if name == "shm" && ranks > 2 {
				continue // Package comm measures real processes.
			}
			b.Run(fmt.Sprint(name, "/", ranks), func(b *testing.B) {
				b.ReportAllocs()
				require.NoError(b, r.run(b, ranks, func(ctx context.Context, g *group.Group) (err error) {
					if err = g.Barrier(ctx); g.Rank() == 0 {
						b.ResetTimer()
					}
					for i := int64(0); i < int64(b.N) && err == nil; i++ {
						words := [20]int64{0: i, 10: i, 19: i} // Every cache line changes.
						err = g.Allreduce(ctx, words[:], 2)
					}
					return err
				}))
			})
		}
	}
}
