package fcoll

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/datatype/layout"
)

// A notice tells an aggregator on another node about one piece: the next round in which the
// sender will speak, the size of the piece's layout, and the layout itself if it fits.
// Every rank sends each aggregator a notice in the first round, and later ones only as announced.
const (
	noticeSize   = 128
	noticeLayout = 16
	inlineLayout = noticeSize - noticeLayout
)

var errGarbled = errors.New("garbled collective message")

// remote is the part of a call that talks to other nodes.
type remote struct {
	any   bool
	first int64
	// due is, on an aggregator, the round of each rank's next notice.
	due []int64

	sends, receives []group.Message
	outbox, inbox   []byte
}

func (r *remote) start(e *Engine, first int64, aggregates bool) {
	r.any, r.first, r.due = int(e.node.ranks) < e.group.Size(), first, r.due[:0]
	for rank := 0; r.any && aggregates && rank < e.group.Size(); rank++ {
		if e.node.has(rank) {
			r.due = append(r.due, never)
		} else {
			r.due = append(r.due, first)
		}
	}
}

// exchange swaps the queued messages.
func (c *call) exchange(ctx context.Context) error {
	r := &c.remote
	err := c.group.Exchange(ctx, r.sends, r.receives)
	clear(r.sends)
	clear(r.receives)
	r.sends, r.receives = r.sends[:0], r.receives[:0]
	return err
}

// offerRemote describes this rank's pieces to their aggregators, and claims those it hosts.
func (c *call) offerRemote(ctx context.Context, s *step) error {
	r := &c.remote
	spilled := c.queueNotices(s)
	var senders []int
	for rank, round := range r.due {
		if round == s.round {
			senders = append(senders, rank)
		}
	}
	notices := c.expect(senders, noticeSize)
	if err := c.exchange(ctx); err != nil {
		return err
	}

	r.sends = append(r.sends, spilled...)
	layouts := make([][]byte, len(senders))
	for i, rank := range senders {
		notice := notices[i*noticeSize:][:noticeSize]
		r.due[rank] = int64(binary.LittleEndian.Uint64(notice))
		if size := binary.LittleEndian.Uint64(notice[8:]); size <= inlineLayout {
			layouts[i] = notice[noticeLayout:][:size]
		} else if size/noticeSize <= uint64(c.engine.Window()) {
			layouts[i] = make([]byte, size)
			r.receives = append(r.receives, group.Message{Peer: rank, Data: layouts[i]})
		} else {
			return fmt.Errorf("%w from rank %d: a layout of %d bytes", errGarbled, rank, size)
		}
	}
	if err := c.exchange(ctx); err != nil {
		return err
	}
	for i, rank := range senders {
		if err := c.host(s, rank, layouts[i]); err != nil {
			return fmt.Errorf("%w from rank %d: %w", errGarbled, rank, err)
		}
	}

	if c.transfer.Write {
		return c.deliver(ctx, s, s.sent, s.hosted)
	}
	for i := range s.hosted {
		if err := c.claim(ctx, c.slot(c.engine.mine, s.service), &s.hosted[i].transfer); err != nil {
			return err
		}
	}
	return nil
}

// queueNotices queues this round's notices, and returns the layouts that did not fit in them.
func (c *call) queueNotices(s *step) (spilled []group.Message) {
	r, pieces := &c.remote, s.sent
	r.outbox = slices.Grow(r.outbox[:0], noticeSize*len(c.cursors))
	for aggregator, cursor := range c.cursors {
		rank := c.engine.aggregators[aggregator]
		hasPiece := len(pieces) > 0 && pieces[0].peer == rank
		if !hasPiece && (s.round != r.first || c.engine.node.has(rank)) {
			continue
		}
		notice := r.outbox[aggregator*noticeSize : (aggregator+1)*noticeSize : (aggregator+1)*noticeSize]
		var encoded []byte
		if hasPiece {
			t := &pieces[0].transfer
			encoded = t.File.AppendSlice(notice[noticeLayout:noticeLayout], t.FilePos, t.Length)
			pieces = pieces[1:]
		}
		binary.LittleEndian.PutUint64(notice, uint64(cursor.round))
		binary.LittleEndian.PutUint64(notice[8:], uint64(len(encoded)))
		r.sends = append(r.sends, group.Message{Peer: rank, Data: notice})
		c.counters.MetadataBytes.Add(noticeSize)
		if len(encoded) > inlineLayout {
			spilled = append(spilled, group.Message{Peer: rank, Data: encoded})
			c.counters.MetadataBytes.Add(int64(len(encoded)))
		} else {
			copy(notice[noticeLayout:], encoded)
		}
	}
	return spilled
}

// expect queues a message of the given size from each rank, and returns their joint buffer.
func (c *call) expect(ranks []int, size int) []byte {
	r := &c.remote
	r.inbox = slices.Grow(r.inbox[:0], size*len(ranks))[:size*len(ranks)]
	for i, rank := range ranks {
		r.receives = append(r.receives, group.Message{Peer: rank, Data: r.inbox[i*size:][:size]})
	}
	return r.inbox
}

// host records the piece that a rank described, if there is one.
func (c *call) host(s *step, rank int, encoded []byte) error {
	if len(encoded) == 0 {
		return nil
	}
	stream, err := layout.Decode(encoded)
	if err != nil {
		return err
	}
	n := stream.Tile.Size()
	if n == 0 || n > c.engine.Window() {
		return fmt.Errorf("a piece of %d bytes", n)
	}
	if lo, hi, ok := stream.Span(0, n); !ok || lo < 0 || hi > c.engine.Window() {
		return errors.New("a piece outside its window")
	}
	s.hosted = append(s.hosted, piece{rank, access.Transfer{
		Write: c.transfer.Write, Memory: layout.Dense(0), File: stream, Length: n,
	}})
	return nil
}

// takeRemote tells readers how much of their pieces the file holds, and sends that much.
func (c *call) takeRemote(ctx context.Context, s *step) error {
	r := &c.remote
	if len(s.hosted) > 0 {
		held := c.slot(c.engine.mine, s.service).held
		r.outbox = binary.LittleEndian.AppendUint64(r.outbox[:0], uint64(held))
		for i := range s.hosted {
			p := &s.hosted[i]
			p.transfer.Length = p.transfer.Before(held)
			r.sends = append(r.sends, group.Message{Peer: p.peer, Data: r.outbox})
		}
	}
	aggregators := make([]int, len(s.sent))
	for i, p := range s.sent {
		aggregators[i] = p.peer
	}
	replies := c.expect(aggregators, 8)
	if err := c.exchange(ctx); err != nil {
		return err
	}
	for i := range s.sent {
		c.clip(&s.sent[i].transfer, int64(binary.LittleEndian.Uint64(replies[8*i:])))
	}
	return c.deliver(ctx, s, s.hosted, s.sent)
}
