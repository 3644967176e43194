package wire

import (
	"math/bits"
	"sync"
)

// spareBuffers holds copies of early messages by the power of two of their capacity.
var spareBuffers [bits.UintSize]sync.Pool

func copyOf(data []byte) *[]byte {
	class := bits.Len(uint(max(len(data), messageOverhead) - 1))
	buffer, ok := spareBuffers[class].Get().(*[]byte)
	if !ok {
		buffer = new(make([]byte, 0, 1<<class))
	}
	*buffer = append((*buffer)[:0], data...)
	return buffer
}

func recycle(buffer *[]byte) { spareBuffers[bits.Len(uint(cap(*buffer)-1))].Put(buffer) }
