package fcoll

import (
	"context"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
)

// batchWindows bounds the data in flight, in windows, however many ranks overlap.
const batchWindows = 4

// deliver sends the data of one list of pieces and receives that of another, both sorted by
// peer. It works in batches of ascending peers, which cannot deadlock: the least pair of ranks
// that has yet to talk is always in the current batch of both.
func (c *call) deliver(ctx context.Context, s *step, out, in []piece) error {
	for len(out)+len(in) > 0 {
		sends, receives, size := nextBatch(out, in, batchWindows*c.engine.Window())
		if err := c.deliverBatch(ctx, s, out[:sends], in[:receives], size); err != nil {
			return err
		}
		out, in = out[sends:], in[receives:]
	}
	return nil
}

func nextBatch(out, in []piece, limit int64) (sends, receives int, size int64) {
	peerAt := func(pieces []piece, i int) int64 {
		if i == len(pieces) {
			return never
		}
		return int64(pieces[i].peer)
	}
	for size < limit && sends+receives < len(out)+len(in) {
		peer := min(peerAt(out, sends), peerAt(in, receives))
		if peerAt(out, sends) == peer {
			size += out[sends].transfer.Length
			sends++
		}
		if peerAt(in, receives) == peer {
			size += in[receives].transfer.Length
			receives++
		}
	}
	return sends, receives, size
}

func (c *call) deliverBatch(ctx context.Context, s *step, out, in []piece, size int64) error {
	scratch := access.Borrow(size)
	defer scratch.Return()
	free := scratch.Bytes
	carve := func(n int64) (part []byte) {
		part, free = free[:n], free[n:]
		return part
	}
	r := &c.remote
	for i := range out {
		if t := &out[i].transfer; t.Length > 0 {
			r.sends = append(r.sends, group.Message{Peer: out[i].peer, Data: c.packed(s, t, carve(t.Length))})
		}
	}
	staged := make([][]byte, len(in))
	for i := range in {
		t := &in[i].transfer
		if t.Length == 0 {
			continue
		}
		var data []byte
		if !t.Write {
			data, _ = t.Contiguous(0, t.Length)
		}
		if data == nil {
			data = carve(t.Length)
			staged[i] = data
		}
		r.receives = append(r.receives, group.Message{Peer: in[i].peer, Data: data})
	}
	if err := c.exchange(ctx); err != nil {
		return err
	}
	for i, data := range staged {
		if t := &in[i].transfer; t.Write {
			t.Buffer = data
			if err := c.claim(ctx, c.slot(c.engine.mine, s.service), t); err != nil {
				return err
			}
		} else if data != nil {
			t.Memory.Unpack(t.Buffer, data, t.MemoryPos)
		}
	}
	return nil
}

// packed returns a piece's bytes in a row, using space only if they are not so already.
// A write takes them from the caller's buffer, and a read from this rank's window.
func (c *call) packed(s *step, t *access.Transfer, space []byte) []byte {
	source, stream, pos := t.Buffer, t.Memory, t.MemoryPos
	if !t.Write {
		source, stream, pos = c.slot(c.engine.mine, s.service).data, t.File, t.FilePos
	}
	if stream.Contiguous(pos, t.Length) {
		return source[stream.Offset(pos):][:t.Length]
	}
	stream.Pack(space, source, pos)
	return space
}
