// Package mpiio is the I/O chapter of MPI 4.1 for Go.
//
// Each MPI_File call is a method of [File] under the same name: MPI_File_write_at_all is
// [File.WriteAtAll]. A [Buffer] stands for MPI's buffer, count and datatype. Offsets and file
// pointers count etypes of the current [View].
//
// Success means that the bytes are in the file, and a [Status] counts only what really moved.
// A collective call fails on every rank or on none, with the same [Class], and leaves the file
// usable. Only the loss of a rank, or a context that ends during a collective call, stops
// further collective calls on a file; it can still be closed.
package mpiio
