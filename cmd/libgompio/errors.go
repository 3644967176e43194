//go:build mpi

package main

// #include "library.h"
//
// #ifndef MPI_ERR_PROC_ABORTED
// #define MPI_ERR_PROC_ABORTED MPI_ERR_OTHER
// #endif
import "C"

import (
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/gompio/gompio/internal/comm/provider/cmpi"
	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/mpiio"
)

var hostClasses = map[mpiio.Class]C.int{
	mpiio.ErrAccess:               C.MPI_ERR_ACCESS,
	mpiio.ErrAmode:                C.MPI_ERR_AMODE,
	mpiio.ErrArg:                  C.MPI_ERR_ARG,
	mpiio.ErrBadFile:              C.MPI_ERR_BAD_FILE,
	mpiio.ErrBuffer:               C.MPI_ERR_BUFFER,
	mpiio.ErrConversion:           C.MPI_ERR_CONVERSION,
	mpiio.ErrCount:                C.MPI_ERR_COUNT,
	mpiio.ErrDupDatarep:           C.MPI_ERR_DUP_DATAREP,
	mpiio.ErrFile:                 C.MPI_ERR_FILE,
	mpiio.ErrFileExists:           C.MPI_ERR_FILE_EXISTS,
	mpiio.ErrFileInUse:            C.MPI_ERR_FILE_IN_USE,
	mpiio.ErrInfo:                 C.MPI_ERR_INFO,
	mpiio.ErrInfoValue:            C.MPI_ERR_INFO_VALUE,
	mpiio.ErrIO:                   C.MPI_ERR_IO,
	mpiio.ErrNoMem:                C.MPI_ERR_NO_MEM,
	mpiio.ErrNoSpace:              C.MPI_ERR_NO_SPACE,
	mpiio.ErrNoSuchFile:           C.MPI_ERR_NO_SUCH_FILE,
	mpiio.ErrNotSame:              C.MPI_ERR_NOT_SAME,
	mpiio.ErrProcAborted:          C.MPI_ERR_PROC_ABORTED,
	mpiio.ErrQuota:                C.MPI_ERR_QUOTA,
	mpiio.ErrReadOnly:             C.MPI_ERR_READ_ONLY,
	mpiio.ErrRequest:              C.MPI_ERR_REQUEST,
	mpiio.ErrType:                 C.MPI_ERR_TYPE,
	mpiio.ErrUnsupportedDatarep:   C.MPI_ERR_UNSUPPORTED_DATAREP,
	mpiio.ErrUnsupportedOperation: C.MPI_ERR_UNSUPPORTED_OPERATION,
	mpiio.ErrIntern:               C.MPI_ERR_INTERN,
}

// codeOf returns an error code with err's class and text.
func codeOf(err error) C.int {
	if err == nil {
		return C.MPI_SUCCESS
	}
	class, ok := hostClasses[mpiio.ClassOf(err)]
	if !ok {
		class = C.MPI_ERR_OTHER
	}
	return C.error_code(class, terminated(err.Error()))
}

//export gompioAbort
func gompioAbort(status C.int) { cmpi.Abort(int(status)) }

// contain is deferred by every function that C calls, and turns a panic into MPI_ERR_INTERN.
func contain(code *C.int) {
	if cause := recover(); cause != nil {
		diag.Log(slog.LevelError, "internal error", slog.Any("panic", cause), slog.String("stack", string(debug.Stack())))
		*code = codeOf(fmt.Errorf("%w: %v", mpiio.ErrIntern, cause))
	}
}

// unless returns an error of that class if ok is false.
func unless(ok bool, class mpiio.Class, reason string) error {
	if ok {
		return nil
	}
	return fmt.Errorf("%w: %s", class, reason)
}
