package layout

import (
	"math/bits"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// The functions of this file report whether the processor has a kernel for the job, and did it.

// A masked load or store touches only the bytes that its mask names, and faults only for them.
var useMasks = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI2 && cpu.X86.HasBMI2

const (
	// Assembly cannot be preempted, so each call gets a bounded share.
	rowsPerCall = 4096
	// rowsAhead is how far ahead of the kernel the spread rows are prefetched.
	rowsAhead = 32
	// longestLines is the longest run that gains from prefetching the next.
	longestLines = 4096
)

// job is the argument of the kernels in assembly.
type job struct {
	packed       unsafe.Pointer
	packedStride int64
	spread       uintptr // where a row with the number 0 would lie, which may be outside the memory
	stride       int64
	index, ahead *int32 // the numbers of the rows, and of those to prefetch; nil if they count up
	distance     int64  // from a row to the one to prefetch, if they count up
	count        int64
	length       int64
	// The bytes of a row's last 64, on each side.
	packedMask, spreadMask uint64
	pack                   bool
}

type kernel uint8

const (
	words   kernel = iota // rows of 4, 8 or 16 bytes
	records               // rows within 64 bytes
	lines                 // longer rows
)

func (j *job) run(k kernel, packed rows, mem unsafe.Pointer, spread *copies, count int64) {
	j.packedStride, j.stride = packed.stride, spread.stride
	ahead := int64(rowsAhead)
	if k == lines {
		ahead = max(rowsAhead*cacheLine/j.length, 1)
	} else if step := max(spread.stride, -spread.stride, 1); spread.index == nil && step < cacheLine {
		ahead = rowsAhead * cacheLine / step
	}
	j.distance = ahead * spread.stride
	for done := int64(0); done < count; done += j.count {
		j.packed, j.count = packed.at(done), min(count-done, rowsPerCall)
		j.spread = uintptr(mem) + uintptr(spread.offset)
		switch rest := spread.index; {
		case rest == nil:
			j.spread += uintptr(done * spread.stride)
		case int64(len(rest))-done > ahead:
			j.count = min(j.count, int64(len(rest))-done-ahead)
			j.index, j.ahead = &rest[done], &rest[done+ahead]
		default:
			j.index, j.ahead = &rest[done], &rest[done]
		}
		switch k {
		case words:
			moveWordsSSE(j)
		case records:
			moveRecordsAVX512(j)
		case lines:
			moveLinesAVX512(j)
		}
	}
}

func moveRecords(packed rows, mem unsafe.Pointer, spread *copies, mask uint64, count int64, pack bool) bool {
	if useMasks {
		var j job
		j.length, j.packedMask, j.spreadMask, j.pack = int64(bits.Len64(mask)), 1<<bits.OnesCount64(mask)-1, mask, pack
		j.run(records, packed, mem, spread, count)
	}
	return useMasks
}

func moveRunsWide(packed rows, mem unsafe.Pointer, spread *copies, length, count int64, pack bool) bool {
	var k kernel
	switch {
	case (spread.index != nil || count > bandRows) && (length == 4 || length == 8 || length == 16):
		k = words
	case !useMasks || length > longestLines || length <= 32 && spread.index == nil && count <= bandRows:
		return false
	case length <= cacheLine:
		k = records
	default:
		k = lines
	}
	mask := ^uint64(0) >> (-length & 63)
	var j job
	j.length, j.packedMask, j.spreadMask, j.pack = length, mask, mask, pack
	j.run(k, packed, mem, spread, count)
	return true
}

func moveListWide(packed, mem unsafe.Pointer, offset int64, list runList, pack bool) bool {
	count := len(list) - 1
	mean := (list[count].pos - list[0].pos) / int64(count)
	if !useMasks || mean > longestLines {
		return false
	}
	ahead := int(min(rowsAhead*cacheLine/mean+1, rowsAhead))
	for done := 0; done < count; {
		n, next := min(count-done, rowsPerCall), done
		if count-done > ahead {
			n, next = min(n, count-done-ahead), done+ahead
		}
		first := unsafe.Add(packed, list[done].pos-list[0].pos)
		moveListAVX512(first, uintptr(mem)+uintptr(offset), &list[done], &list[next], n, pack)
		done += n
	}
	return true
}

func moveLongWide(dst, src unsafe.Pointer, length int64) bool {
	const bytesPerCall = 1 << 20
	for done := int64(0); useMasks && done < length; {
		n := length - done
		if n > 2*bytesPerCall {
			n = bytesPerCall
		}
		moveQuartersAVX512(unsafe.Add(dst, done), unsafe.Add(src, done), n)
		done += n
	}
	return useMasks
}

//go:noescape
func moveQuartersAVX512(dst, src unsafe.Pointer, n int64)

//go:noescape
func moveWordsSSE(j *job)

//go:noescape
func moveRecordsAVX512(j *job)

//go:noescape
func moveLinesAVX512(j *job)

//go:noescape
func moveListAVX512(packed unsafe.Pointer, spread uintptr, list, ahead *run, count int, pack bool)

// prefetch asks for the n > 0 bytes at offset in mem.
//
//go:noescape
func prefetch(mem unsafe.Pointer, offset, n int64)
