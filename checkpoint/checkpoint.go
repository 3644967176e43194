// Package checkpoint saves and loads the state of a simulation that is spread over ranks.
//
// A [Set] names the state's arrays and attributes. A [Store] saves it at each of a run's steps, keeps
// the newest, and restores the latest that is sound; [SaveSet] and [LoadSet] handle one folder.
// A set is stored as a Zarr v3 group. [Save] and [Load] handle a single array, as a NumPy .npy file.
//
// Either holds whole arrays without ghost cells, so any number of ranks can load it. It appears
// atomically and durably: a crash or a full disk at any moment leaves a whole checkpoint under its
// name. Every byte is under a checksum.
//
// [Decompose] and [Halo] give a stencil code its blocks and their ghost cells.
//
// A function that takes a context and a communicator is collective, as are the methods of a Store and a
// Halo that take a context, and fails with the same error on all ranks. Errors are of type
// [*mpiio.Error]; test them with [errors.Is] against the classes of mpiio and the errors here.
// A codec or a type that cannot be read is [errors.ErrUnsupported].
//
// # Killed saves
//
// A save writes under a name with ".partial-" in it, and holds a lock there. Each save removes the
// partial files in its folder whose saves have died, and never those of a live one. Where locks do
// not hold between hosts, another host's are removed after a day. In a folder of thousands of
// entries, a process looks at its first save and then at every few.
package checkpoint

import (
	"errors"

	"github.com/gompio/gompio/checkpoint/internal/errs"
)

var (
	// ErrCorrupt reports a checkpoint that is damaged: its checksums are wrong, a part is missing, or
	// it is not in its format.
	ErrCorrupt = errs.ErrCorrupt
	// ErrMismatch reports a checkpoint whose names, shapes or element types are not those asked for.
	ErrMismatch = errs.ErrMismatch
	// ErrNoCheckpoint reports a store with no sound checkpoint.
	ErrNoCheckpoint = errors.New("no checkpoint to restore")
)

// Element is a type that NumPy has too. Go's int and uint are int64 and uint64 there.
type Element interface {
	~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64 | ~complex64 | ~complex128
}
