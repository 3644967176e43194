package fbtl

import "unsafe"

// kernelCopiesSlowly reports whether a read from the page cache is better staged.
func kernelCopiesSlowly(buffer []byte, offset int64) bool {
	lead := (int64(uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))) - offset) & 4095
	return len(buffer) >= 4096 && lead > 0 && lead < 32
}
