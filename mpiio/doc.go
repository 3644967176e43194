// Package mpiio is the I/O chapter of MPI 4.1 for Go.
//
// Calls keep MPI's names, less the "get": MPI_File_write_at_all is [File.WriteAtAll], and
// MPI_File_get_size is [File.Size]. The manual's docs/mpi-names.md lists them all.
// A [Buffer] stands for MPI's buffer, count and datatype. Offsets and file
// pointers count etypes of the current [View].
//
// # Failures
//
// Success means that the bytes are in the file, and a [Status] counts only what really moved.
// A failed write may have written more than its count says, never less. A value that does not
// fit its external32 size gives [ErrConversion]; it is not cut.
//
// A collective call fails on every rank or on none, with the same [Class], and leaves the file
// usable. Ranks may reach one file by different paths, and may mix WriteAll with WriteAtAll.
// A nonblocking collective that one rank cannot start fails there at once, and on the others when
// they wait. Over a four-method binding each rank does its part of a nonblocking collective alone:
// if one fails, the others succeed, and their next blocking collective reports the failure.
//
// Only the loss of a rank, or a context that ends during a collective call, stops further
// collective calls on a file. It can still be closed, and independent calls still work unless they
// need other ranks. When a transport breaks during a call's last agreement, some ranks may succeed
// and others not. Those that succeed are right: the bytes are there.
//
// # Atomic mode
//
// Each rank's access holds a lock on its whole range, so collective calls skip the exchange.
// On a file system without locks, ranks that share a node take turns in shared memory, and across
// nodes [File.SetAtomicity] fails with the reason.
//
// # The shared pointer
//
// It belongs to one open, and no rank waits for another to call the library. The hint
// gompio_shared_pointer says where it lives: in "memory" when all ranks share a node, in a "service"
// of rank 0's transport across nodes, and over a four-method binding in a hidden "file" beside the
// data file. Ordered calls use a prefix sum and need none of these. The hidden file is made by the
// first independent shared access, and loses its name at the latest in the next collective call,
// or on a remote file system at Close. Ranks must not reach the data file through hard links in
// different directories, since each would get a counter of its own.
package mpiio
