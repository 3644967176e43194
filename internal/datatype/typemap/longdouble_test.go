package typemap

import (
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var longDoubles = []struct {
	size           int
	encode, decode func(dst, src []byte) error
}{{16, x87ToQuad, quadToX87}, {8, doubleToQuad, quadToDouble}}

func infinite(quad []byte) bool {
	return quad[0]|0x80 == 0xff && hex.EncodeToString(quad[1:]) == "ff"+strings.Repeat("00", 14)
}

func TestLongDoublesAgreeWithGCC(t *testing.T) {
	recorded, err := os.ReadFile("testdata/quads.txt")
	require.NoError(t, err)
	require.NotEmpty(t, recorded)
	for line := range strings.Lines(string(recorded)) {
		var quad []byte
		var nearest, widened [2][]byte
		_, err := fmt.Sscanf(line, "%x %x %x %x %x", &quad, &nearest[0], &widened[0], &nearest[1], &widened[1])
		require.NoError(t, err)
		for i, format := range longDoubles {
			mem, file := make([]byte, format.size), make([]byte, 16)
			err := format.decode(mem, quad)
			if infinite(widened[i]) && !infinite(quad) {
				require.ErrorIs(t, err, errLongDoubleRange, line)
				continue
			}
			require.NoError(t, err, line)
			assert.Equal(t, nearest[i], mem[:len(nearest[i])], line)
			require.NoError(t, format.encode(file, mem))
			assert.Equal(t, widened[i], file, line)
		}
	}
}

func TestNaNStaysNaN(t *testing.T) {
	for _, format := range longDoubles {
		mem, file := make([]byte, format.size), []byte{0: 0x7f, 1: 0xff, 15: 1}
		require.NoError(t, format.decode(mem, file))
		require.NoError(t, format.encode(file, mem))
		assert.Equal(t, []byte{0x7f, 0xff}, file[:2])
		assert.False(t, infinite(file))
	}
}
