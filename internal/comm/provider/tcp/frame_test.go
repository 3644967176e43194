package tcp

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/comm/provider/wire"
)

func noise(size int, seed byte) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// sealed returns a frame with right checksums, whatever its lengths say.
func sealed(body []byte, payloadLength int) []byte {
	var p prefix
	p.set(wire.Header{7}, body, payloadLength)
	return slices.Concat(p[:], body)
}

func decodeAll(stream []byte) (payloads [][]byte, err error) {
	err = readFrames(bytes.NewReader(stream), func(_ wire.Header, payload []byte) error {
		payloads = append(payloads, slices.Clone(payload))
		return nil
	})
	return payloads, err
}

func TestFramesRoundTrip(t *testing.T) {
	want := [][]byte{{}, {1}, make([]byte, leastCompressed), noise(wire.MaxPayload, 1), {2}, make([]byte, wire.MaxPayload)}
	var stream []byte
	for _, payload := range want {
		stream = append(stream, sealed(new(compressor).body(new(scratchBuffer), payload), len(payload))...)
	}
	got, err := decodeAll(stream)
	assert.Equal(t, io.EOF, err)
	assert.Equal(t, want, got)
	assert.Less(t, len(stream), wire.MaxPayload+1<<10, "only the noise travels at full length")
}

func TestEveryFlippedBitIsCaught(t *testing.T) {
	frame := sealed([]byte("payload"), 7)
	for bit := range 8 * len(frame) {
		garbled := slices.Clone(frame)
		garbled[bit/8] ^= 1 << (bit % 8)
		got, err := decodeAll(garbled)
		require.ErrorIs(t, err, errGarbled, "bit %d", bit)
		require.Empty(t, got)
	}
}

func TestCutFrameIsNotACleanEnd(t *testing.T) {
	frame := sealed([]byte("payload"), 7)
	for length := 1; length < len(frame); length++ {
		got, err := decodeAll(frame[:length])
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		require.Empty(t, got)
	}
}

func TestFramesAreBounded(t *testing.T) {
	huge := make([]byte, wire.MaxPayload+1)
	for name, frame := range map[string][]byte{
		"too long":              sealed(huge, len(huge)),
		"expands too far":       sealed(s2.Encode(nil, huge), len(huge)),
		"expands beyond claim":  sealed(s2.Encode(nil, huge), wire.MaxPayload),
		"longer than its claim": sealed([]byte("ab"), 1),
		"not compressed":        sealed([]byte{100, 0xff, 0xff}, 100),
	} {
		got, err := decodeAll(frame)
		assert.ErrorIs(t, err, errGarbled, name)
		assert.Empty(t, got, name)
	}
}

func TestCompressorRestsOnNoiseAndResumes(t *testing.T) {
	var c compressor
	room, random, zeros := new(scratchBuffer), noise(leastCompressed, 1), make([]byte, leastCompressed)
	attempts := 0
	for range 2000 {
		if c.remaining == 0 {
			attempts++
		}
		require.Len(t, c.body(room, random), len(random))
	}
	assert.Less(t, attempts, 20)
	for range longestPause {
		c.body(room, zeros)
	}
	assert.Less(t, len(c.body(room, zeros)), 100)
}

func FuzzReadFrames(f *testing.F) {
	f.Add(sealed([]byte("plain"), 5), uint32(5))
	f.Add(s2.Encode(nil, make([]byte, 5000)), uint32(5000))
	f.Fuzz(func(t *testing.T, data []byte, claimed uint32) {
		raw, err := decodeAll(data)
		require.Error(t, err)
		require.LessOrEqual(t, len(raw), len(data)/prefixSize)

		// Right checksums let the input reach the length checks and the decompressor.
		got, err := decodeAll(sealed(data, int(claimed)))
		if len(got) == 0 {
			require.ErrorIs(t, err, errGarbled)
			return
		}
		require.Len(t, got[0], int(claimed))
		require.LessOrEqual(t, len(got[0]), wire.MaxPayload)
	})
}
