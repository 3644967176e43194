// Package mpi makes a gompio communicator from one of a C MPI library: MPICH, Open MPI or MVAPICH.
// Its functions exist only under the build tag mpi, with CC set to the full path of mpicc:
//
//	CC=$(command -v mpicc) go build -tags mpi
//
// A program that only needs the world does not import this package: built with that tag,
// comm.Run starts MPI and joins the job.
//
// MPI cannot wake ranks that wait for a failed one. So when comm.Run has started MPI and a body
// returns an error, that rank gives the others 2 s to finish and then aborts the job. Cancelling a
// context interrupts Recv and nothing else.
//
// MPICH and MVAPICH take leave of their launcher in a C exit handler, which Go does not run. A program
// that finalizes MPI itself should end with C.exit, or mpiexec may kill the ranks still at work.
//
// # Threads
//
// Every thread level works. Below MPI_THREAD_MULTIPLE, call gompio only where the program may call
// MPI itself, which for plain MPI_Init is the goroutine that called it, under runtime.LockOSThread.
// Nonblocking file calls still overlap: their messages move whenever that thread is inside any MPI
// call that waits or tests, or inside gompio. That takes Open MPI or MPICH 4.2. Under other libraries,
// nonblocking collectives across nodes do not aggregate below MPI_THREAD_MULTIPLE.
package mpi
