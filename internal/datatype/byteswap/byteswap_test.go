package byteswap

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func checkCopy(t *testing.T, swap func(dst, src []byte, width int)) {
	t.Helper()
	random := make([]byte, 1<<20+300)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	for _, width := range []int{2, 4, 8, 16} {
		for _, size := range []int{0, 16, 48, 64, 80, 128, 1008, 1<<20 + 208} {
			src, want := random[3:3+size], slices.Clone(random[:size+6])
			for group := range slices.Chunk(want[3:3+size], width) {
				slices.Reverse(group)
			}
			inPlace, apart := slices.Clone(random[:size+6]), slices.Clone(random[:size+6])
			clear(apart[3 : 3+size])
			swap(inPlace[3:], inPlace[3:3+size], width)
			swap(apart[3:], src, width)
			require.Equal(t, want, inPlace, "width %d, size %d", width, size)
			require.Equal(t, want, apart, "width %d, size %d", width, size)
		}
	}
}

func TestCopy(t *testing.T) { checkCopy(t, Copy) }

func TestPortable(t *testing.T) { checkCopy(t, copyPortable) }

func BenchmarkCopy(b *testing.B) {
	data := make([]byte, 256<<10)
	for name, swap := range map[string]func(dst, src []byte, width int){"best": Copy, "portable": copyPortable} {
		for _, width := range []int{4, 8} {
			b.Run(fmt.Sprint(name, width), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					swap(data, data, width)
				}
			})
		}
	}
}
