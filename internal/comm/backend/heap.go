package backend

import (
	"os"
	"sync"
	"unsafe"
)

type heapMemory struct{ bytes func() []byte }

// HeapMemory returns Memory on Go's heap, where the race detector sees every access. Like mapped
// memory it costs nothing until it is used.
func HeapMemory(size int) Memory {
	return &heapMemory{sync.OnceValue(func() []byte {
		page := os.Getpagesize()
		block := make([]byte, size+page)
		skip := int(-uintptr(unsafe.Pointer(&block[0])) & uintptr(page-1))
		return block[skip : skip+size : skip+size]
	})}
}

func (m *heapMemory) Bytes() []byte { return m.bytes() }
func (m *heapMemory) Close() error  { return nil }
