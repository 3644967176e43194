//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/comm/provider/cmpi"
	"github.com/gompio/gompio/mpiio"
)

// gompioAccess makes any read or write call. It is the hot path: unless something is wrong or
// new, a blocking call neither allocates nor calls C.
//
//export gompioAccess
func gompioAccess(call *C.access_call) (code C.int) {
	defer contain(&code)
	f, m, ctx := valueOf[file](call.file), &methods[call.kind], context.Background()
	if m.blocking == nil && !f.listed.Load() {
		f.listed.Store(true)
		withRequests.Store(f, nil)
	}
	if call.descriptor != nil {
		f.describe(call.descriptor)
	}
	var status mpiio.Status
	var err error
	switch {
	case m.blocking != nil:
		buffer := f.bufferOf(call)
		status, err = m.blocking(f.File, ctx, int64(call.offset), buffer)
		releaseType(buffer.Handle())
	case m.start != nil:
		err = f.start(call, m)
	case m.begin != nil:
		err = f.begin(call, m)
	default:
		// After an error, the access may still be waiting for the right end call.
		if status, err = m.end(f.File, ctx); err == nil {
			f.conversionTypes.replaceSplit(0)
		}
	}
	call.bytes = C.MPI_Count(status.Bytes)
	return codeOf(err)
}

func (f *file) begin(call *C.access_call, m *method) error {
	buffer := f.bufferOf(call)
	err := m.begin(f.File, context.Background(), int64(call.offset), buffer)
	if err != nil {
		releaseType(buffer.Handle())
	} else {
		f.conversionTypes.replaceSplit(buffer.Handle())
	}
	return err
}

// bufferOf checks what only C can get wrong. The call is made all the same, so that the other ranks
// of a collective learn of the error.
func (f *file) bufferOf(call *C.access_call) mpiio.Buffer {
	var t *datatype.Type
	var err error
	if call.decoded != 0 {
		t = valueOf[datatype.Type](call.decoded)
	} else {
		t, err = f.typeOf(call._type)
	}
	const nullPage = 4096
	var base unsafe.Pointer
	switch {
	case err != nil:
	case bool(call.nonblocking) && !bool(call.has_handle):
		err = fmt.Errorf("%w: the request pointer is null", mpiio.ErrArg)
	case bool(call.nonblocking) && call.request == nil:
		err = fmt.Errorf("%w: the MPI library cannot make another request", mpiio.ErrNoMem)
	case call.buffer >= nullPage:
		base = unsafe.Add(base, call.buffer)
	case call.buffer != 0 && call.count > 0 && t.Size() > 0:
		err = fmt.Errorf("%w: the buffer is at address %d", mpiio.ErrBuffer, call.buffer)
	}
	if err != nil {
		return mpiio.InvalidBuffer(err)
	}
	buffer := mpiio.Pointer(base, int64(call.count), t)
	if call.device_runtimes != 0 && call.count > 0 {
		buffer = buffer.OnDevice(deviceOf(call.buffer, t))
	}
	if f.userDatarep {
		buffer = buffer.WithHandle(uintptr(C.retain_type(call._type)))
	}
	return buffer
}

func (f *file) describe(to *C.descriptor) {
	var readLimit, writeLimit int64
	d, ok := f.Descriptor()
	if ok && d.Read {
		readLimit = d.Limit
	}
	if ok && d.Write {
		writeLimit = d.Limit
	}
	to.fd, to.displacement, to.etype_size = C.int(d.FD), C.int64_t(d.Displacement), C.int64_t(d.EtypeSize)
	to.read_limit, to.write_limit = C.int64_t(readLimit), C.int64_t(writeLimit)
	to.lends_pointer = C.bool(ok && !cmpi.ThreadMultiple())
}
