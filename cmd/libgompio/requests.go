//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/gompio/gompio/internal/cmpi"
	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/internal/group"
	"github.com/gompio/gompio/mpiio"
)

// requests is what a file knows of the host requests that it gave out.
type requests struct {
	started, settled atomic.Bool
	running          sync.WaitGroup
	// lost is the error of a request that the application freed without a wait. Close returns it.
	lost atomic.Pointer[error]
}

// A failure stays with a host request until that is freed.
type failure struct {
	file *file
	err  error
}

var warnIfPolled = sync.OnceFunc(func() {
	if cmpi.NeedsPolling() {
		diag.Warn("this MPI has no progress hook: without MPI_THREAD_MULTIPLE, a nonblocking collective across nodes " +
			"advances only while its request is waited for or tested")
	}
})

// start gives the application a request of the host's, which a goroutine completes.
func (f *file) start(call *C.access_call, m *method) error {
	buffer, err := f.bufferOf(call)
	var transfer *C.transfer
	if err == nil {
		err = unless(call.request != nil, mpiio.ErrArg, "the request pointer is null")
	}
	if err == nil {
		warnIfPolled()
		transfer = C.start_transfer(call, C.bool(cmpi.NeedsPolling()))
		err = unless(transfer != nil, mpiio.ErrNoMem, "the host has no request to spare")
	}
	ctx, memoryType := f.contextFor(call, err)
	request, err := m.start(f.File, ctx, int64(call.offset), buffer)
	if err != nil {
		memoryType.release()
		C.discard_transfer(transfer, call.request)
		return err
	}
	cmpi.BeginWork()
	f.requests.running.Go(func() { f.complete(request, transfer, memoryType) })
	f.requests.started.Store(true)
	return nil
}

func (f *file) complete(request *mpiio.Request, transfer *C.transfer, memoryType *memoryType) {
	<-request.Done()
	cmpi.Call(true, func() {
		var status mpiio.Status
		var code C.int
		var failed C.uintptr_t
		defer func() { C.finish_transfer(transfer, C.MPI_Count(status.Bytes), code, failed) }()
		defer contain(&code)
		cmpi.EndWork()
		memoryType.release()
		status, _, err := request.Test()
		if err != nil {
			code, failed = codeOf(err), handleFor(&failure{f, err})
		}
	})
}

//export gompioPoll
func gompioPoll() { cmpi.Poll() }

//export gompioFailedRequestFreed
func gompioFailedRequestFreed(handle C.uintptr_t, reported C.bool) {
	failed := valueOf[failure](handle)
	gompioForget(handle)
	switch r := &failed.file.requests; {
	case bool(reported):
	case r.settled.Load():
		diag.Warn("a failed request was freed without a wait", slog.Any("error", failed.err))
	default:
		r.lost.CompareAndSwap(nil, &failed.err)
	}
}

// settleRequests waits until the host knows that every request is complete, and returns a failure
// that the application has no other way to hear of.
func (f *file) settleRequests() error {
	r := &f.requests
	if !r.started.Load() {
		return nil
	}
	done := make(chan struct{})
	go func() {
		r.running.Wait()
		close(done)
	}()
	err := (*group.Group)(f.comm.engine).Wait(context.Background(), done)
	r.settled.Store(true)
	if lost := r.lost.Load(); lost != nil {
		return *lost
	}
	return err
}
