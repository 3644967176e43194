// Package checkpoint saves and loads an array that is spread over ranks, in one call.
//
// The file is a standard NumPy .npy, which numpy.load reads. It holds the whole array without
// ghost cells, so any number of ranks can load it. A save replaces the old file atomically and
// durably: a crash or a full disk at any moment leaves a whole checkpoint under the name.
//
// Every function that takes a context is collective, and fails with the same error on all ranks.
// Errors are of type [*mpiio.Error]; test them with [errors.Is] against the classes of mpiio,
// [ErrCorrupt] or [ErrMismatch]. Options go to mpiio, so they can give hints or a driver.
// The statistics returned are those of the calling rank.
package checkpoint

import "errors"

// The errors of a file that cannot be loaded.
var (
	// ErrCorrupt reports a file that is truncated, or is not in NumPy's format.
	ErrCorrupt = errors.New("not a whole .npy file")
	// ErrMismatch reports a file whose shape or element type is not the one asked for.
	ErrMismatch = errors.New("not the array asked for")
)

// Element is a type that NumPy has too. Go's int and uint are int64 and uint64 there.
type Element interface {
	~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64 | ~complex64 | ~complex128
}
