package binding

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/comm/backend"
)

// tape records what is sent and plays it back as if it came from the other rank.
type tape struct{ messages [][]byte }

func (*tape) Rank() int { return 0 }
func (*tape) Size() int { return 2 }

func (t *tape) Send(_, _ int, data []byte) error {
	t.messages = append(t.messages, slices.Clone(data))
	return nil
}

func (t *tape) Recv(_, _ int, buf []byte) error {
	copy(buf, t.messages[0])
	t.messages = t.messages[1:]
	return nil
}

func overTape(t *testing.T) (*channel, *tape) {
	recorded := &tape{}
	world, err := World("tape", recorded)
	require.NoError(t, err)
	return world.Backend.(*channel), recorded
}

func TestALongMessageGoesInParts(t *testing.T) {
	ch, recorded := overTape(t)
	data, buf := bytes.Repeat([]byte("seven b"), partSize/3), make([]byte, 3*partSize)
	require.NoError(t, send(t.Context(), ch, 1, 0, data))
	assert.Equal(t, slices.Collect(slices.Chunk(data, partSize)), recorded.messages[1:])
	n, err := receive(t.Context(), ch, 1, 0, buf)
	require.NoError(t, err)
	assert.Equal(t, data, buf[:n])
}

func TestAMessageOfTheApplicationsOnOurTagIsRefused(t *testing.T) {
	ch, recorded := overTape(t)
	recorded.messages = [][]byte{[]byte("halo data")}
	_, err := receive(t.Context(), ch, 1, 0, nil)
	assert.ErrorContains(t, err, "tag 32001")
}

func TestUnexpectedMessagesAreBounded(t *testing.T) {
	ch, _ := overTape(t)
	assert.ErrorContains(t, send(t.Context(), ch, 0, 0, make([]byte, maxUnexpected)), "more than 64 MiB")
	_, err := receive(t.Context(), ch, 0, 1, nil)
	assert.ErrorContains(t, err, "from itself")
}

func TestAMessageOfAnyLengthCanBeTruncated(t *testing.T) {
	ch, _ := overTape(t)
	require.NoError(t, send(t.Context(), ch, 1, 0, make([]byte, maxUnexpected)))
	require.NoError(t, send(t.Context(), ch, 1, 0, []byte("next")))
	buf := make([]byte, 4)
	_, err := receive(t.Context(), ch, 1, 0, buf)
	require.ErrorIs(t, err, backend.ErrTruncated)
	_, err = receive(t.Context(), ch, 1, 0, buf)
	require.NoError(t, err)
	assert.Equal(t, "next", string(buf))
}

func send(ctx context.Context, b backend.Backend, to, tag int, data []byte) error {
	_, err := b.Sendrecv(ctx, backend.Foreground, tag, backend.Message{Peer: to, Data: data}, backend.Message{Peer: backend.None})
	return err
}

func receive(ctx context.Context, b backend.Backend, from, tag int, buf []byte) (int, error) {
	return b.Sendrecv(ctx, backend.Foreground, tag, backend.Message{Peer: backend.None}, backend.Message{Peer: from, Data: buf})
}
