package layout

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// An encoded slice is a version byte and a group. A group is items, then tagEnd. Numbers are
// signed varints, and offsets are relative to the group.
const (
	encodingVersion = 1

	tagEnd    = 0
	tagRun    = 1 // offset, length
	tagRepeat = 2 // offset, count, stride, group
	// tagList is an offset and a count, then two little-endian int32 for each run: its gap from the
	// end of the one before, and its length. Varints of unpredictable size decode much slower.
	tagList       = 3
	listEntrySize = 8
	// tagIndexed is an offset, a count, a stride, a little-endian int32 for each copy, and a group.
	// The offset is that of the first copy.
	tagIndexed = 4

	// Each repeat or index at least doubles the size, so no layout nests more of them.
	maxNesting = 63
	// decodedExtent puts the second tile of a decoded stream out of any file's reach.
	decodedExtent = 1 << 62
)

var errMalformed = errors.New("malformed layout")

// AppendSlice appends an encoding of where the n bytes from pos lie. Regular parts stay compact.
func (s Stream) AppendSlice(b []byte, pos, n int64) []byte {
	b = append(b, encodingVersion)
	if n > 0 {
		b = appendCopies(b, &copies{offset: s.start(), stride: s.Extent}, s.Tile, pos, n)
	}
	return append(b, tagEnd)
}

func appendItem(b []byte, tag byte, offset, count int64) []byte {
	return binary.AppendVarint(binary.AppendVarint(append(b, tag), offset), count)
}

func appendCopies(b []byte, c *copies, child *Layout, pos, n int64) []byte {
	i, rest := divide(pos, child.size)
	if rest > 0 {
		head := min(n, child.size-rest)
		b = child.appendSlice(b, c.at(i), rest, head)
		i, n = i+1, n-head
	}
	whole, tail := divide(n, child.size)
	if whole == 1 {
		b = child.appendSlice(b, c.at(i), 0, child.size)
	} else if whole > 1 {
		b = append(child.appendSlice(c.appendItem(b, i, whole), 0, 0, child.size), tagEnd)
	}
	if tail > 0 {
		b = child.appendSlice(b, c.at(i+whole), 0, tail)
	}
	return b
}

func (c *copies) appendItem(b []byte, first, count int64) []byte {
	if c.index == nil {
		return binary.AppendVarint(appendItem(b, tagRepeat, c.at(first), count), c.stride)
	}
	b = binary.AppendVarint(appendItem(b, tagIndexed, c.at(first), count), c.stride)
	for _, number := range c.index[first:][:count] {
		b = binary.LittleEndian.AppendUint32(b, uint32(number))
	}
	return b
}

func (l *Layout) appendSlice(b []byte, offset, pos, n int64) []byte {
	end := pos + n
	switch l.kind {
	case kindRun:
		return appendItem(b, tagRun, offset+pos, n)
	case kindRepeat, kindIndexed:
		var c copies
		c.setOf(l, offset)
		return appendCopies(b, &c, l.child, pos, n)
	case kindList:
		if longer, fits := l.list.appendSlice(b, offset, pos, n); fits {
			return longer
		}
		for i, last := l.list.find(pos), l.list.find(end-1); i <= last; i++ {
			run := l.memberSpan(i, pos, end)
			b = appendItem(b, tagRun, offset+run.lo, run.hi-run.lo)
		}
		return b
	}
	for i := l.findPart(pos); pos < end; i++ {
		p := &l.parts[i]
		next := min(end, p.pos+p.layout.size)
		b, pos = p.layout.appendSlice(b, offset+p.offset, pos-p.pos, next-pos), next
	}
	return b
}

