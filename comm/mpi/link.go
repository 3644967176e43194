//go:build mpi

package mpi

// // The provider refers to MPI weakly. These references make the linker bring the library in.
// #include "../../internal/comm/provider/cmpi/weak.h"
// #define REFER(name) ".dc.a PMPI_" #name "\n"
// __asm__(".pushsection .data\n.balign 8\n" CMPI_CALLS(REFER) ".popsection");
import "C"
