package fcoll

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
)

// A message is what one node has in one window of an aggregator elsewhere, as either end sees it.
// A header goes first, then the selection if it did not fit, and then the bytes one way or the other.
type message struct {
	selection
	pass, peer int
	// window has the bytes. If it is nil, they are this rank's pieces for the aggregator.
	window     *window
	aggregator int
	due        *int64 // the round of the next message between the two
	held       int64  // only the bytes below it travel
	overlaps   bool   // with what was in the window, so that it may not be received in place
	staged     []byte
}

// addMessage appends m to a list, and gives it the buffer of the message that was there before.
func addMessage(list *[]message, m message) *message {
	*list = slices.Grow(*list, 1)[:len(*list)+1]
	added := &(*list)[len(*list)-1]
	m.encoded, m.held = added.encoded[:0], never
	*added = m
	return added
}

// A header is these numbers, and then a short selection.
const (
	dueField = 8 * iota
	loField
	hiField
	sizeField
	encodedField // twice the length, and 1 more for a bitmap
	inlineField

	headerSize = 128
	inlineSize = headerSize - inlineField
)

// batchWindows bounds the data in flight, in windows, however many nodes overlap.
const batchWindows = 4

var errGarbled = errors.New("garbled collective message")

func field(header []byte, at int) int64 { return int64(binary.LittleEndian.Uint64(header[at:])) }

func (m *message) writeHeader(header []byte) {
	encoded := 2 * int64(len(m.encoded))
	if m.isBitmap {
		encoded++
	}
	for i, number := range [...]int64{*m.due, m.lo, m.hi, m.size, encoded} {
		binary.LittleEndian.PutUint64(header[8*i:], uint64(number))
	}
	copy(header[inlineField:], m.encoded)
}

func (m *message) readHeader(header []byte, grain int, windowSize int64) bool {
	encoded := field(header, encodedField)
	if encoded < 0 || encoded/2 > inlineSize+2*windowSize {
		return false
	}
	*m.due, m.lo, m.hi, m.size = field(header, dueField), field(header, loField), field(header, hiField), field(header, sizeField)
	m.grain, m.isBitmap, m.encoded = grain, encoded%2 == 1, slices.Grow(m.encoded, int(encoded/2))[:encoded/2]
	copy(m.encoded, header[inlineField:])
	return true
}

// announce swaps headers and selections, and marks those that come in.
func (l *loop) announce(ctx context.Context, out, in []message) error {
	r, windowSize := &l.remote, l.domains.windowSize()
	r.headers = slices.Grow(r.headers[:0], headerSize*(len(in)+len(out)))
	header := func(i int) []byte { return r.headers[i*headerSize : (i+1)*headerSize] }
	for i := range in {
		r.receive(&in[i], header(i))
	}
	for i := range out {
		out[i].writeHeader(header(len(in) + i))
		r.send(&out[i], header(len(in)+i))
	}
	if err := l.exchange(ctx); err != nil {
		return err
	}
	metadata := headerSize * len(out)
	for i := range out {
		if m := &out[i]; len(m.encoded) > inlineSize {
			r.send(m, m.encoded)
			metadata += len(m.encoded)
		}
	}
	l.counters.MetadataBytes.Add(int64(metadata))
	for i := range in {
		if m := &in[i]; !m.readHeader(header(i), l.grain, windowSize) {
			return fmt.Errorf("%w from rank %d", errGarbled, m.peer)
		} else if len(m.encoded) > inlineSize {
			r.receive(m, m.encoded)
		}
	}
	if err := l.exchange(ctx); err != nil {
		return err
	}
	for i := range in {
		if m := &in[i]; m.size != 0 {
			if !m.valid(windowSize) {
				return fmt.Errorf("%w from rank %d", errGarbled, m.peer)
			}
			m.window.extend(m.lo, m.hi)
			m.overlaps = m.mark(bitmap{m.window.marks, l.grain})
		}
	}
	return nil
}

// answer tells readers how far the file reached into this aggregator's window, and learns that of others.
func (l *loop) answer(ctx context.Context, out, in []message) error {
	r := &l.remote
	r.headers = slices.Grow(r.headers[:0], 8*(len(in)+1))[:8*(len(in)+1)]
	mine := r.headers[8*len(in):]
	for i := range out {
		if m := &out[i]; m.size > 0 {
			m.held = m.window.held
			binary.LittleEndian.PutUint64(mine, uint64(m.held))
			r.send(m, mine)
		}
	}
	for i := range in {
		if m := &in[i]; m.size > 0 {
			r.receive(m, r.headers[8*i:][:8])
		}
	}
	if err := l.exchange(ctx); err != nil {
		return err
	}
	for i := range in {
		if m := &in[i]; m.size > 0 {
			if m.held = field(r.headers, 8*i); m.window != nil {
				m.window.held = m.held
			}
		}
	}
	return nil
}

