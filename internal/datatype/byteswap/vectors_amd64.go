package byteswap

import "golang.org/x/sys/cpu"

const (
	vectorStep = 64
	// Assembly cannot be preempted, so each call gets a bounded share.
	bytesPerCall = 1 << 20
)

var useAVX2, useSSSE3 = cpu.X86.HasAVX2, cpu.X86.HasSSSE3

// copyVectors swaps as many whole steps as the processor can, and returns their size.
func copyVectors(dst, src []byte, width int) int {
	total := len(src) &^ (vectorStep - 1)
	if !useSSSE3 {
		return 0
	}
	for done := 0; done < total; done += bytesPerCall {
		n := min(total-done, bytesPerCall)
		if useAVX2 {
			shuffleAVX2(&dst[done], &src[done], n, width-1)
		} else {
			shuffleSSSE3(&dst[done], &src[done], n, width-1)
		}
	}
	return total
}

// Both set dst[i] to src[i^flip] for n bytes, a positive multiple of vectorStep.

//go:noescape
func shuffleAVX2(dst, src *byte, n, flip int)

//go:noescape
func shuffleSSSE3(dst, src *byte, n, flip int)
