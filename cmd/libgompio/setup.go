//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"sync"

	"github.com/gompio/gompio/internal/comm/provider/cmpi"
	"github.com/gompio/gompio/internal/profile"
)

func init() { cmpi.CloseCountersLast = true }

var settingUp sync.Mutex

// setUp waits for the first call that needs it, since MPI is not running when the library loads.
func setUp() {
	settingUp.Lock()
	defer settingUp.Unlock()
	if C.set_up {
		return
	}
	provideProcessors(1)
	C.create_type_keyval()
	C.create_communicator_keyval()
	rememberNamedTypes()
	live.finalizing.Store(false)
	cmpi.AtFinalize(finalize)
	cmpi.AtFinalize(profile.AtProcessEnd())
	C.set_up = true
}

func finalize() {
	defer contain(new(C.int))
	finishRequests()
	releaseCommunicators()
}

//export gompioFunnel
func gompioFunnel() { cmpi.SetFunneled(true) }

//export gompioTearDown
func gompioTearDown() {
	settingUp.Lock()
	defer settingUp.Unlock()
	cmpi.ShutDown()
	C.set_up = false
}
