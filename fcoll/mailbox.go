package fcoll

import (
	"context"

	"github.com/gompio/gompio/fbtl"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/datatype/layout"
)

// A mailbox holds one rank's tiny write. Filled before the ranks agree on the call, it needs none
// of the pipeline's gates, each of which sends a cache line between cores.
type mailbox struct {
	offset, length int64
	data           [4 << 10]byte
	_              [48]byte
}

// Post puts a write in this rank's mailbox if it is one small run, and reports whether it did.
func (e *Engine) Post(t *access.Transfer) bool {
	switch {
	case !t.Write, !e.cached, int(e.node.ranks) < e.group.Size():
		return false
	case t.Length > int64(len(mailbox{}.data)), t.Length > 0 && !t.File.Contiguous(t.FilePos, t.Length):
		return false
	case e.group.Err() != nil:
		return false // Only the agreement that ends a call says that its mailboxes have been read.
	}
	e.node.layOut(e.aggregators)
	box := &e.node.mailboxes[e.node.self]
	if box.length = t.Length; t.Length > 0 {
		box.offset = t.File.Offset(t.FilePos)
		t.Memory.Pack(box.data[:t.Length], t.Buffer, t.MemoryPos)
	}
	return true
}

// fitsOneRequest reports whether all ranks posted their writes, and one window holds them.
func (e *Engine) fitsOneRequest(all *access.Summary) bool {
	return all.Posted && e.geometry.Stripe == 0 && all.Hi-all.Lo <= e.Window()
}

// collect has the first aggregator write what the mailboxes hold.
func (e *Engine) collect(ctx context.Context, file *fbtl.File, all *access.Summary) Result {
	if e.mine != 0 {
		return Result{Reached: never}
	}
	span := all.Hi - all.Lo
	window := access.Borrow(span)
	defer window.Return()
	marks := e.call.blankMarks(access.WordRange(0, span, all.Grain))
	for i := range e.node.mailboxes {
		if box := &e.node.mailboxes[i]; box.length > 0 {
			copy(window.Bytes[box.offset-all.Lo:], box.data[:box.length])
			layout.Dense(box.offset-all.Lo).Mark(marks, all.Grain, 0, box.length)
		}
	}
	reached, err := file.WriteWindow(ctx, window.Bytes, all.Lo, access.Coverage{Bits: marks, Grain: all.Grain, Hi: span})
	if err != nil {
		return Result{reached, err}
	}
	return Result{Reached: never}
}
