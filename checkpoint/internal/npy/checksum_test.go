package npy

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/checkpoint/internal/box"
)

func TestSharesAddUpToThePlainChecksums(t *testing.T) {
	h := Header{Dtype: "f8", Shape: []int{31, 101, 113}}
	data := make([]byte, h.DataSize())
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	want := make([]uint32, h.Segments().Count())
	for i := range want {
		from, to := h.Segments().Range(i)
		want[i] = Update(0, data[from:to])
	}
	whole := box.Dense(box.Whole(h.Shape), 8, data)
	for _, sides := range [][]int{h.Shape, {16, 101, 113}, {31, 40, 57}, {20, 101, 1}} {
		got := make([]uint32, len(want))
		for index := range whole.Tiles(sides).Indexes() {
			cells := box.Tile(sides, index).Intersect(whole.Box)
			block := box.Dense(cells, 8, make([]byte, 8*cells.Cells()))
			box.Copy(block, whole)
			for i, share := range h.Shares(block) {
				got[i] ^= share
			}
		}
		require.Equal(t, want, got, sides)
	}
}
