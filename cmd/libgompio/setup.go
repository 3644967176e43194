//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"sync"

	"github.com/gompio/gompio/internal/comm/provider/cmpi"
)

// setUp waits for the first call that needs it, since MPI is not running when the library loads.
var setUp = sync.OnceFunc(func() {
	configureRuntime()
	C.create_type_keyval()
	C.create_communicator_keyval()
	rememberNamedTypes()
	cmpi.AtFinalize(settleOpenFiles)
	cmpi.AtFinalize(releaseCommunicators)
	cmpi.CloseCountersLast()
})
