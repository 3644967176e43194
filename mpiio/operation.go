package mpiio

import (
	"cmp"
	"context"
	"time"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/datatype/typemap"
)

// An operation is one data access, from its checked arguments to its place in the file.
// Every read and write call is prepare, then place, then run.
type operation struct {
	call call
	*state
	memory  memory
	convert converter // nil if the buffer holds the file's own bytes
	// etypes is the length of the request. Once it has its position, transfer is all of it.
	etypes, position int64
	transfer         access.Transfer
	// reservedTo is where the operation left the rank's own pointer.
	reservedTo int64
	// background says that a worker runs it, and early that it was read before its agreement, when
	// the file had seen earlyAt rounds of writes.
	background, early bool
	earlyAt           int
	// twoPhase says that it went through the exchange, and overruled what a hint that chose so, or not, cost.
	twoPhase  bool
	overruled time.Duration
	// moved counts bytes of the file.
	moved int64
	err   error
}

// prepare checks all that does not depend on the position.
func (f *File) prepare(op *operation, c call, b Buffer) error {
	op.call, op.state = c, f.state()
	if err := cmp.Or(op.memory.resolve(b), f.mode.allows(c)); err != nil {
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
	if b.device != nil {
		op.convert = b.device.converter(op.convert, c.is(writes))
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
	switch op.position = position; {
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
	if err := f.prepare(op, c, b); err != nil {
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
func (f *File) giveBack(op *operation) {
	if op.call&(explicitOffset|sharedPointer) != 0 || op.moved == op.transfer.Length {
		return
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.state().view == op.view && f.pointer == op.reservedTo {
		f.pointer -= op.etypes - op.moved/op.view.etypeSize
	}
}

// access is every blocking read and write.
func (f *File) access(ctx context.Context, c call, offset int64, b Buffer) (Status, error) {
	if f.closed.Load() {
		return Status{}, f.local(c, nil)
	}
	if c.is(collective) {
		return f.accessTogether(ctx, c, offset, b)
	}
	var op operation
	if f.profile != nil {
		defer f.profileAccess(new(f.beginSpan()), &op)
	}
	if op.err = f.begin(ctx, &op, c, offset, b); op.err == nil {
		op.moved, op.err = f.runAlone(ctx, &op)
		f.giveBack(&op)
	}
	return f.finish(&op)
}

func (f *File) accessTogether(ctx context.Context, c call, offset int64, b Buffer) (Status, error) {
	op := &f.blocking
	defer func() { *op = operation{} }()
	if f.profile != nil {
		defer f.profileAccess(new(f.beginSpan()), op)
	}
	invalid := f.begin(ctx, op, c, offset, b)
	op.err = invalid
	if f.runBlocking(ctx, op); invalid == nil {
		f.giveBack(op)
	}
	return f.finish(op)
}

// runBlocking runs a collective on the caller's goroutine, after those that are queued.
func (f *File) runBlocking(ctx context.Context, op *operation) {
	if err := f.drain(ctx, op.call, &f.collectives); err != nil {
		op.err = err
		return
	}
	f.runTogether(ctx, batch{op})
}

// finish turns what an operation came to into its result.
func (f *File) finish(op *operation) (Status, error) {
	status := Status{Bytes: op.moved}
	if op.moved > 0 && op.convert != nil {
		t := op.memory.typemap()
		status.Bytes = t.BytesOf(typemap.Native, t.ElementsIn(op.view.rep.sizes, op.moved))
	}
	if op.call.is(sharedPointer) {
		status.Offset = op.position
	}
	if !op.call.is(writes) {
		f.counters.BytesRead.Add(status.Bytes)
	} else {
		f.counters.BytesWritten.Add(status.Bytes)
		if alone := !op.call.is(collective) || !f.private.group.Concurrent(); alone && !f.wrote.Load() {
			f.wrote.Store(true)
		}
	}
	if op.err == nil {
		return status, nil
	}
	return status, describe(op.call, f.name, f.rank, op.err)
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
	defer func() { t.Locked = false }()
	err = f.bytes.Hold(ctx, lo, hi, t.Write, func() (err error) {
		moved, err = f.moveAlone(ctx, op)
		return err
	})
	return moved, err
}

// takeTurn makes an access atomic without file locks, among ranks that share memory.
func (f *File) takeTurn(ctx context.Context, op *operation) (int64, error) {
	node, g := f.private.node, f.groupFor(op)
	ticket := g.Advance(&node.tickets, 1) - 1
	if err := g.Await(ctx, &node.serving, ticket); err != nil {
		return 0, f.lost(op.call, err)
	}
	defer g.Advance(&node.serving, 1)
	return f.moveAlone(ctx, op)
}

func (f *File) moveAlone(ctx context.Context, op *operation) (int64, error) {
	if op.convert == nil {
		return f.bytes.Move(ctx, &op.transfer)
	}
	s := newStage(op, f.bytes.Sieving(op.transfer.Write).Buffer)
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
