//go:build mpi

package cmpi

// #cgo CFLAGS: -include ${SRCDIR}/weak.h
import "C"
