//go:build mpi

package cmpi

// #cgo CFLAGS: -include ${SRCDIR}/weak.h
//
// // This one strong reference makes a Go program need libmpi. Libgompio defines the function itself.
// // Open MPI's header would declare it weak.
// int PMPI_Error_string(int, char *, int *);
// __attribute__((used)) static void *const needs_mpi = PMPI_Error_string;
import "C"
