// Package byteswap changes the byte order of arrays.
package byteswap

import "encoding/binary"

// Copy copies src to dst, reversing each group of width bytes: 1, 2, 4, 8 or 16. The two may be
// the same slice, but may not overlap otherwise.
func Copy(dst, src []byte, width int) {
	dst = dst[:len(src)]
	if width == 1 {
		copy(dst, src)
		return
	}
	done := copyVectors(dst, src, width)
	copyPortable(dst[done:], src[done:], width)
}

func copyPortable(dst, src []byte, width int) {
	little, big := binary.LittleEndian, binary.BigEndian
	switch width {
	case 2:
		for ; len(src) >= 2; dst, src = dst[2:], src[2:] {
			big.PutUint16(dst, little.Uint16(src))
		}
	case 4:
		for ; len(src) >= 4; dst, src = dst[4:], src[4:] {
			big.PutUint32(dst, little.Uint32(src))
		}
	case 8:
		for ; len(src) >= 8; dst, src = dst[8:], src[8:] {
			big.PutUint64(dst, little.Uint64(src))
		}
	case 16:
		for ; len(src) >= 16; dst, src = dst[16:], src[16:] {
			low, high := little.Uint64(src), little.Uint64(src[8:])
			big.PutUint64(dst, high)
			big.PutUint64(dst[8:], low)
		}
	}
}
