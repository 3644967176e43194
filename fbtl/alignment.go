package fbtl

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"

	"github.com/gompio/gompio/internal/access"
)

const (
	pageSize = 4096
	slowLead = 32
	// smallestShifted is the read from which the detour of readShifted pays.
	smallestShifted = 4 * pageSize
)

// slowWhenLeading holds on AMD's processors of Zen 3's family. Zen 5 is as fast without the detour.
var slowWhenLeading = cpuid.CPU.VendorID == cpuid.AMD && cpuid.CPU.Family == 0x19 && cpuid.CPU.Has(cpuid.ERMS)

// awkwardLead returns how much further into its page a buffer lies than the file's bytes, if that
// makes a read from the page cache slow, and otherwise 0. On x86 the kernel copies with REP MOVSB,
// which on AMD's Zen 3 is over three times slower for 1 to 31 bytes. A large block from malloc has 16.
func awkwardLead(buffer []byte, offset int64) int64 {
	lead := (int64(uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))) - offset) & (pageSize - 1)
	if !slowWhenLeading || len(buffer) < smallestShifted || lead >= slowLead {
		return 0
	}
	return lead
}

// readShifted reads each stretch lead bytes early, and moves it into place while it is in the
// processor's cache. It changes no byte past those that it returns.
func (f *File) readShifted(h *handle, buffer []byte, offset, lead int64) (done int64, err error) {
	var kept [slowLead]byte
	wanted := lead
	done, err = f.transfer(h, false, buffer[:lead], offset)
	for size := int64(len(buffer)); err == nil && done == wanted && done < size; {
		wanted = min(nextMultiple(offset+done, cachedBuffer/2)-offset, size)
		early := buffer[done-lead : wanted-lead]
		copy(kept[:lead], buffer[done-lead:])
		var got int64
		got, err = f.transfer(h, false, early, offset+done)
		copy(buffer[done:], early[:got])
		copy(buffer[done-lead:], kept[:lead])
		done += got
	}
	return done, err
}

// borrowFor returns a buffer of n bytes that lies in its cache lines as the file's bytes lie in
// theirs, which keeps clear of an awkward lead in both directions.
func borrowFor(offset, n int64) (*access.Scratch, []byte) {
	lead := offset & 63
	scratch := access.Borrow(lead + n)
	return scratch, scratch.Bytes[lead:]
}
