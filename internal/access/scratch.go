package access

import (
	"math/bits"
	"sync"
)

// smallestScratch is a size from which Go's allocator gives whole pages.
const smallestScratch = 64 << 10

var scratchPools [64]sync.Pool

// Scratch is a page-aligned, uncleared buffer on loan.
type Scratch struct{ Bytes []byte }

// Borrow returns a Scratch of n bytes.
func Borrow(n int64) *Scratch {
	class := bits.Len64(uint64(max(n, smallestScratch) - 1))
	s, ok := scratchPools[class].Get().(*Scratch)
	if !ok {
		s = &Scratch{Bytes: make([]byte, 1<<class)}
	}
	s.Bytes = s.Bytes[:n]
	return s
}

// Return ends the loan.
func (s *Scratch) Return() { scratchPools[bits.Len(uint(cap(s.Bytes)-1))].Put(s) }
