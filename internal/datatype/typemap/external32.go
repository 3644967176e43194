package typemap

import (
	"fmt"
	"sync"

	"github.com/gompio/gompio/internal/datatype/layout"
)

// stageSize keeps the packed form of scattered elements in the first-level cache.
const stageSize = 16 << 10

// smallRecord is the largest record that is converted by fields. They then take a quarter of a
// stage at a time, which leaves room for values that double in size.
const smallRecord = 256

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
	c := converter{record: t.record(), file: file, encode: encode}
	if n := t.BytesOf(Native, first+count) - pos; memory.Contiguous(pos, n) {
		c.packed = mem[memory.Offset(pos):][:n]
		return c.convert(first, count)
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
		if err := c.convert(first, next-first); err != nil {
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
	record       *Type
	packed, file []byte
	encode       bool
}

// convert takes the next count elements, of which the first has that number.
func (c *converter) convert(first, count int64) error {
	r := c.record
	if r.uniform != nil || r.native.Size > smallRecord {
		return c.inOrder(first, count)
	}
	head := min(count, (r.elements-first%r.elements)%r.elements)
	if err := c.inOrder(first, head); err != nil {
		return err
	}
	for count -= head; count >= r.elements; {
		records := min(count/r.elements, stageSize/4/r.native.Size)
		if err := c.byField(records); err != nil {
			return err
		}
		count -= records * r.elements
	}
	return c.inOrder(0, count)
}

func (c *converter) inOrder(first, count int64) error {
	for basic, n := range c.record.Stretches(first, count) {
		packed, file := c.packed[:n*basic.native.Size], c.file[:n*basic.codec.size]
		c.packed, c.file = c.packed[len(packed):], c.file[len(file):]
		if err := c.apply(basic, packed, file); err != nil {
			return err
		}
	}
	return nil
}

// byField converts whole records one field at a time, so that a codec sees many values in a row.
func (c *converter) byField(records int64) error {
	stage := stages.Get().(*[stageSize]byte)
	defer stages.Put(stage)
	fields := c.record.fields()
	for _, f := range fields {
		packed, file := stage[:records*f.packed.Tile.Size()], stage[stageSize/4:][:records*f.file.Tile.Size()]
		if c.encode {
			f.packed.Pack(packed, c.packed, 0)
		} else {
			f.file.Pack(file, c.file, 0)
		}
		if err := c.apply(f.basic, packed, file); err != nil {
			return err
		}
		if c.encode {
			f.file.Unpack(c.file, file, 0)
		} else {
			f.packed.Unpack(c.packed, packed, 0)
		}
	}
	c.packed, c.file = c.packed[records*fields[0].packed.Extent:], c.file[records*fields[0].file.Extent:]
	return nil
}

// A field is one stretch of a record, as it lies in rows of packed records.
type field struct {
	basic        *Type
	packed, file layout.Stream
}

func (t *Type) listFields() (fields []field) {
	packed, file := layout.Stream{Extent: t.native.Size}, layout.Stream{Extent: t.BytesOf(External32, t.elements)}
	for basic, n := range t.Stretches(0, t.elements) {
		packed.Tile, file.Tile = layout.Element(n*basic.native.Size), layout.Element(n*basic.codec.size)
		fields = append(fields, field{basic, packed, file})
		packed.Origin, file.Origin = packed.Origin+packed.Tile.Size(), file.Origin+file.Tile.Size()
	}
	return fields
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
