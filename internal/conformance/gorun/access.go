package gorun

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
	"github.com/gompio/gompio/mpiio"
)

type (
	withPointer[T any] = map[string]func(*mpiio.File, context.Context, mpiio.Buffer) (T, error)
	withOffset[T any]  = map[string]func(*mpiio.File, context.Context, int64, mpiio.Buffer) (T, error)
	file               = mpiio.File
)

var (
	blocking = withPointer[mpiio.Status]{
		"read": (*file).Read, "read_all": (*file).ReadAll, "read_shared": (*file).ReadShared, "read_ordered": (*file).ReadOrdered,
		"write": (*file).Write, "write_all": (*file).WriteAll, "write_shared": (*file).WriteShared, "write_ordered": (*file).WriteOrdered,
	}
	blockingAt = withOffset[mpiio.Status]{
		"read_at": (*file).ReadAt, "read_at_all": (*file).ReadAtAll, "write_at": (*file).WriteAt, "write_at_all": (*file).WriteAtAll,
	}
	nonblocking = withPointer[*mpiio.Request]{
		"iread": (*file).IRead, "iread_all": (*file).IReadAll, "iread_shared": (*file).IReadShared,
		"iwrite": (*file).IWrite, "iwrite_all": (*file).IWriteAll, "iwrite_shared": (*file).IWriteShared,
	}
	nonblockingAt = withOffset[*mpiio.Request]{
		"iread_at": (*file).IReadAt, "iread_at_all": (*file).IReadAtAll, "iwrite_at": (*file).IWriteAt, "iwrite_at_all": (*file).IWriteAtAll,
	}
	begins = map[string]func(*file, context.Context, mpiio.Buffer) error{
		"read_all": (*file).ReadAllBegin, "read_ordered": (*file).ReadOrderedBegin,
		"write_all": (*file).WriteAllBegin, "write_ordered": (*file).WriteOrderedBegin,
	}
	beginsAt = map[string]func(*file, context.Context, int64, mpiio.Buffer) error{
		"read_at_all": (*file).ReadAtAllBegin, "write_at_all": (*file).WriteAtAllBegin,
	}
	ends = map[string]func(*file, context.Context) (mpiio.Status, error){
		"read_all": (*file).ReadAllEnd, "read_at_all": (*file).ReadAtAllEnd, "read_ordered": (*file).ReadOrderedEnd,
		"write_all": (*file).WriteAllEnd, "write_at_all": (*file).WriteAtAllEnd, "write_ordered": (*file).WriteOrderedEnd,
	}
)

// A transfer is an access that has started.
type transfer struct {
	op       *scenario.Op
	name     string // of the call, less "_begin"
	datatype *datatype.Type
	memory   []byte
	status   mpiio.Status
	request  *mpiio.Request
}

// Buffers beyond this size are mapped, so that the pages which no read reaches cost nothing.
const heapLimit = 2 * scenario.MaxData

func allocate(size int64) ([]byte, error) {
	if size <= heapLimit {
		return make([]byte, size), nil
	}
	memory, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("%w: reserving %d bytes: %w", mpiio.ErrNoMem, size, err)
	}
	return memory, nil
}

func (p *interpreter) access(f *file, op *scenario.Op, result trace.Result) (err error) {
	t := &transfer{op: op, name: strings.TrimSuffix(op.Verb, "_begin")}
	if t.datatype, err = build(op.Type); err != nil {
		return err
	}
	if t.memory, err = allocate(op.Memory.Size); err != nil {
		return err
	}
	op.Fill(t.memory)
	if err := t.start(p.ctx, f); err != nil {
		return err
	}
	if p.requests[op.Request] = t; op.Request != 0 {
		return nil
	}
	return p.finish(f, 0, false, result)
}

func (t *transfer) start(ctx context.Context, f *file) (err error) {
	op := t.op
	buffer := mpiio.Typed(t.memory, op.Count, t.datatype)
	if op.Memory.Origin != 0 {
		buffer = mpiio.Pointer(unsafe.Pointer(&t.memory[op.Memory.Origin]), op.Count, t.datatype)
	}
	switch explicit, timing := op.Access.Pointer == scenario.Explicit, op.Access.Timing; {
	case timing == scenario.Blocking && explicit:
		t.status, err = blockingAt[t.name](f, ctx, op.Number, buffer)
	case timing == scenario.Blocking:
		t.status, err = blocking[t.name](f, ctx, buffer)
	case timing == scenario.Nonblocking && explicit:
		t.request, err = nonblockingAt[t.name](f, ctx, op.Number, buffer)
	case timing == scenario.Nonblocking:
		t.request, err = nonblocking[t.name](f, ctx, buffer)
	case explicit:
		err = beginsAt[t.name](f, ctx, op.Number, buffer)
	default:
		err = begins[t.name](f, ctx, buffer)
	}
	return err
}

func (p *interpreter) finish(f *file, request int, poll bool, result trace.Result) (err error) {
	t := p.requests[request]
	switch p.requests[request] = nil; {
	case t == nil:
		return mpiio.ErrRequest
	case poll:
		t.status, err = pollUntilDone(p.ctx, t.request)
	case t.request != nil:
		t.status, err = t.request.Wait(p.ctx)
	case t.op.Access.Timing == scenario.Split:
		t.status, err = ends[t.name](f, p.ctx)
	}
	if err != nil {
		return err
	}
	t.describe(result)
	if len(t.memory) > heapLimit {
		return unix.Munmap(t.memory)
	}
	return nil
}

func pollUntilDone(ctx context.Context, request *mpiio.Request) (mpiio.Status, error) {
	for ctx.Err() == nil {
		if status, done, err := request.Test(); done || err != nil {
			return status, err
		}
		time.Sleep(20 * time.Microsecond)
	}
	return mpiio.Status{}, ctx.Err()
}

func (t *transfer) describe(result trace.Result) {
	result["count"], result["elements"] = trace.Undefined, trace.Int(t.status.Elements(t.datatype))
	if count, whole := t.status.Count(t.datatype); whole {
		result["count"] = trace.Int(count)
	}
	if !t.op.Access.Write {
		result["data"] = hex.EncodeToString(t.memory[:min(len(t.memory), trace.Window)])
		return
	}
	original := make([]byte, len(t.memory))
	t.op.Fill(original)
	result["intact"] = trace.Int(flag(bytes.Equal(original, t.memory)))
}
