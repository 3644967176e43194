package typemap

import (
	"fmt"
	"sync"

	"github.com/gompio/gompio/internal/layout"
)

// stageSize keeps the packed form of scattered elements in the first-level cache.
const stageSize = 16 << 10

var stages = sync.Pool{New: func() any { return new([stageSize]byte) }}

// ToExternal32 converts basic elements [first, first+count) of t, t, t..., whose displacement 0
// is mem[origin], and packs them into file. It fails if a value does not fit.
func (t *Type) ToExternal32(file, mem []byte, origin, first, count int64) error {
	return t.convert(file, mem, origin, first, count, true)
}

// FromExternal32 is the inverse of ToExternal32.
func (t *Type) FromExternal32(mem []byte, origin int64, file []byte, first, count int64) error {
	return t.convert(file, mem, origin, first, count, false)
}

func (t *Type) convert(file, mem []byte, origin, first, count int64, encode bool) error {
	if count == 0 {
		return nil
	}
	memory := layout.Stream{Tile: t.native.Layout, Origin: origin, Extent: t.native.Extent}
	pos := t.BytesOf(Native, first)
	c := converter{file: file, encode: encode}
	if n := t.BytesOf(Native, first+count) - pos; memory.Contiguous(pos, n) {
		c.packed = mem[memory.Offset(pos):][:n]
		return t.eachBasic(first, count, c.next)
	}

	stage := stages.Get().(*[stageSize]byte)
	defer stages.Put(stage)
	for end := first + count; first < end; {
		next := min(end, t.ElementsIn(Native, pos+stageSize))
		c.packed = stage[:t.BytesOf(Native, next)-pos]
		staged := c.packed
		if encode {
			memory.Pack(staged, mem, pos)
		}
		if err := t.eachBasic(first, next-first, c.next); err != nil {
			return err
		}
		if !encode {
			memory.Unpack(mem, staged, pos)
		}
		first, pos = next, pos+int64(len(staged))
	}
	return nil
}

// converter works through packed native elements and their external32 form side by side.
type converter struct {
	packed, file []byte
	encode       bool
}

func (c *converter) next(basic *Type, count int64) (err error) {
	packed, file := c.packed[:count*basic.native.Size], c.file[:count*basic.codec.size]
	c.packed, c.file = c.packed[len(packed):], c.file[len(file):]
	if c.encode {
		err = basic.codec.encode(file, packed)
	} else {
		err = basic.codec.decode(packed, file)
	}
	if err != nil {
		return fmt.Errorf("external32 %s: %w", basic, err)
	}
	return nil
}
