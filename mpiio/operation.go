package mpiio

import (
	"cmp"
	"context"
	"math"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/datatype/typemap"
	"github.com/gompio/gompio/internal/veto"
)

// An operation is one data access, from its checked arguments to its place in the file.
// Every read and write call is prepare, then place, then run.
type operation struct {
	call call
	state
	memory  memory
	convert converter // nil if the buffer holds the file's own bytes
	// etypes is the length of the request. transfer is all of it, once placed.
	etypes   int64
	transfer access.Transfer
	// reservedTo is where the operation left the rank's own pointer.
	reservedTo int64
	background bool
}

// prepare checks all that does not depend on the position.
func (f *File) prepare(ctx context.Context, op *operation, c call, b Buffer) error {
	op.call, op.state = c, f.state()
	if err := cmp.Or(veto.From(ctx), op.memory.resolve(b), f.mode.allows(c)); err != nil {
		return err
	}
	v, m := op.view, &op.memory
	length := m.length
	if op.convert = v.rep.decode; c.is(writes) {
		op.convert = v.rep.encode
	}
	if v.rep.sizes != typemap.Native {
		shape, err := v.rep.shape(m.datatype)
		if err != nil {
			return err
		}
		var fits bool
		if length, fits = multiply(m.count, shape.Size); !fits {
			return ErrCount.errorf("%d items of %d bytes in the file overflow 64 bits", m.count, shape.Size)
		}
		if op.convert == nil && length != m.length {
			return ErrConversion.errorf("%s changes sizes but has no function for this direction", v.rep.name)
		}
	}
	switch {
	case length%v.etypeSize != 0:
		return ErrIO.errorf("%d bytes are no whole number of %d-byte etypes", length, v.etypeSize)
	case v.empty() && length > 0 && c.is(writes):
		return ErrIO.errorf("the view has no room: its filetype is empty")
	case v.empty():
		length = 0
	}
	op.etypes = length / v.etypeSize
	op.transfer = access.Transfer{Write: c.is(writes), Buffer: m.bytes, Memory: m.stream, Length: length}
	if c.is(sharedPointer) {
		return v.checkShared()
	}
	return nil
}

// placeAt puts the operation at a position of its view.
func (op *operation) placeAt(position int64) (err error) {
	t := &op.transfer
	switch {
	case position < 0:
		return ErrArg.errorf("offset %d is negative", position)
	case t.Length > 0:
		t.File, t.FilePos, err = op.view.locate(position, t.Length)
	}
	return err
}

// begin does the local part of an access, on the caller's goroutine: it checks the arguments and
// reserves the position. An ordered access gets its position later, from the other ranks.
func (f *File) begin(ctx context.Context, op *operation, c call, offset int64, b Buffer) (err error) {
	if err := f.prepare(ctx, op, c, b); err != nil {
		return err
	}
	switch {
	case c.is(sharedPointer | collective):
		return nil
	case !c.is(collective) && ctx.Err() != nil:
		return classified{ErrOther, ctx.Err()}
	case c.is(explicitOffset):
		return op.placeAt(offset)
	case c.is(sharedPointer):
		if op.etypes > 0 {
			offset, err = f.advanceShared(ctx, op.etypes)
		}
		return cmp.Or(err, op.placeAt(offset))
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err = op.placeAt(f.pointer); err == nil {
		f.pointer += op.etypes
		op.reservedTo = f.pointer
	}
	return err
}

// giveBack returns to the rank's own pointer what an access reserved but did not move,
// unless the pointer has moved on since.
func (f *File) giveBack(op *operation, moved int64) {
	if op.call&(explicitOffset|sharedPointer) != 0 || moved == op.transfer.Length {
		return
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.current.view == op.view && f.pointer == op.reservedTo {
		f.pointer -= op.etypes - moved/op.view.etypeSize
	}
}

// access is every blocking read and write.
func (f *File) access(ctx context.Context, c call, offset int64, b Buffer) (Status, error) {
	if f.closed.Load() {
		return Status{}, f.local(c, nil)
	}
	var op operation
	var moved int64
	invalid := f.begin(ctx, &op, c, offset, b)
	err := invalid
	if c.is(collective) {
		if err = f.awaitCollectives(ctx, c); err == nil {
			moved, err = f.runTogether(ctx, &op, invalid)
		}
	} else if invalid == nil {
		moved, err = f.runAlone(ctx, &op)
	}
	if invalid == nil {
		f.giveBack(&op, moved)
	}
	return f.finish(&op, moved, err)
}

// finish turns the file bytes that an operation moved into its result.
func (f *File) finish(op *operation, moved int64, err error) (Status, error) {
	if moved > 0 && op.convert != nil {
		t := op.memory.typemap()
		moved = t.BytesOf(typemap.Native, t.ElementsIn(op.view.rep.sizes, moved))
	}
	if op.call.is(writes) {
		f.counters.BytesWritten.Add(moved)
	} else {
		f.counters.BytesRead.Add(moved)
	}
	return Status{Bytes: moved}, describe(op.call, f.name, f.rank, err)
}

// runAlone moves an operation's bytes with no other rank, and returns how many of the file's.
func (f *File) runAlone(ctx context.Context, op *operation) (moved int64, err error) {
	t := &op.transfer
	switch {
	case t.Length == 0:
		return 0, nil
	case !op.atomic:
		return f.moveAlone(ctx, op)
	case f.traits.Locking == driver.NoLocks:
		return f.takeTurn(ctx, op)
	}
	lo, hi, _ := t.File.Span(t.FilePos, t.Length)
	t.Locked = true
	err = f.bytes.Hold(ctx, lo, hi, t.Write, func() (err error) {
		moved, err = f.moveAlone(ctx, op)
		return err
	})
	return moved, err
}

// takeTurn makes an access atomic without file locks, among ranks that share memory.
func (f *File) takeTurn(ctx context.Context, op *operation) (int64, error) {
	node, g := f.lane.node, f.group
	if op.background {
		g = g.Background()
	}
	ticket := f.group.Advance(&node.tickets, 1) - 1
	if err := g.Await(ctx, &node.serving, ticket); err != nil {
		return 0, f.lost(op.call, err)
	}
	defer f.group.Advance(&node.serving, 1)
	return f.moveAlone(ctx, op)
}

func (f *File) moveAlone(ctx context.Context, op *operation) (int64, error) {
	if op.convert == nil {
		return f.bytes.Move(ctx, &op.transfer)
	}
	t := &op.transfer
	if t.Write && t.File.Contiguous(t.FilePos, t.Length) {
		f.bytes.Reserve(t.File.Offset(t.FilePos), t.Length)
	}
	s := newStage(op, f.bytes.StagingSize(t.Write))
	defer s.release()
	for !s.done() {
		part, err := s.next(ctx)
		if err != nil {
			return s.moved, err
		}
		n, err := f.bytes.Move(ctx, &part)
		if err = cmp.Or(err, s.commit(ctx, n)); err != nil {
			return s.moved, err
		}
	}
	return s.moved, nil
}

// nowhere is an offset that no failure lies beyond.
const nowhere = math.MaxInt64
