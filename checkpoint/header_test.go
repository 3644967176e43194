package checkpoint

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseHeader(f *testing.F) {
	f.Add(encodeHeader("f8", []int{3, 0, 1 << 40}))
	f.Add(encodeHeader("b1", nil))
	f.Add([]byte("\x93NUMPY\x03\x00\x32\x00\x00\x00{\"shape\":(2L,),'fortran_order':True,'descr':'>c8'}"))
	f.Fuzz(func(t *testing.T, start []byte) {
		h, err := parseHeader(start)
		if err != nil {
			require.True(t, errors.Is(err, ErrCorrupt) || errors.Is(err, ErrMismatch), err)
			return
		}
		require.LessOrEqual(t, h.size, int64(len(start)))
		encoded := encodeHeader("i2", h.shape)
		again, err := parseHeader(encoded)
		require.NoError(t, err)
		require.Equal(t, header{dtype: "i2", shape: h.shape, size: int64(len(encoded))}, again)
		require.Zero(t, again.size%headerAlignment)
	})
}
