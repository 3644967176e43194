//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/comm/provider/cmpi"
	"github.com/gompio/gompio/mpiio"
)

// userDatareps holds the registered names, in lower case.
var userDatareps sync.Map

func isUserDatarep(name string) bool {
	_, ok := userDatareps.Load(strings.ToLower(name))
	return ok
}

//export gompioRegisterDatarep
func gompioRegisterDatarep(cName *C.char, registered *C.user_datarep) (code C.int) {
	defer contain(&code)
	name, rep := C.GoString(cName), *registered
	if name == "" || len(name) >= C.MPI_MAX_DATAREP_STRING {
		return codeOf(fmt.Errorf("register_datarep: %w: a name has 1 to %d characters", mpiio.ErrArg, C.MPI_MAX_DATAREP_STRING-1))
	}
	err := mpiio.RegisterDatarep(name, mpiio.Datarep{
		Read:   conversion(&rep, true),
		Write:  conversion(&rep, false),
		Extent: func(basic *datatype.Type) (int64, error) { return fileExtent(&rep, basic) },
	})
	if err == nil {
		userDatareps.Store(strings.ToLower(name), true)
	}
	return codeOf(err)
}

// callUser runs one of the application's functions, which may call MPI, on a thread that may.
func callUser(what string, function func() C.int) error {
	var code C.int
	if C.on_application_thread() {
		code = function()
	} else {
		cmpi.CallProgram(func() { code = function() })
	}
	if code != C.MPI_SUCCESS {
		return fmt.Errorf("%w: the %s function returned %d", mpiio.ErrConversion, what, code)
	}
	return nil
}

func fileExtent(rep *C.user_datarep, basic *datatype.Type) (int64, error) {
	handle, ok := hostTypes[basic]
	if !ok {
		return 0, fmt.Errorf("%w: the host has no %v", mpiio.ErrType, basic)
	}
	var extent C.MPI_Aint
	err := callUser("extent", func() C.int { return C.call_extent(rep, handle, &extent) })
	return int64(extent), err
}

func conversion(rep *C.user_datarep, reading bool) func(context.Context, mpiio.Buffer, []byte, int64, int64) error {
	if reading && rep.read == nil || !reading && rep.write == nil {
		return nil
	}
	return func(_ context.Context, memory mpiio.Buffer, file []byte, position, count int64) error {
		handle := C.uintptr_t(memory.Handle())
		return callUser("conversion", func() C.int {
			data := (*C.char)(unsafe.Pointer(unsafe.SliceData(file)))
			return C.call_conversion(rep, C.bool(reading), (*C.char)(memory.Base()), handle, C.MPI_Count(count), data, C.MPI_Offset(position))
		})
	}
}

// conversionTypes holds references to the datatypes of accesses under way. Conversion functions
// are given them, perhaps after the application has freed its handles. Only the application's
// threads may release them.
type conversionTypes struct {
	mutex    sync.Mutex
	split    uintptr
	requests []requestType // oldest first
}

type requestType struct {
	request *mpiio.Request
	handle  uintptr
}

func releaseType(handle uintptr) {
	if handle != 0 {
		C.release_type(C.uintptr_t(handle))
	}
}

func (c *conversionTypes) replaceSplit(handle uintptr) {
	releaseType(c.split)
	c.split = handle
}

// releaseAfter takes a nil request for one that did not start.
func (c *conversionTypes) releaseAfter(request *mpiio.Request, buffer mpiio.Buffer) {
	if buffer.Handle() != 0 {
		c.mutex.Lock()
		c.requests = append(c.requests, requestType{request, buffer.Handle()})
		c.mutex.Unlock()
		c.releaseFinished()
	}
}

func (c *conversionTypes) releaseFinished() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for len(c.requests) > 0 && (c.requests[0].request == nil || c.requests[0].request.Finished()) {
		releaseType(c.requests[0].handle)
		c.requests = c.requests[1:]
	}
}
