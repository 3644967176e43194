package wire

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/match"
)

// channel is one communicator on an endpoint.
type channel struct {
	endpoint *Endpoint
	id       uint64
	rank     int
	members  []int // their ranks in the world; nil if those are the same

	revoked  atomic.Pointer[backend.RankError]
	done     chan struct{}
	position atomic.Uint64

	// Endpoint.mu guards these. Rank 0 holds the counters.
	counters    map[int32]int64
	lastCounter int32
}

var _ interface {
	backend.Backend
	backend.Revoker
	backend.Counters
	backend.Positioner
} = (*channel)(nil)

func (e *Endpoint) newChannel(id uint64, rank int, members []int) *channel {
	ch := &channel{endpoint: e, id: id, rank: rank, members: members, done: make(chan struct{})}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.channels[id] = ch
	if cause := e.early[id]; cause != nil {
		delete(e.early, id)
		ch.revoke(cause)
	}
	return ch
}

func (ch *channel) size() int {
	if ch.members == nil {
		return ch.endpoint.topology.Size()
	}
	return len(ch.members)
}

func (ch *channel) worldRank(rank int) int {
	if ch.members == nil {
		return rank
	}
	return ch.members[rank]
}

// rankOf is the inverse of worldRank. It gives -1 for a rank that is no member.
func (ch *channel) rankOf(worldRank int) int {
	if ch.members == nil {
		return worldRank
	}
	return slices.Index(ch.members, worldRank)
}

func (ch *channel) Sendrecv(ctx context.Context, mode backend.Mode, tag int, send, receive backend.Message) (int, error) {
	c := newCall(ch, mode, tag)
	defer c.release()
	if receive.Peer != backend.None {
		c.add(receiving, receive.Peer, receive.Data)
	}
	if send.Peer != backend.None {
		c.add(sending, send.Peer, send.Data)
	}
	if err := c.run(ctx); err != nil || receive.Peer == backend.None {
		return 0, err
	}
	return backend.Received(receive, c.requests[0].size)
}

func (ch *channel) Exchange(ctx context.Context, mode backend.Mode, tag int, sends, receives []backend.Message) error {
	c := newCall(ch, mode, tag)
	defer c.release()
	for _, m := range receives {
		c.add(receiving, m.Peer, m.Data)
	}
	// Starting above the caller's rank keeps everyone from sending to rank 0 first.
	above, _ := slices.BinarySearchFunc(sends, ch.rank, func(m backend.Message, rank int) int { return m.Peer - rank })
	for i := range sends {
		m := sends[(above+i)%len(sends)]
		c.add(sending, m.Peer, m.Data)
	}
	if err := c.run(ctx); err != nil {
		return err
	}
	for i, m := range receives {
		if size := c.requests[i].size; size != len(m.Data) {
			return backend.WrongSize(m.Peer, size, len(m.Data))
		}
	}
	return nil
}

func (ch *channel) Derive(_ context.Context, _ backend.Mode, child backend.Child) (backend.Backend, error) {
	if child.Rank < 0 {
		return nil, nil
	}
	return ch.endpoint.newChannel(child.ID, child.Rank, child.WorldRanks(ch.members)), nil
}

func (ch *channel) Free() error {
	e := ch.endpoint
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.channels, ch.id)
	for _, p := range e.peers {
		p.unexpected.Drop(func(envelope match.Envelope, a arrival) bool {
			if envelope.Channel == ch.id && a.data != nil {
				p.owed += a.size + messageOverhead
			}
			return envelope.Channel == ch.id
		})
	}
	return nil
}

func (ch *channel) Revoked() *backend.RankError { return ch.revoked.Load() }
func (ch *channel) Done() <-chan struct{}       { return ch.done }

func (ch *channel) Revoke(cause *backend.RankError) {
	ch.endpoint.mu.Lock()
	defer ch.endpoint.mu.Unlock()
	ch.revoke(cause)
}

// revoke passes the news once to the members at distances that are powers of two, which reaches
// all in few steps even if some are gone, and to any other member that may be waiting for this rank.
func (ch *channel) revoke(cause *backend.RankError) {
	if !ch.revoked.CompareAndSwap(nil, cause) {
		return
	}
	close(ch.done)
	e, size := ch.endpoint, ch.size()
	for distance := 1; distance < size; distance *= 2 {
		e.peer(ch.worldRank((ch.rank + distance) % size))
		e.peer(ch.worldRank((ch.rank - distance + size) % size))
	}
	for _, p := range e.peers {
		ch.tellRevocation(p)
	}
}

func (ch *channel) tellRevocation(p *peer) {
	e := ch.endpoint
	if cause := ch.Revoked(); cause != nil && p.rank != e.rank && ch.rankOf(p.rank) >= 0 {
		e.sendLater(p, frame{kind: kindRevoke, channel: ch.id, value: int64(cause.Rank)}, reason(cause.Err))
	}
}

// tellRevocations brings a new peer up to date.
func (e *Endpoint) tellRevocations(p *peer) {
	for _, ch := range e.channels {
		ch.tellRevocation(p)
	}
}

func (ch *channel) Departed() *backend.RankError {
	e := ch.endpoint
	if e.near == nil {
		return nil
	}
	for _, gone := range e.near.Departed() {
		if rank := ch.rankOf(gone.Rank); rank >= 0 && e.isNear(gone.Rank) {
			return &backend.RankError{Rank: rank, Err: gone.Err}
		}
	}
	return nil
}

func (ch *channel) Position() *atomic.Uint64 { return &ch.position }

func (ch *channel) AskPosition(ctx context.Context, rank int) (uint64, error) {
	position, err := ch.ask(ctx, rank, frame{kind: kindPosition})
	return uint64(position), err
}

// ask puts a question that the other rank's link answers, whatever that rank is doing.
func (ch *channel) ask(ctx context.Context, rank int, question frame) (int64, error) {
	c := newCall(ch, backend.Foreground, int(question.tag))
	defer c.release()
	c.question = question
	c.add(asking, rank, nil)
	if err := c.run(ctx); err != nil {
		return 0, err
	}
	if c.answer.kind == kindRefusal {
		return 0, &backend.RankError{Rank: rank, Err: errors.New("has closed the counter or freed the communicator")}
	}
	return c.answer.value, nil
}

type counter struct {
	channel *channel
	number  int32
}

func (ch *channel) NewCounter(context.Context) (backend.Counter, error) {
	ch.endpoint.mu.Lock()
	defer ch.endpoint.mu.Unlock()
	ch.lastCounter++
	if ch.rank == 0 {
		if ch.counters == nil {
			ch.counters = map[int32]int64{}
		}
		ch.counters[ch.lastCounter] = 0
	}
	return counter{ch, ch.lastCounter}, nil
}

func (c counter) Add(ctx context.Context, delta int64) (int64, error) {
	old, err := c.channel.ask(ctx, 0, frame{kind: kindAdd, tag: c.number, value: delta})
	if err != nil {
		return 0, fmt.Errorf("add to a counter: %w", err)
	}
	return old, nil
}

func (c counter) Close() error {
	c.channel.endpoint.mu.Lock()
	defer c.channel.endpoint.mu.Unlock()
	delete(c.channel.counters, c.number)
	return nil
}
