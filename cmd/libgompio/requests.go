//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"context"
	"log/slog"
	"sync"
	"unsafe"

	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/mpiio"
)

// start begins a nonblocking call.
func (f *file) start(call *C.access_call, m *method) error {
	buffer := f.bufferOf(call)
	request, err := m.start(f.File, context.Background(), int64(call.offset), buffer)
	f.conversionTypes.releaseAfter(request, buffer)
	if err != nil {
		return err
	}
	r := call.request
	r.object, r.collective, r.finished = handleFor(request), C.bool(m.collective), C.bool(request.Finished())
	return nil
}

// gompioWait takes the results of a list of requests, which may have gaps.
//
//export gompioWait
func gompioWait(list **C.io_request, count C.int) {
	for _, r := range unsafe.Slice(list, count) {
		if r != nil && r.object != 0 {
			takeResult(r)
		}
	}
}

func takeResult(r *C.io_request) {
	defer contain(&r.code)
	request := valueOf[mpiio.Request](r.object)
	gompioForget(r.object)
	r.object, r.finished = 0, true
	status, err := request.Wait(context.Background())
	r.bytes, r.code = C.MPI_Count(status.Bytes), codeOf(err)
}

// gompioPoll marks the requests that have finished, and has the others go on. It takes no result,
// since a failure that the application does not get from its call must be left for the file to report.
//
//export gompioPoll
func gompioPoll(list **C.io_request, count C.int) {
	var polled C.io_request
	for _, r := range unsafe.Slice(list, count) {
		if r == nil || r.finished {
			continue
		}
		// One poll serves all the requests of a queue.
		if request := valueOf[mpiio.Request](r.object); r.file == polled.file && r.collective == polled.collective {
			r.finished = C.bool(request.Finished())
		} else if r.finished = C.bool(request.Poll()); !r.finished {
			polled.file, polled.collective = r.file, r.collective
		}
	}
}

// withRequests holds the open files that have had a nonblocking or split call.
var withRequests sync.Map

// finishRequests keeps the process from ending in the middle of an access.
func finishRequests() {
	for f := range withRequests.Range {
		withRequests.Delete(f)
		if err := f.(*file).WaitAll(context.Background()); err != nil {
			diag.Warn("a request failed, and the program neither waited for it nor closed its file", slog.Any("error", err))
		}
	}
}
