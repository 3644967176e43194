package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/gompio/gompio/internal/comm/backend"
)

// None is the peer of a message that is neither sent nor received.
const None = backend.None

var nobody = Message{Peer: None}

// Send sends one of the application's messages. It may wait for the matching Recv.
func (g *Group) Send(ctx context.Context, to, tag int, data []byte) error {
	_, err := g.message(ctx, "send", tag, Message{Peer: to, Data: data}, nobody)
	return err
}

// Recv receives one of the application's messages and returns its length.
func (g *Group) Recv(ctx context.Context, from, tag int, buf []byte) (int, error) {
	return g.message(ctx, "receive", tag, nobody, Message{Peer: from, Data: buf})
}

// Sendrecv is a Send and a Recv of which neither waits for the other.
func (g *Group) Sendrecv(ctx context.Context, tag int, send, receive Message) (int, error) {
	return g.message(ctx, "sendrecv", tag, send, receive)
}

func (g *Group) message(ctx context.Context, name string, tag int, send, receive Message) (int, error) {
	if send.Peer != None || name == "send" {
		if err := g.checkRank(send.Peer); err != nil {
			return 0, err
		}
	}
	if receive.Peer != None || name == "receive" {
		if err := g.checkRank(receive.Peer); err != nil {
			return 0, err
		}
	}
	if tag < 0 || tag > backend.MaxTag {
		return 0, fmt.Errorf("tag %d is not between 0 and %d", tag, backend.MaxTag)
	}
	if err := g.begin(ctx, name); err != nil {
		return 0, err
	}
	n, err := g.sendrecv(ctx, tag, send, receive)
	if err == nil || errors.Is(err, backend.ErrTruncated) {
		return n, err
	}
	return 0, g.fail(err)
}

func (g *Group) sendrecv(ctx context.Context, tag int, send, receive Message) (int, error) {
	if send.Peer != None {
		g.count(1, len(send.Data))
	}
	return g.backend.Sendrecv(ctx, g.mode, tag, send, receive)
}

// Exchange completes all the messages. Only the ranks named take part. Both lists are sorted by
// peer, sizes are exact, a peer's messages match in order, and empty ones are skipped.
func (g *Group) Exchange(ctx context.Context, sends, receives []Message) (err error) {
	if err := g.begin(ctx, "exchange"); err != nil {
		return err
	}
	defer g.forgetBuffers()
	if g.sends, err = g.appendRemote(g.sends, sends); err != nil {
		return g.fail(err)
	}
	if g.receives, err = g.appendRemote(g.receives, receives); err != nil {
		return g.fail(err)
	}
	if err := g.copyOwn(sends, receives); err != nil {
		return g.fail(err)
	}
	if len(g.sends)+len(g.receives) == 0 {
		return nil
	}
	bytes := 0
	for _, m := range g.sends {
		bytes += len(m.Data)
	}
	g.count(len(g.sends), bytes)
	return g.fail(g.backend.Exchange(ctx, g.mode, backend.TagExchange, g.sends, g.receives))
}

// appendRemote appends the messages that a backend has to carry.
func (g *Group) appendRemote(remote, messages []Message) ([]Message, error) {
	previous := 0
	for _, m := range messages {
		if m.Peer < previous || m.Peer >= g.Size() {
			return remote, fmt.Errorf("exchange with rank %d is out of order or range", m.Peer)
		}
		if previous = m.Peer; len(m.Data) > 0 && m.Peer != g.rank {
			remote = append(remote, m)
		}
	}
	return remote, nil
}

// copyOwn delivers the messages that the rank sends to itself.
func (g *Group) copyOwn(sends, receives []Message) error {
	for {
		var from, to []byte
		from, sends = g.nextOwn(sends)
		to, receives = g.nextOwn(receives)
		if len(from) != len(to) {
			return backend.WrongSize(g.rank, len(from), len(to))
		}
		if copy(to, from) == 0 {
			return nil
		}
	}
}

func (g *Group) nextOwn(messages []Message) (data []byte, rest []Message) {
	for i, m := range messages {
		if m.Peer == g.rank && len(m.Data) > 0 {
			return m.Data, messages[i+1:]
		}
	}
	return nil, nil
}

func (g *Group) forgetBuffers() {
	clear(g.sends)
	clear(g.receives)
	g.sends, g.receives = g.sends[:0], g.receives[:0]
}
