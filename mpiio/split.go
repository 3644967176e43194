package mpiio

import (
	"context"
	"strings"
)

// beginSplit starts a split collective. It is a nonblocking one whose request the file keeps.
// Where calls cannot come from the background it is a blocking one, whose result the file keeps.
func (f *File) beginSplit(ctx context.Context, c call, offset int64, b Buffer) error {
	if f.closed.Load() {
		return f.local(c, nil)
	}
	r := &Request{file: f, ctx: ctx}
	if r.op.call = c; f.profile != nil {
		defer f.profileWait(r)()
	}
	var invalid error
	if active := f.split.Load(); active != nil && !active.seen.Load() {
		invalid = ErrIO.errorf("%v has not ended, and a file allows one split collective at a time", active.op.call)
	} else {
		invalid = f.begin(ctx, &r.op, c, offset, b)
		defer f.split.Store(r)
	}
	if invalid = f.local(c, invalid); invalid != nil {
		r.op.etypes, r.op.transfer.Length = 0, 0
	}
	if r.length = r.op.transfer.Length; f.private.group.Concurrent() {
		f.postCollective(r, invalid)
		return invalid
	}
	r.op.err = invalid
	r.seen.Store(invalid != nil)
	f.runBlocking(ctx, &r.op)
	r.complete()
	f.finishOnReturn()
	return invalid
}

// endSplit returns the result of the split collective that began with c.
func (f *File) endSplit(ctx context.Context, c call) (Status, error) {
	r := f.split.Load()
	if r == nil || r.op.call != c || f.closed.Load() {
		err := f.local(c, ErrIO.errorf("no %v is under way", c)).(*Error) //nolint:errorlint // local makes nothing else
		err.Call = strings.TrimSuffix(err.Call, "begin") + "end"
		return Status{}, err
	}
	status, err := r.Wait(ctx)
	if r.Finished() {
		f.split.Store(nil)
		f.giveBack(&r.op)
	}
	return status, err
}

// awaitOrdered waits for a split ordered access, which moves the shared pointer.
func (f *File) awaitOrdered(ctx context.Context) error {
	if r := f.split.Load(); r != nil && r.op.call.is(sharedPointer) {
		return r.await(ctx)
	}
	return nil
}
