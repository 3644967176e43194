package mpiio

import (
	"context"
	"time"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/datatype/layout"
)

// A batch is one operation, or several queued ones that go through the file in order, and so can
// share their requests. Collective ones also share their agreements and one exchange.
type batch []*operation

const (
	// A batch up to usualBatch stays on the stack.
	usualBatch, longestBatch = 32, 256
	// A batch is copied once more for its exchange. Over a page cache that pays only while it stays
	// in the processor's cache.
	cachedBatchBytes, remoteBatchBytes = 512 << 10, 16 << 20
)

// batchable reports whether an operation may share a batch.
func (op *operation) batchable() bool {
	return op.call.is(nonblocking) && op.err == nil && op.convert == nil && !op.atomic &&
		(op.transfer.Length == 0 || op.transfer.File.Order() == layout.Disjoint)
}

// gather returns the batch that starts with a request, in the space of ops.
func (f *File) gather(ops batch, first *Request) batch {
	room, end := int64(remoteBatchBytes), int64(0)
	if f.costs.Cached {
		room = cachedBatchBytes
	}
	for r := first; r != nil && !r.started && len(ops) < longestBatch; r = r.next {
		t := &r.op.transfer
		if room -= t.Length; room < 0 || !r.op.batchable() || t.Write != first.op.transfer.Write || r.ctx.Done() != first.ctx.Done() {
			break
		}
		if t.Length > 0 {
			if t.File.Offset(t.FilePos) < end {
				break
			}
			end = t.File.Offset(t.FilePos+t.Length-1) + 1
		}
		ops = append(ops, &r.op)
	}
	if len(ops) == 0 {
		ops = append(ops, &first.op)
	}
	return ops
}

func (f *File) summarize(ops batch) access.Summary {
	s := f.bytes.Summary(&ops[0].transfer, 0, ops[0].transfer.Length)
	for _, op := range ops[1:] {
		next := f.bytes.Summary(&op.transfer, 0, op.transfer.Length)
		s.Extend(&next)
	}
	return s
}

// planAlone is the plan for what this rank moves by itself.
func (f *File) planAlone(write bool, s access.Summary) access.Plan {
	return f.costs.Plan(&access.Request{Summary: s, Write: write, Sieving: f.bytes.Sieving(write)})
}

// worthJoining reports whether operations that need no other rank go faster as one, in spite of the copy.
// all is their summary.
func (f *File) worthJoining(ops batch, all access.Summary) bool {
	first := &ops[0].transfer
	if len(ops) == 1 || first.Length == 0 {
		return false
	}
	joined, each := f.planAlone(first.Write, all), f.planAlone(first.Write, f.summarize(ops[:1]))
	return joined.Time()+access.CopyTime(all.Bytes) < time.Duration(len(ops))*each.Time()
}

// moveJoinedAlone reports whether it has moved all the operations. If not, each must be run by
// itself, and so gets its own error.
func (f *File) moveJoinedAlone(ctx context.Context, ops batch) bool {
	return ops.moveJoined(func(t *access.Transfer) (int64, error) { return f.bytes.Move(ctx, t) }) == nil
}

// moveJoined moves several operations as one transfer, through a buffer that holds them in a row.
func (ops batch) moveJoined(move func(*access.Transfer) (int64, error)) error {
	joined := ops.join()
	scratch := access.Borrow(joined.Length)
	defer scratch.Return()
	if joined.Buffer = scratch.Bytes; joined.Write {
		rest := scratch.Bytes
		for _, op := range ops {
			t := &op.transfer
			t.Memory.Pack(rest[:t.Length], t.Buffer, t.MemoryPos)
			rest = rest[t.Length:]
		}
	}
	moved, err := move(&joined)
	rest := scratch.Bytes[:moved]
	for _, op := range ops {
		t := &op.transfer
		if op.moved = min(t.Length, int64(len(rest))); !t.Write {
			t.Memory.Unpack(t.Buffer, rest[:op.moved], t.MemoryPos)
		}
		rest = rest[op.moved:]
	}
	return err
}

// join returns the transfer of all the operations' bytes, without a buffer.
func (ops batch) join() access.Transfer {
	joined := access.Transfer{Write: ops[0].transfer.Write, Memory: layout.Dense(0)}
	consecutive := true
	for _, op := range ops {
		switch t := &op.transfer; {
		case t.Length == 0:
		case joined.Length == 0:
			joined.File, joined.FilePos, joined.Length = t.File, t.FilePos, t.Length
		default:
			consecutive = consecutive && t.File == joined.File && t.FilePos == joined.FilePos+joined.Length
			joined.Length += t.Length
		}
	}
	if consecutive {
		return joined
	}
	// Each slice was found to lie within the file's offsets, so this cannot fail.
	var slices layout.Builder
	for _, op := range ops {
		slices.AddSlice(op.transfer.File, op.transfer.FilePos, op.transfer.Length)
	}
	tile, _ := slices.Layout()
	lo, hi := tile.Bounds()
	joined.File, joined.FilePos = layout.Stream{Tile: tile, Extent: max(hi-lo, 1<<62)}, 0
	return joined
}
