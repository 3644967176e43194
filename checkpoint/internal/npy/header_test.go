package npy

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/checkpoint/internal/errs"
)

func FuzzParseHeader(f *testing.F) {
	f.Add(EncodeHeader("f8", []int{3, 0, 1 << 40}))
	f.Add(EncodeHeader("b1", nil))
	f.Add([]byte("\x93NUMPY\x03\x00\x32\x00\x00\x00{\"shape\":(2L,),'fortran_order':True,'descr':'>c8'}"))
	f.Fuzz(func(t *testing.T, start []byte) {
		h, err := ParseHeader(start)
		if err != nil {
			require.True(t, errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrMismatch), err)
			return
		}
		require.LessOrEqual(t, h.Size, int64(len(start)))
		encoded := EncodeHeader("i2", h.Shape)
		again, err := ParseHeader(encoded)
		require.NoError(t, err)
		require.Equal(t, Header{Dtype: "i2", Shape: h.Shape, Size: int64(len(encoded))}, again)
		require.Zero(t, again.Size%headerAlignment)
	})
}
