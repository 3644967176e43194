// Package mpiio is the I/O chapter of MPI 4.1 for Go.
//
// Calls keep MPI's names, less the "get": MPI_File_write_at_all is [File.WriteAtAll], and
// MPI_File_get_size is [File.Size]. The manual's docs/mpi-names.md lists them all.
// A [Buffer] stands for MPI's buffer, count and datatype. Offsets and file
// pointers count etypes of the current [View].
//
// Success means that the bytes are in the file, and a [Status] counts only what really moved.
// A collective call fails on every rank or on none, with the same [Class], and leaves the file
// usable. Only the loss of a rank, or a context that ends during a collective call, stops
// further collective calls on a file; it can still be closed. docs/errors.md has the whole contract.
package mpiio
