// Package binding makes a backend of four blocking methods. It asks of them only what the
// strictest Go MPI binding gives: a send may wait for its receive, no message is empty, longer
// than 1 GiB or to the sender, there is one small tag, and all calls come from the caller's goroutine.
package binding

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/match"
)

// Transport is the four methods.
type Transport interface {
	Rank() int
	Size() int
	Send(to, tag int, data []byte) error
	Recv(from, tag int, buf []byte) error
}

const (
	// Tag is the only tag in use. Communicators and their tags are told apart by a header.
	Tag = 32001
	// A header goes before each message. It has a fixed size, and holds a short message itself.
	headerSize   = 256
	inlineOffset = 24
	version      = 2
	// partSize keeps the copy of a long message's part in the processor's cache.
	partSize = 512 << 10
	// maxUnexpected bounds the bytes from one peer that are held because they came before a message
	// that is wanted first.
	maxUnexpected = 64 << 20
)

// endpoint is one rank's transport, which all its communicators share.
type endpoint struct {
	transport Transport
	rank      int
	// staging is the only memory that the transport sees. A binding passes it to C, and cgo panics at
	// memory within an object that holds pointers, as any caller's buffer may be.
	staging []byte
	peers   map[int]*peer
}

type peer struct {
	unexpected match.Queue[match.Envelope, []byte]
	held       int // bytes
}

// World returns the world of a transport's ranks, each on a node of its own.
func World(provider string, t Transport) (*backend.World, error) {
	if t == nil {
		return nil, errors.New("the transport is nil")
	}
	rank, size := t.Rank(), t.Size()
	if rank < 0 || rank >= size {
		return nil, fmt.Errorf("the transport says that this is rank %d of %d", rank, size)
	}
	e := &endpoint{transport: t, rank: rank, peers: map[int]*peer{}}
	return &backend.World{
		Backend: &channel{endpoint: e, rank: rank}, Provider: provider, Rank: rank,
		Topology: backend.NewTopology(size, func(rank int) int { return rank }),
	}, nil
}

func (e *endpoint) stage(size int) []byte {
	e.staging = slices.Grow(e.staging[:0], size)[:size]
	return e.staging
}

func (e *endpoint) send(to int, envelope match.Envelope, data []byte) error {
	if to == e.rank {
		room, err := e.hold(to, envelope, len(data))
		copy(room, data)
		return err
	}
	header := e.stage(headerSize)
	binary.LittleEndian.PutUint32(header[0:], version)
	binary.LittleEndian.PutUint32(header[4:], uint32(envelope.Tag))
	binary.LittleEndian.PutUint64(header[8:], envelope.Channel)
	binary.LittleEndian.PutUint64(header[16:], uint64(len(data)))
	if len(data) <= headerSize-inlineOffset {
		data = data[copy(header[inlineOffset:], data):]
	}
	err := e.transport.Send(to, Tag, header)
	for err == nil && len(data) > 0 {
		part := e.stage(min(len(data), partSize))
		data = data[copy(part, data):]
		err = e.transport.Send(to, Tag, part)
	}
	if err != nil {
		return fmt.Errorf("send to rank %d: %w", to, err)
	}
	return nil
}

// receive returns the length of the next message with the envelope, which may be more than buf took.
func (e *endpoint) receive(from int, want match.Envelope, buf []byte) (int, error) {
	if p := e.peers[from]; p != nil {
		if data, found := p.unexpected.Take(want); found {
			p.held -= len(data) + headerSize
			copy(buf, data)
			return len(data), nil
		}
	}
	if from == e.rank {
		return 0, fmt.Errorf("rank %d waits for a message from itself that it has not sent", from)
	}
	for {
		got, size, err := e.receiveHeader(from)
		room := buf
		if err == nil && got != want {
			room, err = e.hold(from, got, size)
		}
		if err == nil {
			err = e.receiveBody(from, size, room)
		}
		if err != nil {
			return 0, fmt.Errorf("receive from rank %d: %w", from, err)
		}
		if got == want {
			return size, nil
		}
	}
}

func (e *endpoint) receiveHeader(from int) (envelope match.Envelope, size int, err error) {
	header := e.stage(headerSize)
	if err := e.transport.Recv(from, Tag, header); err != nil {
		return envelope, 0, err
	}
	envelope.Tag = int32(binary.LittleEndian.Uint32(header[4:]))
	envelope.Channel = binary.LittleEndian.Uint64(header[8:])
	size = int(binary.LittleEndian.Uint64(header[16:]))
	if binary.LittleEndian.Uint32(header[0:]) != version || size < 0 {
		return envelope, 0, fmt.Errorf("a message with tag %d is not from this version of gompio", Tag)
	}
	return envelope, size, nil
}