func (list runList) appendSlice(b []byte, offset, pos, n int64) (longer []byte, fits bool) {
	end := pos + n
	first, last := list.find(pos), list.find(end-1)
	previousEnd := list[first].offset + pos - list[first].pos
	b = appendItem(b, tagList, offset+previousEnd, int64(last-first+1))
	for i := first; i <= last; i++ {
		start, length := list[i].offset+pos-list[i].pos, min(end, list[i+1].pos)-pos
		gap := start - previousEnd
		if gap != int64(int32(gap)) || length > math.MaxInt32 {
			return nil, false
		}
		b = binary.LittleEndian.AppendUint64(b, uint64(uint32(gap))|uint64(length)<<32)
		previousEnd, pos = start+length, pos+length
	}
	return b, true
}

// Decode returns a stream whose first tile is the slice that AppendSlice encoded, at the same
// offsets. Its time and memory are linear in len(b).
func Decode(b []byte) (Stream, error) {
	if len(b) == 0 || b[0] != encodingVersion {
		return Stream{}, fmt.Errorf("%w: unknown version", errMalformed)
	}
	d := decoder{rest: b[1:]}
	tile, err := d.group(0)
	if err != nil {
		return Stream{}, err
	}
	if len(d.rest) > 0 {
		return Stream{}, fmt.Errorf("%w: %d bytes after the end", errMalformed, len(d.rest))
	}
	return Stream{Tile: tile, Extent: max(decodedExtent, tile.hi-tile.lo)}, nil
}

type decoder struct {
	rest []byte
	bad  bool
}

func (d *decoder) number() int64 {
	value, n := binary.Varint(d.rest)
	if n <= 0 {
		d.bad = true
		return 0
	}
	d.rest = d.rest[n:]
	return value
}

func (d *decoder) group(nesting int) (*Layout, error) {
	var b Builder
	for !d.bad && len(d.rest) > 0 && nesting <= maxNesting {
		tag := d.rest[0]
		d.rest = d.rest[1:]
		switch tag {
		case tagEnd:
			return b.Layout()
		case tagRun:
			d.addRun(&b, d.number(), d.number())
		case tagList:
			d.list(&b)
		case tagRepeat, tagIndexed:
			if err := d.copies(&b, tag, nesting); err != nil {
				return nil, err
			}
		default:
			d.bad = true
		}
	}
	return nil, fmt.Errorf("%w: bad or missing item %d bytes before the end", errMalformed, len(d.rest))
}

func (d *decoder) copies(b *Builder, tag byte, nesting int) error {
	offset, count, stride := d.number(), d.number(), d.number()
	d.bad = d.bad || count < 2 || tag == tagIndexed && count > int64(len(d.rest)/4)
	var index []int32
	if tag == tagIndexed && !d.bad {
		index = make([]int32, count)
		for i := range index {
			index[i] = int32(binary.LittleEndian.Uint32(d.rest[4*i:]))
		}
		d.rest = d.rest[4*count:]
	}
	child, err := d.group(nesting + 1)
	switch {
	case err != nil:
	case index == nil:
		b.Add(offset, count, stride, child)
	default:
		at := NewNumbers(index)
		first := int64(index[0])
		at.base, at.least, at.most = -first, at.least-first, at.most-first
		if child, err = Repeat(offset, 1, 0, child); err == nil {
			b.AddEach(at, stride, child)
		}
	}
	return err
}

func (d *decoder) list(b *Builder) {
	end, count := d.number(), d.number()
	if count < 1 || count > int64(len(d.rest)/listEntrySize) {
		d.bad = true
		return
	}
	b.Grow(int(count))
	entries := d.rest[:count*listEntrySize]
	d.rest = d.rest[len(entries):]
	for ; len(entries) >= listEntrySize; entries = entries[listEntrySize:] {
		entry := int64(binary.LittleEndian.Uint64(entries))
		start, length := end+int64(int32(entry)), entry>>32
		d.addRun(b, start, length)
		end = start + length
	}
}

func (d *decoder) addRun(b *Builder, start, length int64) {
	if length < 1 {
		d.bad = true
		return
	}
	b.flushAlike()
	b.addRun(b.relative(start), length)
}
