package typemap

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/gompio/gompio/internal/datatype/byteswap"
)

// codec converts packed basic elements between memory, which is little-endian, and external32.
type codec struct {
	size   int64 // of one element in external32
	encode func(file, mem []byte) error
	decode func(mem, file []byte) error
}

// twice returns the codec of a complex number made of two such elements.
func (c *codec) twice() *codec {
	pair := *c
	pair.size *= 2
	return &pair
}

func swapped(width int) *codec {
	swap := func(dst, src []byte) error {
		byteswap.Copy(dst, src, width)
		return nil
	}
	return &codec{size: int64(width), encode: swap, decode: swap}
}

// Any byte but 0 is true in a file, while only 1 is a valid true in memory.
var boolean = &codec{size: 1, encode: normalizeBools, decode: normalizeBools}

func normalizeBools(dst, src []byte) error {
	for i, b := range src {
		dst[i] = min(b, 1)
	}
	return nil
}

var wideChar = &codec{
	size: 2,
	encode: func(file, mem []byte) error {
		for ; len(mem) > 0; file, mem = file[2:], mem[4:] {
			value := binary.LittleEndian.Uint32(mem)
			if value > math.MaxUint16 {
				return fmt.Errorf("the character %U does not fit in 2 bytes", value)
			}
			binary.BigEndian.PutUint16(file, uint16(value))
		}
		return nil
	},
	decode: func(mem, file []byte) error {
		for ; len(mem) > 0; file, mem = file[2:], mem[4:] {
			binary.LittleEndian.PutUint32(mem, uint32(binary.BigEndian.Uint16(file)))
		}
		return nil
	},
}

var (
	signedLong   = &codec{size: 4, encode: narrowLongs[int64, int32], decode: widenLongs[int32]}
	unsignedLong = &codec{size: 4, encode: narrowLongs[uint64, uint32], decode: widenLongs[uint32]}
)

func narrowLongs[Wide int64 | uint64, Narrow int32 | uint32](file, mem []byte) error {
	for ; len(mem) > 0; file, mem = file[4:], mem[8:] {
		value := Wide(binary.LittleEndian.Uint64(mem))
		if Wide(Narrow(value)) != value {
			return fmt.Errorf("the value %d does not fit in 4 bytes", value)
		}
		binary.BigEndian.PutUint32(file, uint32(value))
	}
	return nil
}

func widenLongs[Narrow int32 | uint32](mem, file []byte) error {
	for ; len(mem) > 0; file, mem = file[4:], mem[8:] {
		binary.LittleEndian.PutUint64(mem, uint64(Narrow(binary.BigEndian.Uint32(file))))
	}
	return nil
}
