package zarr

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/gompio/gompio/checkpoint/internal/errs"
)

const (
	bytesCodec    = "bytes"
	crcCodec      = "crc32c"
	zstdCodec     = "zstd"
	shardingCodec = "sharding_indexed"
	crcSize       = 4
	maxCodecs     = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Codecs turn a chunk's cells into its stored bytes.
type Codecs struct {
	bigEndian bool
	word      int
	steps     []string // those after the bytes codec
	level     int
}

func (p *parser) codecs(given []extension, word int) Codecs {
	c := Codecs{word: word}
	for _, codec := range given {
		if !slices.Contains([]string{bytesCodec, crcCodec, zstdCodec}, codec.Name) {
			p.fail(errs.Unsupported("the codec %.80q, only bytes or sharding_indexed, and then crc32c and zstd", codec.Name))
		}
		c.steps = append(c.steps, codec.Name)
	}
	if len(given) == 0 || given[0].Name != bytesCodec || slices.Contains(c.steps[1:], bytesCodec) || len(given) > maxCodecs {
		p.fail(errs.Corrupt("the codecs must be %q and then at most %d others", bytesCodec, maxCodecs-1))
		return c
	}
	endian := optional(p, given[0].Configuration, "endian", "little")
	if c.steps, c.bigEndian = c.steps[1:], endian == "big"; !c.bigEndian && endian != "little" {
		p.fail(errs.Corrupt("endian cannot be %.80q", endian))
	}
	return c
}

func (c Codecs) encode() json.RawMessage {
	codecs := []extension{{bytesCodec, Object{"endian": JSON("little")}}}
	if c.Compressed() {
		codecs = append(codecs, extension{zstdCodec, Object{"level": JSON(c.level), "checksum": JSON(false)}})
	}
	return JSON(append(codecs, extension{Name: crcCodec}))
}

// Compressed reports whether chunks differ in their stored size.
func (c Codecs) Compressed() bool { return slices.Contains(c.steps, zstdCodec) }

// Bound returns the most bytes in which so many can be stored: exactly that, unless they are compressed.
func (c Codecs) Bound(size int) int {
	for _, step := range c.steps {
		if step == crcCodec {
			size += crcSize
		} else {
			size += size/64 + 1024
		}
	}
	return size
}

// Append encodes a chunk of an array from NewArray. The function fill writes its size bytes, and
// scratch has room for them if they are to be compressed.
func (c Codecs) Append(stored, scratch []byte, size int, fill func(cells []byte)) []byte {
	start := len(stored)
	if c.Compressed() {
		fill(scratch[:size])
		stored = encoders[zstd.EncoderLevelFromZstd(c.level)]().EncodeAll(scratch[:size], stored)
	} else {
		stored = slices.Grow(stored, size+crcSize)[:start+size]
		fill(stored[start:])
	}
	return appendChecksum(stored, start)
}

func appendChecksum(stored []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(stored, crc32.Checksum(stored[start:], castagnoli))
}

// ChecksumOf returns the checksum at the end of a chunk from Append.
func ChecksumOf(stored []byte) uint32 {
	return binary.LittleEndian.Uint32(stored[len(stored)-crcSize:])
}

// Unwrap undoes the codecs that follow the bytes codec, which gave at most size bytes. They lie in
// stored, or in scratch, which it grows.
func (c Codecs) Unwrap(stored []byte, size int, scratch *[]byte) (_ []byte, err error) {
	for i, step := range slices.Backward(c.steps) {
		if step == crcCodec {
			end := len(stored) - crcSize
			if end < 0 || crc32.Checksum(stored[:end], castagnoli) != ChecksumOf(stored) {
				return nil, errs.Corrupt("wrong checksum")
			}
			stored = stored[:end]
		} else if stored, err = decompress(stored, Codecs{steps: c.steps[:i]}.Bound(size), scratch); err != nil {
			return nil, err
		} else {
			scratch = new([]byte) // for a second compression
		}
	}
	return stored, nil
}

// Decode is Unwrap for the size bytes of a chunk's cells. It may change stored.
func (c Codecs) Decode(stored []byte, size int, scratch *[]byte) ([]byte, error) {
	cells, err := c.Unwrap(stored, size, scratch)
	if err != nil {
		return nil, err
	}
	if len(cells) != size {
		return nil, errs.Corrupt("it decodes to %d bytes, not %d", len(cells), size)
	}
	for at := 0; c.bigEndian && at < size; at += c.word {
		slices.Reverse(cells[at : at+c.word])
	}
	return cells, nil
}

func decompress(compressed []byte, limit int, scratch *[]byte) ([]byte, error) {
	// The decoder is faster with room to write past the end.
	const slack = 64
	if cap(*scratch) < limit+slack {
		*scratch = make([]byte, limit+slack)
	}
	cells, err := decoder().DecodeAll(compressed, (*scratch)[:0:limit+slack])
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(cells) > limit:
		return nil, errs.Corrupt("it decompresses past its size of %d bytes", limit)
	case err != nil:
		return nil, errs.Corrupt("zstd: %v", err)
	}
	return cells, nil
}

// These are safe for concurrent use and start no goroutine. Only a bad option can fail them.
var (
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxWindow(MaxChunk))
		return d
	})
	encoders = func() (all [zstd.SpeedBestCompression + 1]func() *zstd.Encoder) {
		for level := range all {
			all[level] = sync.OnceValue(func() *zstd.Encoder {
				// A single segment always states its size, which some readers need.
				e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevel(level)), zstd.WithEncoderCRC(false),
					zstd.WithSingleSegment(true), zstd.WithWindowSize(1<<20))
				return e
			})
		}
		return all
	}()
)
