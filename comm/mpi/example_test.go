//go:build mpi

package mpi_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gompio/gompio/comm/mpi"
)

// A Go routine that a Fortran program calls with its communicator. This one is called too early.
func ExampleFromFortran() {
	var handle int32 // from the caller
	c, err := mpi.FromFortran(context.Background(), handle)
	if err != nil {
		fmt.Println(err)
		return
	}
	log.Printf("rank %d of %d", c.Rank(), c.Size())
	if err := c.Free(); err != nil {
		log.Fatal(err)
	}
	// Output: MPI is not running: call this between MPI_Init and MPI_Finalize
}
