package fcoll

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSelectionsAreShort(t *testing.T) {
	for _, c := range []struct {
		name           string
		length, stride int64
		grain          int
		isBitmap       bool
		encoded        int
	}{
		{name: "a run needs nothing", length: 64, stride: 64, grain: 6},
		{name: "dense small pieces take a bit each", length: 8, stride: 16, grain: 3, isBitmap: true, encoded: 256},
		{name: "sparse ones repeat", length: 8, stride: 800, grain: 3, encoded: 8},
		{name: "so do large ones", length: kib, stride: 2 * kib, grain: 10, encoded: 10},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := loop{grain: c.grain, domains: Domains{hi: 4 * mib, segment: 4 * mib, perWindow: 1}}
			var s selection
			l.selectPieces(&s, []piece{strided(true, 0, c.length, c.stride, make([]byte, kib*c.length))})
			assert.Equal(t, c.isBitmap, s.isBitmap)
			assert.Len(t, s.encoded, c.encoded)
			assert.Equal(t, kib*c.length, s.size)
			assert.True(t, s.valid(4*mib))
		})
	}
}

func FuzzValidSelectionsStayInTheirWindow(f *testing.F) {
	const size = 1024
	f.Add(int64(8), int64(40), int64(16), uint8(3), false, []byte{1, 0, 8, 1, 16, 8})
	f.Add(int64(8), int64(40), int64(16), uint8(3), true, []byte{0b10010, 0, 0, 0, 0, 0, 0, 0})
	f.Add(int64(0), int64(size), int64(2), uint8(0), false, []byte{2, 0xFF, 0x7F, 1})
	f.Fuzz(func(t *testing.T, lo, hi, n int64, grain uint8, isBitmap bool, encoded []byte) {
		s := selection{lo, hi, n, int(grain % 11), encoded, isBitmap}
		if !s.valid(size) {
			return
		}
		s.move(make([]byte, n), make([]byte, size), true)
		s.mark(bitmap{make([]uint64, size/wordBits), s.grain})
		require.Zero(t, s.below(lo))
		require.GreaterOrEqual(t, s.below(hi-1), n-1)
	})
}
