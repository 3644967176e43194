package backend

import (
	"os"
	"unsafe"
)

type heapMemory []byte

// HeapMemory returns Memory on Go's heap, where the race detector sees every access.
func HeapMemory(size int) Memory {
	page := os.Getpagesize()
	block := make([]byte, size+page)
	skip := int(-uintptr(unsafe.Pointer(&block[0])) & uintptr(page-1))
	return heapMemory(block[skip : skip+size : skip+size])
}

func (m heapMemory) Bytes() []byte { return m }
func (m heapMemory) Close() error  { return nil }
