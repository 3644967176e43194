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
	f.mutex.Lock()
	active := f.pending.split
	f.mutex.Unlock()

	r := &Request{file: f, done: make(chan struct{}), op: operation{call: c}}
	var invalid error
	if busy := active != nil && !active.seen.Load(); busy {
		invalid = ErrIO.errorf("%v has not ended, and a file allows one split collective at a time", active.op.call)
	} else {
		invalid = f.begin(ctx, &r.op, c, offset, b)
		defer f.setSplit(r)
	}
	if invalid = f.local(c, invalid); invalid != nil {
		r.op.etypes, r.op.transfer.Length = 0, 0
	}
	if f.group.Concurrent() {
		f.launch(ctx, r, invalid)
		return invalid
	}
	err := f.awaitCollectives(ctx, c)
	if err == nil {
		r.moved, err = f.runTogether(ctx, &r.op, invalid)
	}
	r.status, r.err = f.finish(&r.op, r.moved, err)
	r.seen.Store(invalid != nil)
	close(r.done)
	if r.err != nil {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.pending.requests = append(f.pending.requests, r)
	}
	return invalid
}

func (f *File) setSplit(r *Request) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.pending.split = r
}

// endSplit returns the result of the split collective that began with c.
func (f *File) endSplit(ctx context.Context, c call) (Status, error) {
	f.mutex.Lock()
	r := f.pending.split
	f.mutex.Unlock()
	if r == nil || r.op.call != c || f.closed.Load() {
		err := f.local(c, ErrIO.errorf("no %v is under way", c)).(*Error) //nolint:errorlint // local makes nothing else
		err.Call = strings.TrimSuffix(err.Call, "begin") + "end"
		return Status{}, err
	}
	status, err := r.Wait(ctx)
	if r.finished() {
		f.setSplit(nil)
		f.giveBack(&r.op, r.moved)
	}
	return status, err
}
