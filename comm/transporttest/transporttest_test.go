package transporttest_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/comm/transporttest"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/provider/binding"
	"github.com/gompio/gompio/internal/comm/provider/shm"
	"github.com/gompio/gompio/internal/testutil/commtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	err := comm.RunLocal(context.Background(), 3, transporttest.Check)
	fmt.Println(err)
	// Output: <nil>
}

func TestProvidersPass(t *testing.T) {
	onNodes := func(node func(int) int) func(context.Context, int) error {
		return func(ctx context.Context, ranks int) error {
			return comm.RunLocal(ctx, ranks, transporttest.Check, comm.WithNodes(node))
		}
	}
	providers := map[string]func(context.Context, int) error{
		"one node":          onNodes(nil),
		"a node each":       onNodes(func(rank int) int { return rank }),
		"interleaved nodes": onNodes(func(rank int) int { return -(rank % 2) }),
		"nodes of three":    onNodes(func(rank int) int { return rank / 3 }),
		"binding":           func(ctx context.Context, ranks int) error { return commtest.Strict(ctx, ranks, transporttest.Check) },
	}
	if runtime.GOOS == "linux" {
		providers["shm"] = func(ctx context.Context, ranks int) error {
			return commtest.Jobs(ctx, ranks, nil, shm.Join, transporttest.Check)
		}
	}
	for name, run := range providers {
		for _, ranks := range []int{1, 2, 7} {
			t.Run(fmt.Sprint(name, "/", ranks), func(t *testing.T) { assert.NoError(t, run(t.Context(), ranks)) })
		}
	}
}

// damaging joins two ranks, and changes the last byte of each long message.
type damaging struct {
	rank  int
	inbox *[2]chan []byte
}

func (d damaging) Rank() int { return d.rank }
func (d damaging) Size() int { return 2 }

func (d damaging) Send(to, _ int, data []byte) error {
	d.inbox[to] <- append([]byte{}, data...)
	return nil
}

func (d damaging) Recv(_, _ int, buf []byte) error {
	if n := copy(buf, <-d.inbox[d.rank]); n > 300_000 && d.rank == 1 {
		buf[n-1]++
	}
	return nil
}

func TestOneWrongByteFailsEveryRank(t *testing.T) {
	inbox := &[2]chan []byte{make(chan []byte), make(chan []byte)}
	join := func(rank int) (*backend.World, error) { return binding.World("damaging", damaging{rank, inbox}) }
	require.NoError(t, group.Spawn(t.Context(), 2, join, func(ctx context.Context, g *group.Group) error {
		assert.ErrorContains(t, transporttest.Check(ctx, (*comm.Comm)(g)), "messages of every size: rank 1")
		return nil
	}))
}
