// Package wire turns links that only carry frames into a complete backend: tag matching, flow
// control, revocation, counters and questions about a rank's position.
package wire

import (
	"context"
	"encoding/binary"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/match"
)

// Version changes whenever frames do. Links between machines compare it when they connect.
const Version = 1

const (
	// HeaderSize is the length of a Header, and MaxPayload the most that may follow one.
	HeaderSize = 32
	MaxPayload = 256 << 10
	// MaxReason bounds the text of an error that is sent to other ranks.
	MaxReason = 1000
)

// Header starts a frame. Links carry it as it is, with the payload's length.
type Header [HeaderSize]byte

// Link carries frames between this rank and others, reliably and in order for each pair. It hands
// those that arrive to Endpoint.Deliver, without waiting for this rank to call, and reports a
// peer that is gone to Endpoint.Lost after the last of its frames. Peers are ranks of the world.
type Link interface {
	// Send connects if need be, and returns once payload may be reused. Any goroutine may call it.
	// If it has to wait it gives up when ctx ends, and must then leave the stream whole.
	// Any other error means that the peer is lost.
	Send(ctx context.Context, peer int, header Header, payload []byte) error
	// FrameSize is the largest payload that Send takes: from 1 KiB to MaxPayload.
	FrameSize() int
	// Close lets the frames already sent arrive, and ends the link's goroutines.
	Close() error
}

// Poller is a Link that a waiting rank polls for a while before it sleeps.
type Poller interface {
	// Poll delivers what has arrived, without blocking. Several goroutines may call it at once.
	Poll()
	// Sleepers is told +1 before a waiter's last Poll and -1 when it wakes. While the sum is 0,
	// the link may leave frames that are not Urgent for the next Poll.
	Sleepers(delta int)
}

// Fetcher is a Link that can copy a long message straight from its sender's memory.
type Fetcher interface {
	// Fetch reports whether it has filled buf from the address. If not, the message comes in frames.
	Fetch(peer int, address uintptr, buf []byte) bool
}

// NodeLink is a Link between ranks that can share memory.
type NodeLink interface {
	Link
	backend.Segments
	// Announce goes before Close, and gives the reason for which the others will list this rank.
	Announce(reason []byte)
	// Departed lists the ranks that are gone, whether or not frames were exchanged with them.
	Departed() []backend.RankError
}

type kind uint8

const (
	kindEager    kind = iota + 1 // a whole message
	kindOffer                    // a message of value bytes waits; the payload may be its address
	kindAccept                   // the receiver asks for value bytes of an offer
	kindData                     // the next part of an accepted offer; empty if no bytes were asked for
	kindCredit                   // value bytes of eager messages have been consumed
	kindAnswer                   // value answers the question with this token
	kindRefusal                  // the question with this token has no answer
	kindGoodbye                  // the sender leaves; the payload says why
	kindHello                    // the sender waits for the receiver, and wants to hear of its end
	kindRevoke                   // rank value failed the channel; the payload says how
	kindAdd                      // add value to the counter numbered tag
	kindPosition                 // how far has the receiver come on the channel?
)

// Urgent reports whether the frame needs handling even if its receiver is waiting for nothing.
func (h Header) Urgent() bool { return kind(h[0]) >= kindHello }

// frame is a decoded Header.
type frame struct {
	kind    kind
	tag     int32
	channel uint64
	value   int64
	token   uint64
}

func (f frame) envelope() match.Envelope { return match.Envelope{Channel: f.channel, Tag: f.tag} }

func (f frame) header() (h Header) {
	binary.LittleEndian.PutUint64(h[0:], uint64(f.kind)|uint64(uint32(f.tag))<<32)
	binary.LittleEndian.PutUint64(h[8:], f.channel)
	binary.LittleEndian.PutUint64(h[16:], uint64(f.value))
	binary.LittleEndian.PutUint64(h[24:], f.token)
	return h
}

func (h *Header) frame() frame {
	return frame{
		kind:    kind(h[0]),
		tag:     int32(binary.LittleEndian.Uint32(h[4:])),
		channel: binary.LittleEndian.Uint64(h[8:]),
		value:   int64(binary.LittleEndian.Uint64(h[16:])),
		token:   binary.LittleEndian.Uint64(h[24:]),
	}
}