// deliver sends the bytes of one list and receives those of another. It works in batches of
// ascending peers, which cannot deadlock: the least pair of ranks that has yet to talk is always
// in the current batch of both.
func (l *loop) deliver(ctx context.Context, round int64, out, in []message) error {
	for len(out)+len(in) > 0 {
		sends, receives, size := nextBatch(out, in, batchWindows*l.Window())
		if err := l.deliverBatch(ctx, round, out[:sends], in[:receives], size); err != nil {
			return err
		}
		out, in = out[sends:], in[receives:]
	}
	return nil
}

func nextBatch(out, in []message, limit int64) (sends, receives int, size int64) {
	peerAt := func(list []message, i int) int64 {
		if i == len(list) {
			return never
		}
		return int64(list[i].peer)
	}
	for size < limit && sends+receives < len(out)+len(in) {
		peer := min(peerAt(out, sends), peerAt(in, receives))
		if peerAt(out, sends) == peer {
			size += out[sends].size
			sends++
		}
		if peerAt(in, receives) == peer {
			size += in[receives].size
			receives++
		}
	}
	return sends, receives, size
}

func (l *loop) deliverBatch(ctx context.Context, round int64, out, in []message, size int64) error {
	scratch := access.Borrow(size)
	defer scratch.Return()
	free := scratch.Bytes
	// buffer returns where the bytes travel from or to: in place if it can, and otherwise staged.
	buffer := func(m *message, pack bool) []byte {
		data := l.inPlace(m, round, pack)
		if data == nil {
			data, m.staged, free = free[:m.size], free[:m.size], free[m.size:]
			if pack {
				l.moveStaged(m, round, true)
			}
		}
		return data[:m.below(m.held)]
	}
	for i := range out {
		if m := &out[i]; m.size > 0 {
			l.remote.send(m, buffer(m, true))
		}
	}
	for i := range in {
		if m := &in[i]; m.size > 0 {
			l.remote.receive(m, buffer(m, false))
		}
	}
	if err := l.exchange(ctx); err != nil {
		return err
	}
	for i := range in {
		if m := &in[i]; m.staged != nil {
			l.moveStaged(m, round, false)
		}
	}
	return nil
}

// inPlace returns a message's bytes if they are one run of memory, and all of them travel.
func (l *loop) inPlace(m *message, round int64, pack bool) (data []byte) {
	switch {
	case m.held < m.hi:
	case m.window == nil:
		if pieces := l.piecesOf(m.aggregator, round); len(pieces) == 1 {
			data, _ = pieces[0].Contiguous(0, m.size)
		}
	case m.isRun() && (pack || !m.overlaps):
		data = m.window.data[m.lo:m.hi]
	}
	return data
}

func (l *loop) moveStaged(m *message, round int64, pack bool) {
	staged := m.staged
	if m.staged = nil; m.window != nil {
		m.move(staged, m.window.data, pack)
		return
	}
	pieces := l.piecesOf(m.aggregator, round)
	for i := range pieces {
		p := &pieces[i]
		if pack {
			p.Memory.Pack(staged[:p.Length], p.Buffer, p.MemoryPos)
		} else {
			p.Memory.Unpack(p.Buffer, staged[:l.clip(p, m.held)], p.MemoryPos)
		}
		staged = staged[p.Length:]
	}
}

func (r *remote) send(m *message, data []byte) {
	r.sends = append(r.sends, group.Message{Peer: m.peer, Data: data})
}

func (r *remote) receive(m *message, data []byte) {
	r.receives = append(r.receives, group.Message{Peer: m.peer, Data: data})
}

// exchange completes what has been queued to send and to receive.
func (l *loop) exchange(ctx context.Context) error {
	r := &l.remote
	if len(r.sends)+len(r.receives) == 0 {
		return nil
	}
	err := l.group.Exchange(ctx, r.sends, r.receives)
	clear(r.sends)
	clear(r.receives)
	r.sends, r.receives = r.sends[:0], r.receives[:0]
	return err
}
