//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

// gompioAccess makes any read or write call. It is the hot path: unless something is wrong or
// new, it neither allocates nor calls C.
//
//export gompioAccess
func gompioAccess(call *C.access_call) (code C.int) {
	defer contain(&code)
	f := valueOf[file](call.file)
	var status mpiio.Status
	var err error
	switch method := &methods[call.kind]; {
	case method.blocking != nil:
		status, err = f.transfer(call, method)
	case method.start != nil:
		err = f.start(call, method)
	case method.begin != nil:
		err = f.begin(call, method)
	default:
		status, err = f.end(method)
	}
	call.bytes = C.MPI_Count(status.Bytes)
	return codeOf(err)
}

// bufferOf checks what only C can get wrong. The error is for the call to carry.
func (f *file) bufferOf(call *C.access_call) (mpiio.Buffer, error) {
	var t *datatype.Type
	var err error
	if call.decoded != 0 {
		t = valueOf[datatype.Type](call.decoded)
	} else {
		t, err = f.typeOf(call._type)
	}
	if err != nil {
		return mpiio.Buffer{}, err
	}
	const nullPage = 4096
	var base unsafe.Pointer
	switch {
	case call.buffer >= nullPage:
		base = unsafe.Add(base, call.buffer)
	case call.buffer != 0 && call.count > 0 && t.Size() > 0:
		return mpiio.Buffer{}, fmt.Errorf("%w: the buffer is at address %d", mpiio.ErrBuffer, call.buffer)
	}
	return mpiio.Pointer(base, int64(call.count), t), nil
}

func (f *file) transfer(call *C.access_call, m *method) (mpiio.Status, error) {
	buffer, err := f.bufferOf(call)
	ctx, memoryType := f.contextFor(call, err)
	defer memoryType.release()
	return m.blocking(f.File, ctx, int64(call.offset), buffer)
}

func (f *file) begin(call *C.access_call, m *method) error {
	buffer, err := f.bufferOf(call)
	ctx, memoryType := f.contextFor(call, err)
	if err := m.begin(f.File, ctx, int64(call.offset), buffer); err != nil {
		memoryType.release()
		return err
	}
	f.splitType.release() // left by an end call that failed
	f.splitType = memoryType
	return nil
}

func (f *file) end(m *method) (mpiio.Status, error) {
	status, err := m.end(f.File, context.Background())
	if err == nil { // after an error, the transfer may still be waiting for the right end call
		f.splitType.release()
		f.splitType = nil
	}
	return status, err
}
