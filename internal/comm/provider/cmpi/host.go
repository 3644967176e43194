//go:build mpi

// Package cmpi is the backend on a C MPI library.
//
// It is correct at every thread level. Below MPI_THREAD_MULTIPLE, a call in the background mode
// is queued, and made by the application's thread: from a hook in the host's
// progress engine, or from any of gompio's own waits. Where there is no hook, nothing
// that needs a message is left to the background.
package cmpi

// #cgo CFLAGS: -D_GNU_SOURCE
// #cgo LDFLAGS: -ldl
// #include "host.h"
import "C"

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/gompio/gompio/internal/diag"
)

var host struct {
	mutex      sync.Mutex
	met        bool
	watched    bool // MPI_Finalize will call back
	threaded   bool // the program has MPI_THREAD_MULTIPLE
	hooked     bool
	finalizers []func()
}

var errFinalized = errors.New("MPI has been finalized, and cannot start again in this process")

func initialized() bool {
	var flag C.int
	C.PMPI_Initialized(&flag)
	return flag != 0
}

func finalized() bool {
	var flag C.int
	C.PMPI_Finalized(&flag)
	return flag != 0
}

// gone reports whether the host's objects have ended with it.
func gone() bool { return finalized() && !bool(C.cmpi_in_session()) }

// meetHost learns the thread level and, where that is needed, hooks into the progress engine.
func meetHost() error {
	host.mutex.Lock()
	defer host.mutex.Unlock()
	if !host.watched && Running() == nil { // a program of MPI sessions may call MPI_Init late, or never
		if err := check("MPI_Comm_set_attr", C.cmpi_watch_finalize()); err != nil {
			return err
		}
		if host.watched = true; CloseCountersLast {
			C.cmpi_watch_last()
		}
	}
	if host.met {
		return nil
	}
	var level C.int
	if err := check("MPI_Query_thread", C.PMPI_Query_thread(&level)); err != nil {
		return err
	}
	host.met, host.threaded = true, level == C.MPI_THREAD_MULTIPLE
	multiple := C.cmpi_true_level(level) == C.MPI_THREAD_MULTIPLE
	SetFunneled(!multiple)
	host.hooked = !multiple && bool(C.cmpi_find_hook())
	diag.Explain("host MPI", slog.Bool("thread_multiple", multiple), slog.Bool("progress_hook", host.hooked))
	return nil
}

// ThreadMultiple reports whether several of the program's threads may be inside MPI at once.
func ThreadMultiple() bool { return meetHost() != nil || host.threaded }

// ShutDown does for the last session what MPI_Finalize does by itself. MPI may start again after it.
func ShutDown() {
	gompioFinalizing()
	closeCounters()
	host.mutex.Lock()
	defer host.mutex.Unlock()
	host.met = false
}

// AtFinalize has f called at the start of MPI_Finalize, while MPI still works.
func AtFinalize(f func()) {
	host.mutex.Lock()
	defer host.mutex.Unlock()
	host.finalizers = append(host.finalizers, f)
}

//export gompioFinalizing
func gompioFinalizing() {
	host.mutex.Lock()
	finalizers := host.finalizers
	host.finalizers = nil
	host.mutex.Unlock()
	for _, f := range finalizers {
		f()
	}
}

// check turns the result of an MPI call into an error.
func check(call string, code C.int) error {
	if code == C.MPI_SUCCESS {
		return nil
	}
	var text [C.MPI_MAX_ERROR_STRING]C.char
	var length C.int
	C.PMPI_Error_string(code, &text[0], &length)
	message := strings.TrimSpace(C.GoStringN(&text[0], length))
	return fmt.Errorf("%s: %s", call, message[strings.LastIndexByte(message, '\n')+1:]) // MPICH's stack ends with the cause
}
