package typemap

import (
	"fmt"
	"sync"

	"github.com/gompio/gompio/internal/datatype/layout"
)

const (
	// stageSize keeps the packed form of scattered elements in the first-level cache.
	stageSize = 16 << 10
	// smallRecord is the largest record of which many are converted together.
	smallRecord = 256
)

type stage struct {
	packed, values [stageSize]byte
	external       [2 * stageSize]byte // a long double may double in size
}

var stages = sync.Pool{New: func() any { return new(stage) }}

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
	c := converter{stages.Get().(*stage), t.record(), encode}
	defer stages.Put(c.stage)
	memory := layout.Stream{Tile: t.native.Layout, Origin: origin, Extent: t.native.Extent}
	for end, pos := first+count, t.BytesOf(Native, first); first < end; {
		records, elements := c.step(first, end, pos)
		next := first + records*elements
		n := t.BytesOf(Native, next) - pos
		packed, staged := c.stage.packed[:n], !memory.Contiguous(pos, n)
		if !staged {
			packed = mem[memory.Offset(pos):][:n]
		} else if encode {
			memory.Pack(packed, mem, pos)
		}
		size := t.BytesOf(External32, next) - t.BytesOf(External32, first)
		if err := c.convert(packed, file[:size], records, first, elements); err != nil {
			return err
		}
		if staged && !encode {
			memory.Unpack(mem, packed, pos)
		}
		first, pos, file = next, pos+n, file[size:]
	}
	return nil
}

type converter struct {
	stage  *stage
	record *Type
	encode bool
}

// step returns what to convert next, from element first at byte pos: some whole small records, or
// else one row of elements.
func (c *converter) step(first, end, pos int64) (rows, elements int64) {
	r := c.record
	if r.uniform != nil || r.native.Size > smallRecord {
		return 1, min(end, r.ElementsIn(Native, pos+stageSize)) - first
	}
	if skip := first % r.elements; skip > 0 || end-first < r.elements {
		return 1, min(end-first, r.elements-skip)
	}
	return min((end-first)/r.elements, stageSize/r.native.Size), r.elements
}

// convert takes rows of the same elements one stretch at a time, so that a codec sees many values at once.
func (c *converter) convert(packed, file []byte, rows, first, elements int64) error {
	packedStride, fileStride := int64(len(packed))/rows, int64(len(file))/rows
	for basic, n := range c.record.Stretches(first, elements) {
		packedWidth, fileWidth := n*basic.native.Size, n*basic.codec.size
		values, external := packed[:packedWidth], file[:fileWidth]
		if rows > 1 {
			values, external = c.stage.values[:rows*packedWidth], c.stage.external[:rows*fileWidth]
			if c.encode {
				layout.CopyRows(values, packedWidth, packed, packedStride, packedWidth, rows)
			} else {
				layout.CopyRows(external, fileWidth, file, fileStride, fileWidth, rows)
			}
		}
		if err := c.apply(basic, values, external); err != nil {
			return err
		}
		if rows > 1 && c.encode {
			layout.CopyRows(file, fileStride, external, fileWidth, fileWidth, rows)
		} else if rows > 1 {
			layout.CopyRows(packed, packedStride, values, packedWidth, packedWidth, rows)
		}
		packed, file = packed[packedWidth:], file[fileWidth:]
	}
	return nil
}

func (c *converter) apply(basic *Type, packed, file []byte) (err error) {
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
