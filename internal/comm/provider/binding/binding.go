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
)

// Transport is the four methods.
type Transport interface {
	Rank() int
	Size() int
	Send(to, tag int, data []byte) error
	Recv(from, tag int, buf []byte) error
}

const (
	// Tag is the only tag in use. Communicators and their tags are told apart by an envelope.
	Tag = 32001
	// An envelope goes before each message. It has a fixed size, and holds a short message itself.
	envelopeSize = 256
	inlineOffset = 24
	version      = 1
	// maxPart keeps a count within a C int.
	maxPart = 1 << 30
	// maxSetAside bounds the bytes from one peer that are held because they came before a message
	// that is wanted first.
	maxSetAside = 64 << 20
)

// line is one rank's transport, which all its communicators share.
type line struct {
	transport Transport
	rank      int
	partSize  int
	envelope  [envelopeSize]byte
	setAside  map[int]*backlog
}

type address struct {
	channel uint64
	tag     int32
}

type letter struct {
	address
	data []byte
}

type backlog struct {
	letters []letter
	bytes   int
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
	l := &line{transport: t, rank: rank, partSize: maxPart, setAside: map[int]*backlog{}}
	return &backend.World{
		Backend: &channel{line: l, rank: rank}, Provider: provider, Rank: rank,
		Topology: backend.NewTopology(size, func(rank int) int { return rank }),
	}, nil
}

func (l *line) send(to int, a address, data []byte) error {
	if to == l.rank {
		room, err := l.reserve(to, a, len(data))
		copy(room, data)
		return err
	}
	binary.LittleEndian.PutUint32(l.envelope[0:], version)
	binary.LittleEndian.PutUint32(l.envelope[4:], uint32(a.tag))
	binary.LittleEndian.PutUint64(l.envelope[8:], a.channel)
	binary.LittleEndian.PutUint64(l.envelope[16:], uint64(len(data)))
	if inline := l.envelope[inlineOffset:]; len(data) <= len(inline) {
		copy(inline, data)
		data = nil
	}
	err := l.transport.Send(to, Tag, l.envelope[:])
	for part := range slices.Chunk(data, l.partSize) {
		if err == nil {
			err = l.transport.Send(to, Tag, part)
		}
	}
	if err != nil {
		return fmt.Errorf("send to rank %d: %w", to, err)
	}
	return nil
}

// receive returns the length of the next message to the address, which may be more than buf took.
func (l *line) receive(from int, want address, buf []byte) (int, error) {
	for {
		if data, found := l.takeSetAside(from, want); found {
			copy(buf, data)
			return len(data), nil
		}
		if from == l.rank {
			return 0, fmt.Errorf("rank %d waits for a message from itself that it has not sent", from)
		}
		got, size, err := l.receiveEnvelope(from)
		switch {
		case err != nil:
			return 0, err
		case got == want && size <= len(buf):
			return size, l.receiveBody(from, buf[:size])
		case got == want:
			whole := make([]byte, size) // The transport cannot drop the end of a message.
			err := l.receiveBody(from, whole)
			copy(buf, whole)
			return size, err
		}
		room, err := l.reserve(from, got, size)
		if err == nil {
			err = l.receiveBody(from, room)
		}
		if err != nil {
			return 0, err
		}
	}
}

func (l *line) receiveEnvelope(from int) (a address, size int, err error) {
	if err := l.transport.Recv(from, Tag, l.envelope[:]); err != nil {
		return a, 0, fmt.Errorf("receive from rank %d: %w", from, err)
	}
	a.tag = int32(binary.LittleEndian.Uint32(l.envelope[4:]))
	a.channel = binary.LittleEndian.Uint64(l.envelope[8:])
	size = int(binary.LittleEndian.Uint64(l.envelope[16:]))
	if binary.LittleEndian.Uint32(l.envelope[0:]) != version || size < 0 {
		return a, 0, fmt.Errorf("rank %d sent a message with tag %d that is not from this version of gompio", from, Tag)
	}
	return a, size, nil
}

func (l *line) receiveBody(from int, body []byte) error {
	if inline := l.envelope[inlineOffset:]; len(body) <= len(inline) {
		copy(body, inline)
		return nil
	}
	for part := range slices.Chunk(body, l.partSize) {
		if err := l.transport.Recv(from, Tag, part); err != nil {
			return fmt.Errorf("receive from rank %d: %w", from, err)
		}
	}
	return nil
}

// reserve sets room aside for a message that nobody has asked for yet.
func (l *line) reserve(from int, a address, size int) ([]byte, error) {
	b := l.setAside[from]
	if b == nil {
		b = &backlog{}
		l.setAside[from] = b
	}
	if size > maxSetAside-envelopeSize-b.bytes {
		return nil, fmt.Errorf("rank %d sent more than %d MiB that no receive was ready for", from, maxSetAside>>20)
	}
	room := make([]byte, size)
	b.letters, b.bytes = append(b.letters, letter{a, room}), b.bytes+size+envelopeSize
	return room, nil
}

func (l *line) takeSetAside(from int, want address) ([]byte, bool) {
	b := l.setAside[from]
	if b == nil {
		return nil, false
	}
	i := slices.IndexFunc(b.letters, func(m letter) bool { return m.address == want })
	if i < 0 {
		return nil, false
	}
	data := b.letters[i].data
	b.letters, b.bytes = slices.Delete(b.letters, i, i+1), b.bytes-len(data)-envelopeSize
	return data, true
}

// channel is one communicator on a line. It ignores contexts: a blocking call cannot be cancelled,
// and a rank that left a collective alone would hang the others.
type channel struct {
	line    *line
	id      uint64
	rank    int
	members []int // their ranks in the world; nil if those are the same
}

func (ch *channel) route(rank, tag int) (int, address) {
	if ch.members != nil {
		rank = ch.members[rank]
	}
	return rank, address{ch.id, int32(tag)}
}

func (ch *channel) send(tag int, m backend.Message) error {
	if m.Peer == backend.None {
		return nil
	}
	to, a := ch.route(m.Peer, tag)
	return ch.line.send(to, a, m.Data)
}

func (ch *channel) receive(tag int, m backend.Message) (size int, err error) {
	if m.Peer == backend.None {
		return 0, nil
	}
	from, a := ch.route(m.Peer, tag)
	return ch.line.receive(from, a, m.Data)
}

// Sendrecv follows Exchange's order.
func (ch *channel) Sendrecv(_ context.Context, _ backend.Mode, tag int, send, receive backend.Message) (size int, err error) {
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
	return &channel{line: ch.line, id: child.ID, rank: child.Rank, members: child.WorldRanks(ch.members)}, nil
}

func (ch *channel) Free() error { return nil }
