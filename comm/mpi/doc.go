// Package mpi makes a gompio communicator from one of a C MPI library: MPICH, Open MPI or MVAPICH.
// Its functions exist only under the build tag mpi, with CC set to the full path of mpicc:
//
//	CC=$(command -v mpicc) go build -tags mpi
//
// A program that only needs the world does not import this package: built with that tag,
// comm.Run starts MPI and joins the job.
//
// # Threads
//
// Every thread level works. Below MPI_THREAD_MULTIPLE, call gompio only where the program may call
// MPI itself, which for plain MPI_Init is the goroutine that called it, under runtime.LockOSThread.
// Nonblocking file calls still overlap: their messages move whenever that thread is inside any MPI
// call that waits or tests, or inside gompio.
package mpi
