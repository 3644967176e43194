//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

// A file is an open MPI_File: the engine's, and the host's objects that go with it.
type file struct {
	*mpiio.File
	comm            *communicator
	amode           C.int
	etype, filetype heldType
	userDatarep     bool
	conversionTypes conversionTypes
	listed          atomic.Bool // in withRequests
	closed          bool
}

var modes = map[C.int]mpiio.Mode{
	C.MPI_MODE_RDONLY:          mpiio.ReadOnly,
	C.MPI_MODE_WRONLY:          mpiio.WriteOnly,
	C.MPI_MODE_RDWR:            mpiio.ReadWrite,
	C.MPI_MODE_CREATE:          mpiio.Create,
	C.MPI_MODE_EXCL:            mpiio.Exclusive,
	C.MPI_MODE_DELETE_ON_CLOSE: mpiio.DeleteOnClose,
	C.MPI_MODE_UNIQUE_OPEN:     mpiio.UniqueOpen,
	C.MPI_MODE_SEQUENTIAL:      mpiio.Sequential,
	C.MPI_MODE_APPEND:          mpiio.Append,
}

func modeOf(amode C.int) (mode mpiio.Mode, err error) {
	for rest := amode; rest != 0; rest &= rest - 1 {
		bit, ok := modes[rest&-rest]
		if !ok {
			err = fmt.Errorf("%w: mode %#x has unknown bits", mpiio.ErrAmode, amode)
		}
		mode |= bit
	}
	return mode, err
}

//export gompioOpen
func gompioOpen(theirs C.MPI_Comm, name *C.char, amode C.int, info C.MPI_Info, hasResult, hasSlot C.bool, object *C.uintptr_t) (code C.int) {
	defer contain(&code)
	start := mpiio.WithStart(time.Now())
	refreshSettings()
	setUp()
	mode, badMode := modeOf(amode)
	invalid := cmp.Or(
		unless(name != nil && bool(hasResult), mpiio.ErrArg, "the file name or the handle pointer is null"),
		unless(bool(hasSlot), mpiio.ErrNoMem, "too many files are open"),
		badMode)
	return codeOf(withCommunicator(theirs, func(c *communicator) error {
		opened, err := mpiio.Open(context.Background(), c.engine, C.GoString(name), mode, append(optionsOf(info, invalid), start)...)
		if err == nil {
			provideProcessors(opened.QueueDepth())
			bytes := hold(hostTypes[datatype.Byte], datatype.Byte)
			*object = handleFor(&file{File: opened, comm: c, amode: amode, etype: bytes, filetype: bytes})
		}
		return err
	}))
}

// gompioClose releases the file whatever it returns. The handler of its error may close the file again.
//
//export gompioClose
func gompioClose(object C.uintptr_t) C.int {
	return with(object, func(f *file) error {
		if f.closed {
			return nil
		}
		f.closed = true
		err := f.Close(context.Background())
		if f.listed.Load() {
			withRequests.Delete(f)
		}
		f.etype.release()
		f.filetype.release()
		f.conversionTypes.replaceSplit(0)
		f.conversionTypes.releaseFinished()
		return errors.Join(err, f.comm.release())
	})
}

//export gompioDelete
func gompioDelete(name *C.char, info C.MPI_Info) (code C.int) {
	defer contain(&code)
	refreshSettings()
	return codeOf(mpiio.Delete(C.GoString(name), mpiio.WithInfo(infoOf(info))))
}

// optionsOf has a collective fail on all ranks if invalid is not nil.
func optionsOf(info C.MPI_Info, invalid error) (options []mpiio.Option) {
	if hints := infoOf(info); hints != nil {
		options = append(options, mpiio.WithInfo(hints))
	}
	if invalid != nil {
		options = append(options, mpiio.WithError(invalid))
	}
	return options
}

// with runs the body of a call on an open file.
func with(object C.uintptr_t, body func(f *file) error) (code C.int) {
	defer contain(&code)
	return codeOf(body(valueOf[file](object)))
}

//export gompioSetView
func gompioSetView(object C.uintptr_t, disp C.MPI_Offset, etype, filetype C.MPI_Datatype, datarep *C.char, info C.MPI_Info) C.int {
	return with(object, func(f *file) error {
		view := mpiio.View{Displacement: int64(disp), Datarep: C.GoString(datarep)}
		var badDisplacement, badEtype, badFiletype error
		if disp == C.displacement_current {
			view.Displacement = mpiio.DisplacementCurrent
		} else {
			badDisplacement = unless(disp >= 0, mpiio.ErrArg, "the displacement is negative")
		}
		view.Etype, badEtype = f.typeOf(etype)
		view.Filetype, badFiletype = f.typeOf(filetype)
		invalid := cmp.Or(badDisplacement, badEtype, badFiletype,
			unless(view.Datarep != "", mpiio.ErrUnsupportedDatarep, "the name of the data representation is null or empty"))
		if err := f.SetView(context.Background(), view, optionsOf(info, invalid)...); err != nil {
			return err
		}
		f.etype.replace(etype, view.Etype)
		f.filetype.replace(filetype, view.Filetype)
		f.userDatarep = isUserDatarep(view.Datarep)
		return nil
	})
}

//export gompioGetView
func gompioGetView(object C.uintptr_t, disp *C.MPI_Offset, etype, filetype *C.MPI_Datatype, datarep *C.char) C.int {
	return with(object, func(f *file) error {
		view := f.View()
		*disp = C.MPI_Offset(view.Displacement)
		*etype, *filetype = C.held_type(f.etype.holder), C.held_type(f.filetype.holder)
		name := cmp.Or(view.Datarep, "native") + "\x00"
		copy(unsafe.Slice((*byte)(unsafe.Pointer(datarep)), len(name)), name)
		return nil
	})
}
