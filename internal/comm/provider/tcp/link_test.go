package tcp_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/comm/transporttest"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/tcp"
	"github.com/gompio/gompio/internal/comm/provider/wire"
	"github.com/gompio/gompio/internal/testutil/commtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A testJob runs goroutine ranks over TCP, and lets a test reach their links.
type testJob struct {
	links [8]*tcp.Link
	nodes func(rank int) int
	wrap  func(rank int, receiver tcp.Receiver) tcp.Receiver
}

func (b *testJob) run(t *testing.T, ranks int, body func(context.Context, *comm.Comm) error) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	provider := tcp.NewProvider("tcp", "", func(ctx context.Context, job *backend.Job, receiver tcp.Receiver) (_ wire.Link, err error) {
		if b.wrap != nil {
			receiver = b.wrap(job.Rank, receiver)
		}
		b.links[job.Rank], err = tcp.Listen(ctx, job, receiver)
		return b.links[job.Rank], err
	})
	return commtest.Jobs(ctx, ranks, b.nodes, provider.Join, body)
}

func TestSuiteWithSharedMemoryWithinNodes(t *testing.T) {
	b := testJob{nodes: func(rank int) int { return rank % 2 }}
	require.NoError(t, b.run(t, 5, transporttest.Check))
}

func TestConnectionsOpenOnDemandAndOnLoopback(t *testing.T) {
	var b testJob
	var talked sync.WaitGroup
	talked.Add(4)
	require.NoError(t, b.run(t, 4, func(ctx context.Context, c *comm.Comm) (err error) {
		switch c.Rank() {
		case 0:
			err = c.Send(ctx, 3, 0, []byte{1})
		case 3:
			_, err = c.Recv(ctx, 0, 0, make([]byte, 1))
		}
		talked.Done()
		talked.Wait()
		link := b.links[c.Rank()]
		assert.Equal(t, [][]int{{3}, nil, nil, {0}}[c.Rank()], link.Connected())
		assert.True(t, link.Address().Addr().IsLoopback())
		return err
	}))
}

func TestRanksThatDialEachOtherShareOneConnection(t *testing.T) {
	for range 8 {
		require.NoError(t, new(testJob).run(t, 6, func(ctx context.Context, c *comm.Comm) error {
			var sends sync.WaitGroup
			defer sends.Wait()
			for peer := range c.Size() {
				sends.Go(func() { assert.NoError(t, c.Send(ctx, peer, 0, []byte{byte(c.Rank())})) })
			}
			for peer := range c.Size() {
				got := []byte{255}
				if _, err := c.Recv(ctx, peer, 0, got); err != nil {
					return err
				}
				assert.EqualValues(t, peer, got[0])
			}
			return nil
		}))
	}
}

func TestARankThatEndsWhileBothDialIsNotWaitedFor(t *testing.T) {
	var b testJob
	dialling := make(chan struct{})
	require.NoError(t, b.run(t, 2, func(ctx context.Context, c *comm.Comm) error {
		if c.Rank() == 0 {
			b.links[0].PretendToDial(1)
			close(dialling)
			time.Sleep(50 * time.Millisecond) // Rank 1 dials, and is told to wait.
			return nil
		}
		<-dialling
		_, err := c.Recv(ctx, 0, 0, nil)
		assert.ErrorIs(t, err, backend.ErrDied)
		return nil
	}))
}

