package lustre

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/driver"
)

// plain builds a version 1 layout as the kernel returns it.
func plain(size uint32, count uint16, osts ...uint32) []byte {
	b := encodeRequest(size, count, 99)
	for _, ost := range osts {
		b = order.AppendUint32(append(b, make([]byte, 20)...), ost)
	}
	return b
}

type entry struct {
	flags      uint32
	start, end uint64
	body       []byte
}

func composite(entries ...entry) []byte {
	b := make([]byte, 32+48*len(entries))
	for i, e := range entries {
		at := b[32+48*i:]
		order.PutUint32(at[4:], e.flags)
		order.PutUint64(at[8:], e.start)
		order.PutUint64(at[16:], e.end)
		order.PutUint32(at[24:], uint32(len(b)))
		order.PutUint32(at[28:], uint32(len(e.body)))
		b = append(b, e.body...)
	}
	order.PutUint32(b, magicComposite)
	order.PutUint32(b[4:], uint32(len(b)))
	order.PutUint16(b[14:], uint16(len(entries)))
	return b
}

var layouts = []struct {
	encoded         []byte
	text            string
	count, firstOST int // of the bulk; no count if there is none
}{
	{plain(65536, 2, 5, 6), "0-eof:2x65536", 2, 5},
	{plain(65536, 0), "0-eof:0x65536", 0, 0},
	{order.AppendUint32(nil, magicForeign), "0-eof:foreign", 0, 0},
	{composite(entry{0x10, 0, 65536, plain(65536, 1, 3)}, entry{0, 65536, noEnd, plain(131072, 4)}),
		"0-65536:1x65536,65536-eof:4x131072", 4, -1},
	{composite(entry{0x10, 0, 65536, plain(65536, 1, 3)}, entry{0, 65536, noEnd, plain(65536, 0xFFFF)}),
		"0-65536:1x65536,65536-eof:allx65536", 0xFFFF, -1},
	{composite(entry{0x10, 0, 65536, plain(65536, 1, 3)}, entry{0x40, 65536, noEnd, plain(65536, 4)}),
		"0-65536:1x65536,65536-eof:extension", 1, 3},
	{composite(entry{0x11, 0, noEnd, plain(65536, 1, 0)}, entry{0x10, 0, noEnd, plain(65536, 2, 1, 2)}, entry{0x10, 0, noEnd, plain(65536, 1, 7)}),
		"0-eof:1x65536,0-eof:2x65536,0-eof:1x65536", 2, 1},
}

func TestDecodeLayout(t *testing.T) {
	for _, want := range layouts {
		decoded, err := decodeLayout(want.encoded)
		require.NoError(t, err, want.text)
		assert.Equal(t, want.text, decoded.String())
		bulk, found := decoded.bulk()
		assert.Equal(t, want.count > 0, found, want.text)
		assert.Equal(t, []int{want.count, want.firstOST}, []int{bulk.stripeCount, bulk.firstOST}, want.text)
	}
}

func TestBadLayoutsAreRefused(t *testing.T) {
	whole := layouts[3].encoded
	for n := range whole {
		_, err := decodeLayout(whole[:n])
		assert.ErrorIs(t, err, errBadLayout, "%d bytes", n)
	}
	for _, bad := range [][]byte{
		make([]byte, 32), plain(65536, 1)[:31], composite(entry{body: whole}), composite(entry{start: 2, end: 1, body: plain(65536, 1)}),
	} {
		_, err := decodeLayout(bad)
		assert.ErrorIs(t, err, errBadLayout)
	}
}

func FuzzDecodeLayout(f *testing.F) {
	for _, seed := range layouts {
		f.Add(seed.encoded)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		decoded, err := decodeLayout(b)
		if err != nil {
			require.ErrorIs(t, err, errBadLayout)
			return
		}
		require.LessOrEqual(t, len(decoded), len(b))
		require.Equal(t, len(decoded) == 0, decoded.String() == "")
		if bulk, ok := decoded.bulk(); ok {
			var traits driver.Traits
			traits.Hints = map[string]string{}
			describeStripes(&traits, bulk)
			require.True(t, traits.Alignment >= stripeUnit && traits.StripeCount <= maxStripes, "%+v", bulk)
			require.Equal(t, traits.StripeSize > 0, traits.StripeCount > 0)
		}
	})
}
