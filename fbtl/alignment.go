package fbtl

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/gompio/gompio/internal/access"
)

// kernelCopiesSlowly reports whether a read from the page cache is better staged. On x86 the kernel
// copies with REP MOVSB, which on AMD's Zen 3 is over three times slower when the destination lies
// 1 to 31 bytes further into its page than the source. A large block from malloc lies 16 further.
func kernelCopiesSlowly(buffer []byte, offset int64) bool {
	lead := (int64(uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))) - offset) & 4095
	return cpu.X86.HasERMS && len(buffer) >= 4096 && lead > 0 && lead < 32
}

// borrowFor returns a buffer of n bytes that lies in its cache lines as the file's bytes lie in
// theirs, which keeps clear of that case in both directions.
func borrowFor(offset, n int64) (*access.Scratch, []byte) {
	lead := offset & 63
	scratch := access.Borrow(lead + n)
	return scratch, scratch.Bytes[lead:]
}
