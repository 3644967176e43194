package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/gompio/gompio/internal/comm/backend"
)

// Send sends one of the application's messages. It may wait for the matching Recv.
func (g *Group) Send(ctx context.Context, to, tag int, data []byte) error {
	if err := g.beginMessage(ctx, "send", to, tag); err != nil {
		return err
	}
	g.count(1, len(data))
	return g.fail(g.backend.Send(ctx, to, tag, data))
}

// Recv receives one of the application's messages and returns its length.
func (g *Group) Recv(ctx context.Context, from, tag int, buf []byte) (int, error) {
	if err := g.beginMessage(ctx, "receive", from, tag); err != nil {
		return 0, err
	}
	n, err := g.backend.Recv(ctx, from, tag, buf)
	if err == nil || errors.Is(err, backend.ErrTruncated) {
		return n, err
	}
	return 0, g.fail(err)
}

func (g *Group) beginMessage(ctx context.Context, operation string, peer, tag int) error {
	if err := g.checkRank(peer); err != nil {
		return err
	}
	if tag < 0 || tag > backend.MaxTag {
		return fmt.Errorf("tag %d is not between 0 and %d", tag, backend.MaxTag)
	}
	return g.begin(ctx, operation)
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
	return g.flush(ctx, backend.TagExchange)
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

// flush completes the messages in the scratch lists.
func (g *Group) flush(ctx context.Context, tag int) error {
	if len(g.sends)+len(g.receives) == 0 {
		return nil
	}
	bytes := 0
	for _, m := range g.sends {
		bytes += len(m.Data)
	}
	g.count(len(g.sends), bytes)
	return g.fail(g.backend.Exchange(ctx, tag, g.sends, g.receives))
}

func (g *Group) forgetBuffers() {
	clear(g.sends)
	clear(g.receives)
	g.sends, g.receives = g.sends[:0], g.receives[:0]
}

// swap is one step of a collective. Either buffer may be empty.
func (g *Group) swap(ctx context.Context, peer int, out, in []byte) error {
	if err := g.begin(ctx, "collective message"); err != nil {
		return err
	}
	defer g.forgetBuffers()
	if len(out) > 0 {
		g.sends = append(g.sends, Message{Peer: peer, Data: out})
	}
	if len(in) > 0 {
		g.receives = append(g.receives, Message{Peer: peer, Data: in})
	}
	g.watchdog.neighbour.Store(int64(peer))
	return g.flush(ctx, backend.TagCollective)
}
