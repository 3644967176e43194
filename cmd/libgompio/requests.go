//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/provider/cmpi"
	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/mpiio"
)

// requests is what a file knows of the host requests that it gave out.
type requests struct {
	started atomic.Bool
	running sync.WaitGroup
}

// A failure is the error of a request. It lasts as long as the host's request.
type failure struct {
	file *file
	err  error
}

// unreported holds the failures that no wait or test call has returned, oldest first.
var unreported struct {
	sync.Mutex
	list []*failure
}

// takeUnreported removes the failures that match, and returns their errors.
func takeUnreported(matches func(*failure) bool) (errs []error) {
	unreported.Lock()
	defer unreported.Unlock()
	unreported.list = slices.DeleteFunc(unreported.list, func(f *failure) bool {
		if !matches(f) {
			return false
		}
		errs = append(errs, f.err)
		return true
	})
	return errs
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
		if transfer != nil {
			C.discard_transfer(transfer, call.request)
		}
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
		var handle C.uintptr_t
		defer cmpi.EndWork()
		defer func() { C.finish_transfer(transfer, C.MPI_Count(status.Bytes), code, handle) }()
		defer contain(&code)
		memoryType.release()
		status, _, err := request.Test()
		if err != nil {
			failed := &failure{f, err}
			code, handle = codeOf(err), handleFor(failed)
			unreported.Lock()
			defer unreported.Unlock()
			unreported.list = append(unreported.list, failed)
		}
	})
}

//export gompioPoll
func gompioPoll() { cmpi.Poll() }

//export gompioFailureReported
func gompioFailureReported(handle C.uintptr_t) {
	reported := valueOf[failure](handle)
	takeUnreported(func(f *failure) bool { return f == reported })
}

// settleRequests waits until the host knows that every request is complete, and returns the first
// failure that the application has not heard of.
func (f *file) settleRequests() error {
	if !f.requests.started.Load() {
		return nil
	}
	err := (*group.Group)(f.comm.engine).WaitAll(&f.requests.running)
	return cmp.Or(cmp.Or(takeUnreported(func(failed *failure) bool { return failed.file == f })...), err)
}

// settleOpenFiles keeps the process from ending in the middle of a transfer.
func settleOpenFiles() {
	cmpi.AwaitWork()
	for _, err := range takeUnreported(func(*failure) bool { return true }) {
		diag.Warn("a request failed, and the program neither waited for it nor closed its file", slog.Any("error", err))
	}
}
