package wire

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/comm/backend"
)

// sink is a link to a peer that never answers.
type sink struct{}

func (sink) Send(context.Context, int, Header, []byte) error { return nil }
func (sink) FrameSize() int                                  { return 1 << 10 }
func (sink) Close() error                                    { return nil }

func twoRanks() (*Endpoint, *backend.World) {
	e := New(0, backend.NewTopology(2, func(rank int) int { return rank }))
	return e, e.Start(nil, sink{})
}

func TestAPeerCannotOverspendItsCredit(t *testing.T) {
	e, _ := twoRanks()
	accepted := 0
	for accepted < window && e.Deliver(1, frame{kind: kindEager}.header(), nil) == nil {
		accepted++
	}
	assert.Equal(t, window/messageOverhead, accepted)
}

func TestMalformedFramesAreRefused(t *testing.T) {
	e, _ := twoRanks()
	for _, f := range []frame{{}, {kind: 200}, {kind: kindOffer, value: -1}, {kind: kindCredit, value: 1}, {kind: kindRevoke, value: 2}} {
		assert.ErrorContains(t, e.Deliver(1, f.header(), nil), "malformed", f)
	}
	assert.Error(t, e.Deliver(2, frame{kind: kindHello}.header(), nil))
}

func TestARevocationThatOvertakesItsChannelStillCounts(t *testing.T) {
	e, world := twoRanks()
	require.NoError(t, e.Deliver(1, frame{kind: kindRevoke, channel: 5, value: 1}.header(), []byte("gave up")))
	child, err := world.Backend.Derive(t.Context(), backend.Foreground, backend.Child{ID: 5})
	require.NoError(t, err)
	assert.EqualError(t, send(t.Context(), child, 1, 0, nil), "rank 1: gave up")
	assert.NoError(t, send(t.Context(), world.Backend, 1, 0, nil))
	assert.NoError(t, world.Leave(nil))
}

func TestACancelledReceiveLetsGoOfItsBuffer(t *testing.T) {
	e, world := twoRanks()
	require.NoError(t, e.Deliver(1, frame{kind: kindOffer, value: 4, token: 9}.header(), nil))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	buf := make([]byte, 4)
	_, err := receive(ctx, world.Backend, 1, 0, buf)
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, e.Deliver(1, frame{kind: kindData, token: 9}.header(), []byte("late")))
	assert.Equal(t, make([]byte, 4), buf)
}

// FuzzFrames feeds a stream of headers, each with a length byte and a payload, to an endpoint in mid-exchange.
func FuzzFrames(f *testing.F) {
	var seed []byte
	for k := kindEager; k <= kindPosition; k++ {
		header := frame{kind: k, token: 1, value: 8}.header()
		f.Add(append(header[:], 2, 'h', 'i'))
		if k > kindEager {
			seed = append(append(seed, header[:]...), 8, 1, 2, 3, 4, 5, 6, 7, 8)
		}
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, stream []byte) {
		e, world := twoRanks()
		memory, c := make([]byte, 16), newCall(e.world, backend.Foreground, 0)
		c.add(receiving, 1, memory[:8])
		c.add(sending, 1, make([]byte, 2<<10))
		c.pending.Store(2)
		for i := range c.requests {
			c.begin(t.Context(), &c.requests[i])
		}
		for input := bytes.NewBuffer(stream); input.Len() > HeaderSize; {
			header := Header(input.Next(HeaderSize))
			if e.Deliver(1, header, input.Next(int(input.Next(1)[0]))) != nil || c.sendReady(t.Context()) != nil {
				break
			}
		}
		require.GreaterOrEqual(t, c.pending.Load(), int64(0))
		require.Equal(t, make([]byte, 8), memory[8:])
		require.NoError(t, world.Leave(nil))
	})
}

func send(ctx context.Context, b backend.Backend, to, tag int, data []byte) error {
	_, err := b.Sendrecv(ctx, backend.Foreground, tag, backend.Message{Peer: to, Data: data}, backend.Message{Peer: backend.None})
	return err
}

func receive(ctx context.Context, b backend.Backend, from, tag int, buf []byte) (int, error) {
	return b.Sendrecv(ctx, backend.Foreground, tag, backend.Message{Peer: backend.None}, backend.Message{Peer: from, Data: buf})
}
