//go:build mpi

package cmpi

// #cgo CFLAGS: -include ${SRCDIR}/weak.h
// #include <mpi.h>
//
// // This one strong reference makes a Go program need libmpi. Libgompio defines the function itself.
// __attribute__((used)) static void *const needs_mpi = PMPI_Error_string;
import "C"