func TestStraysAreDroppedAndHarmNothing(t *testing.T) {
	var b testJob
	var strayed sync.WaitGroup
	strayed.Add(2)
	require.NoError(t, b.run(t, 2, func(ctx context.Context, c *comm.Comm) error {
		address := b.links[c.Rank()].Address().String()
		silent, err := net.Dial("tcp", address)
		require.NoError(t, err)
		t.Cleanup(func() { silent.Close() })
		for _, stray := range []func(net.Conn){
			func(conn net.Conn) { _, _ = conn.Write(bytes.Repeat([]byte("GET / HTTP/1.1\r\n"), 9)) },
			func(conn net.Conn) {
				assert.Error(t, tcp.Introduce(conn, []byte("another job's"), 1-c.Rank(), c.Rank()))
			},
			func(conn net.Conn) { assert.Error(t, tcp.Introduce(conn, b.links[c.Rank()].Secret(), 2, c.Rank())) },
		} {
			conn, err := net.Dial("tcp", address)
			require.NoError(t, err)
			stray(conn)
			_, _ = io.Copy(io.Discard, conn) // until the rank hangs up
			conn.Close()
		}
		assert.Empty(t, b.links[c.Rank()].Connected())
		strayed.Done()
		strayed.Wait()
		sum := []int64{1}
		err = c.Allreduce(ctx, sum, comm.Sum)
		assert.EqualValues(t, 2, sum[0])
		return err
	}))
}

func TestDiallerRefusesAListenerWithoutTheSecret(t *testing.T) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	go func() {
		defer theirs.Close()
		_, _ = theirs.Write(make([]byte, 16))
		hello := make([]byte, 52)
		_, _ = io.ReadFull(theirs, hello)
		_, _ = theirs.Write(append([]byte{1}, hello[20:]...)) // the dialler's own proof, reflected
	}()
	assert.ErrorContains(t, tcp.Introduce(ours, []byte("secret"), 0, 1), "not a rank of this job")
}

func TestGarbledFrameFailsItsSenderByName(t *testing.T) {
	var b testJob
	var got error
	require.NoError(t, b.run(t, 2, func(ctx context.Context, c *comm.Comm) error {
		if c.Rank() == 0 {
			_, got = c.Recv(ctx, 1, 0, make([]byte, 8))
			return nil
		}
		return b.links[1].WriteRaw(ctx, 0, bytes.Repeat([]byte{0xff}, 100))
	}))
	blamed, ok := errors.AsType[*comm.RankError](got)
	require.True(t, ok, "%v", got)
	assert.Equal(t, 1, blamed.Rank)
	assert.ErrorContains(t, got, "garbled frame")
}

// stalled holds up the frames of a test, and then records their numbers.
type stalled struct {
	tcp.Receiver
	resume  chan struct{}
	numbers *[]uint32
}

func (s stalled) Deliver(from int, header wire.Header, payload []byte) error {
	if len(payload) != wire.MaxPayload {
		return s.Receiver.Deliver(from, header, payload)
	}
	<-s.resume
	*s.numbers = append(*s.numbers, binary.LittleEndian.Uint32(payload[len(payload)-4:]))
	return nil
}

func TestSendThatGivesUpLeavesTheStreamWhole(t *testing.T) {
	var sent, received []uint32
	resume := make(chan struct{})
	b := testJob{wrap: func(_ int, receiver tcp.Receiver) tcp.Receiver { return stalled{receiver, resume, &received} }}
	require.NoError(t, b.run(t, 2, func(ctx context.Context, c *comm.Comm) error {
		if c.Rank() == 0 {
			defer func() { assert.NotEmpty(t, sent) }()
			assert.NoError(t, b.links[0].Connect(ctx, 1))
			impatient, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
			defer cancel()
			payload := make([]byte, wire.MaxPayload)
			for number := uint32(1); ; number++ {
				binary.LittleEndian.PutUint32(payload[len(payload)-4:], number)
				if err := b.links[0].Send(impatient, 1, wire.Header{}, payload); err != nil {
					assert.ErrorIs(t, err, context.DeadlineExceeded)
					break
				}
				sent = append(sent, number)
			}
			close(resume)
		}
		return c.Barrier(ctx)
	}))
	assert.Equal(t, sent, received)
}

func TestBadInterfaceIsAnError(t *testing.T) {
	t.Setenv("GOMPIO_TCP_INTERFACE", "nosuch0")
	assert.ErrorContains(t, new(testJob).run(t, 2, transporttest.Check), `GOMPIO_TCP_INTERFACE="nosuch0" matches no interface`)
}
