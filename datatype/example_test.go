package datatype_test

import (
	"fmt"

	"github.com/gompio/gompio/datatype"
)

// The middle 2 x 2 block of a 4 x 4 array.
func ExampleSubarray() {
	block := datatype.Must(datatype.Subarray([]int64{4, 4}, []int64{2, 2}, []int64{1, 1}, datatype.OrderC, datatype.Float64))
	_, extent := block.Extent()
	fmt.Println(block.Size(), "of", extent, "bytes")
	for offset, length := range block.Runs() {
		fmt.Println(length, "bytes at", offset)
	}
	// Output:
	// 32 of 128 bytes
	// 16 bytes at 40
	// 16 bytes at 72
}

func ExampleOf() {
	type particle struct {
		Position [3]float64
		Charge   int8
	}
	t := datatype.Must(datatype.Of[particle]())
	_, extent := t.Extent()
	fmt.Println(t.Size(), extent)
	fmt.Println(t)
	// Output:
	// 25 32
	// struct([1 1], [0 24], [contiguous(3, MPI_DOUBLE) MPI_INT8_T])
}
