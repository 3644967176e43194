//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"context"
	"runtime"
	"sync"
	"unsafe"

	"github.com/gompio/gompio/internal/comm/backend"
)

// An operation is a set of MPI requests that start together and are awaited together.
type operation struct {
	requests    []C.MPI_Request
	outcome     *C.cmpi_outcome
	cancellable bool
	pinner      runtime.Pinner // the host keeps the buffers' addresses until the requests complete
}

var operations = sync.Pool{New: func() any { return &operation{outcome: new(C.cmpi_outcome)} }}

func newOperation() *operation { return operations.Get().(*operation) }

func (o *operation) release() {
	o.requests, *o.outcome, o.cancellable = o.requests[:0], C.cmpi_outcome{}, false
	operations.Put(o)
}

// next returns the place for one more request. Pass the result of its call to started.
func (o *operation) next() *C.MPI_Request {
	var request C.MPI_Request
	o.requests = append(o.requests, request)
	return &o.requests[len(o.requests)-1]
}

func (o *operation) started(code C.int) {
	if code != C.MPI_SUCCESS {
		o.requests = o.requests[:len(o.requests)-1]
		o.outcome.code = code
	}
}

func (o *operation) bytes(b []byte) *C.char {
	if len(b) == 0 {
		return nil
	}
	o.pinner.Pin(&b[0])
	return (*C.char)(unsafe.Pointer(&b[0]))
}

func (o *operation) word(p *int64) *C.int64_t {
	o.pinner.Pin(p)
	return (*C.int64_t)(unsafe.Pointer(p))
}

// run calls start, and waits for every request that it made: even after an error, the host may
// still use their buffers. Only the application's lone receive heeds ctx, since MPI can cancel nothing else.
func (o *operation) run(ctx context.Context, mode backend.Mode, call string, start func()) (err error) {
	begun, cancelling := false, false
	repeat(mode, func() bool {
		if !begun {
			begun = true
			start()
		}
		C.cmpi_test(unsafe.SliceData(o.requests), C.int(len(o.requests)), o.outcome)
		if int(o.outcome.finished) == len(o.requests) {
			err = o.failure(ctx, call)
			return true
		}
		if o.cancellable && !cancelling && ctx.Err() != nil {
			cancelling = true
			C.PMPI_Cancel(&o.requests[0])
		}
		return false
	})
	o.pinner.Unpin()
	return err
}

func (o *operation) failure(ctx context.Context, call string) error {
	if o.outcome.cancelled {
		return context.Cause(ctx)
	}
	if o.outcome.code == C.MPI_SUCCESS {
		return nil
	}
	var class C.int
	if C.PMPI_Error_class(o.outcome.code, &class); class == C.MPI_ERR_TRUNCATE {
		return backend.ErrTruncated
	}
	return check(call, o.outcome.code)
}

// call makes blocking MPI calls on a thread that may.
func call(mode backend.Mode, f func() error) (err error) {
	repeat(mode, func() bool { err = f(); return true })
	return err
}
