package npy

import (
	"hash/crc32"
	"math/bits"

	"github.com/gompio/gompio/checkpoint/internal/box"
)

// Shares returns one block's share of each segment's CRC32C. A CRC is linear, so the shares of
// blocks that cover the array once XOR to the checksums, and no rank needs another's bytes. A share
// is the CRC register after the segment with zeros in place of all other cells. The register's
// first value and last inversion go to the block that has the segment's first byte.
func (h Header) Shares(block box.View) []uint32 {
	s := sharer{Segments: h.Segments(), skips: map[int64]*skip{}}
	s.shares = make([]uint32, s.Count())
	box.Rows(box.Dense(box.Whole(h.Shape), block.Size, nil), block, block.Box, func(r box.Row) {
		for range r.Count {
			s.add(int64(r.To), block.Bytes[r.From:r.From+r.Length])
			r.To, r.From = r.To+r.ToStride, r.From+r.FromStride
		}
	})
	s.finishSegment()
	return s.shares
}

type sharer struct {
	Segments
	shares []uint32
	// The register holds the bytes of the segment up to position.
	segment       int
	position, end int64
	register      uint32
	// A block has one gap for each dimension, and mostly the last again.
	skips   map[int64]*skip
	lastGap int64
	last    *skip
}

func (s *sharer) add(offset int64, run []byte) {
	for len(run) > 0 {
		if offset >= s.end {
			s.finishSegment()
			s.startSegment(offset)
		}
		if gap := offset - s.position; gap > 0 {
			s.register = s.skipOf(gap).apply(s.register)
		}
		length := min(int64(len(run)), s.end-offset)
		s.register = ^Update(^s.register, run[:length])
		offset, run = offset+length, run[length:]
		s.position = offset
	}
}

func (s *sharer) startSegment(offset int64) {
	var start int64
	s.segment, s.position, s.register = int(offset/s.Length), offset, 0
	if start, s.end = s.Range(s.segment); offset == start {
		s.register, s.shares[s.segment] = ^uint32(0), ^uint32(0)
	}
}

func (s *sharer) finishSegment() {
	if s.end > 0 {
		s.shares[s.segment] ^= multiply(s.register, zeros(s.end-s.position))
	}
}

func (s *sharer) skipOf(gap int64) *skip {
	if gap != s.lastGap {
		if s.skips[gap] == nil {
			s.skips[gap] = newSkip(gap)
		}
		s.lastGap, s.last = gap, s.skips[gap]
	}
	return s.last
}

// A skip feeds a fixed number of zeros to the register, by one look-up for each of its bytes.
type skip [4][256]uint32

func newSkip(gap int64) *skip {
	s, factor := new(skip), zeros(gap)
	for i := range s {
		for value := 1; value < 256; value++ {
			if lowest := value & -value; lowest == value {
				s[i][value] = multiply(uint32(value)<<(8*i), factor)
			} else {
				s[i][value] = s[i][lowest] ^ s[i][value^lowest]
			}
		}
	}
	return s
}

func (s *skip) apply(r uint32) uint32 {
	return s[0][byte(r)] ^ s[1][byte(r>>8)] ^ s[2][byte(r>>16)] ^ s[3][r>>24]
}

// one is the polynomial 1. The register has its lowest power in its highest bit.
const one = 1 << 31

// multiply multiplies two polynomials modulo Castagnoli's.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b & -(a >> 31)
		b = b>>1 ^ crc32.Castagnoli&-(b&1)
	}
	return product
}

// zeros returns what n zero bytes multiply the register by: x to the power 8n.
func zeros(n int64) uint32 {
	power := uint32(one)
	for bit := bits.Len64(uint64(n)) - 1; bit >= 0; bit-- {
		if power = multiply(power, power); n>>bit&1 != 0 {
			power = multiply(power, one>>8)
		}
	}
	return power
}