// receiveBody follows receiveHeader. It drops what does not fit in buf.
func (e *endpoint) receiveBody(from, size int, buf []byte) error {
	if size <= headerSize-inlineOffset {
		copy(buf, e.staging[inlineOffset:][:size])
		return nil
	}
	for ; size > 0; size -= partSize {
		part := e.stage(min(size, partSize))
		if err := e.transport.Recv(from, Tag, part); err != nil {
			return err
		}
		buf = buf[copy(buf, part):]
	}
	return nil
}

// hold makes room for a message that nobody has asked for yet.
func (e *endpoint) hold(from int, envelope match.Envelope, size int) ([]byte, error) {
	p := e.peers[from]
	if p == nil {
		p = &peer{}
		e.peers[from] = p
	}
	if size > maxUnexpected-headerSize-p.held {
		return nil, fmt.Errorf("rank %d sent more than %d MiB that no receive was ready for", from, maxUnexpected>>20)
	}
	room := make([]byte, size)
	p.unexpected.Push(envelope, room)
	p.held += size + headerSize
	return room, nil
}

func (e *endpoint) holdsNone(from int, envelope match.Envelope) bool {
	p := e.peers[from]
	if p == nil {
		return true
	}
	_, found := p.unexpected.Peek(envelope)
	return !found
}

// channel is one communicator on an endpoint. It ignores contexts: a blocking call cannot be cancelled,
// and a rank that left a collective alone would hang the others.
type channel struct {
	endpoint *endpoint
	id       uint64
	rank     int
	members  []int // their ranks in the world; nil if those are the same
}

func (ch *channel) route(rank, tag int) (int, match.Envelope) {
	if ch.members != nil {
		rank = ch.members[rank]
	}
	return rank, match.Envelope{Channel: ch.id, Tag: int32(tag)}
}

func (ch *channel) send(tag int, m backend.Message) error {
	if m.Peer == backend.None {
		return nil
	}
	to, a := ch.route(m.Peer, tag)
	return ch.endpoint.send(to, a, m.Data)
}

func (ch *channel) receive(tag int, m backend.Message) (size int, err error) {
	if m.Peer == backend.None {
		return 0, nil
	}
	from, a := ch.route(m.Peer, tag)
	return ch.endpoint.receive(from, a, m.Data)
}

// Sendrecv follows Exchange's order.
func (ch *channel) Sendrecv(_ context.Context, _ backend.Mode, tag int, send, receive backend.Message) (size int, err error) {
	if send.Peer == ch.rank && receive.Peer == ch.rank && ch.endpoint.holdsNone(ch.route(ch.rank, tag)) {
		copy(receive.Data, send.Data) // There is no bound on what need not be held.
		return backend.Received(receive, len(send.Data))
	}
	if ch.sendsFirst(send.Peer, receive.Peer) {
		if err = ch.send(tag, send); err == nil {
			size, err = ch.receive(tag, receive)
		}
	} else if size, err = ch.receive(tag, receive); err == nil {
		err = ch.send(tag, send)
	}
	if err != nil {
		return 0, err
	}
	return backend.Received(receive, size)
}

// Exchange goes by ascending peer, with the lower rank of a pair sending first. All ranks thus follow
// one order of the pairs, and the first unfinished pair can always proceed.
func (ch *channel) Exchange(_ context.Context, _ backend.Mode, tag int, sends, receives []backend.Message) error {
	for len(sends)+len(receives) > 0 {
		if len(receives) == 0 || len(sends) > 0 && ch.sendsFirst(sends[0].Peer, receives[0].Peer) {
			if err := ch.send(tag, sends[0]); err != nil {
				return err
			}
			sends = sends[1:]
			continue
		}
		m := receives[0]
		size, err := ch.receive(tag, m)
		if err != nil {
			return err
		}
		if size != len(m.Data) {
			return backend.WrongSize(m.Peer, size, len(m.Data))
		}
		receives = receives[1:]
	}
	return nil
}

func (ch *channel) sendsFirst(to, from int) bool { return to < from || to == from && ch.rank <= to }

func (ch *channel) Derive(_ context.Context, _ backend.Mode, child backend.Child) (backend.Backend, error) {
	if child.Rank < 0 {
		return nil, nil
	}
	return &channel{endpoint: ch.endpoint, id: child.ID, rank: child.Rank, members: child.WorldRanks(ch.members)}, nil
}

func (ch *channel) Free() error { return nil }
