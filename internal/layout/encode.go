package layout

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// An encoded slice is a version byte and a group. A group is items, then tagEnd. Numbers are
// signed varints, and offsets are relative to the group.
const (
	encodingVersion = 1

	tagEnd    = 0
	tagRuns   = 1 // count; for each run, its gap from the end of the one before (or from 0), and its length
	tagRepeat = 2 // offset, count, stride, group

	// Each repeat at least doubles the size, so no layout nests more of them.
	maxNesting = 63
	// decodedExtent puts the second tile of a decoded stream out of any file's reach.
	decodedExtent = 1 << 62
)

var errMalformed = errors.New("malformed layout")

// AppendSlice appends an encoding of where the n bytes from pos lie. Regular parts stay compact.
func (s Stream) AppendSlice(b []byte, pos, n int64) []byte {
	b = append(b, encodingVersion)
	if n > 0 {
		b = appendRepeat(b, s.Tile, s.start(), s.Extent, pos, n)
	}
	return append(b, tagEnd)
}

func appendItem(b []byte, tag byte, x, y, z int64) []byte {
	return binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(append(b, tag), x), y), z)
}

func appendRepeat(b []byte, child *Layout, offset, stride, pos, n int64) []byte {
	i, rest := divide(pos, child.size)
	if rest > 0 {
		head := min(n, child.size-rest)
		b = child.appendSlice(b, offset+i*stride, rest, head)
		i, n = i+1, n-head
	}
	whole, tail := divide(n, child.size)
	if whole == 1 {
		b = child.appendSlice(b, offset+i*stride, 0, child.size)
	} else if whole > 1 {
		b = appendItem(b, tagRepeat, offset+i*stride, whole, stride)
		b = append(child.appendSlice(b, 0, 0, child.size), tagEnd)
	}
	if tail > 0 {
		b = child.appendSlice(b, offset+(i+whole)*stride, 0, tail)
	}
	return b
}

func (l *Layout) appendSlice(b []byte, offset, pos, n int64) []byte {
	switch l.kind {
	case kindRepeat:
		return appendRepeat(b, l.child, offset, l.stride, pos, n)
	case kindList:
		return l.list.appendSlice(b, offset, pos, n)
	case kindSequence:
		l.eachMember(pos, n, func(member *Layout, at, pos, n int64) bool {
			b = member.appendSlice(b, offset+at, pos, n)
			return true
		})
		return b
	default:
		return appendItem(b, tagRuns, 1, offset+pos, n)
	}
}

func (list runList) appendSlice(b []byte, offset, pos, n int64) []byte {
	end := pos + n
	first, last := list.find(pos), list.find(end-1)
	b = binary.AppendVarint(append(b, tagRuns), int64(last-first+1))
	var previousEnd int64
	for i := first; i <= last; i++ {
		start, next := offset+list[i].offset+pos-list[i].pos, min(end, list[i+1].pos)
		b = binary.AppendVarint(binary.AppendVarint(b, start-previousEnd), next-pos)
		previousEnd, pos = start+next-pos, next
	}
	return b
}

// Decode returns a stream whose first tile is the slice that AppendSlice encoded, at the same
// offsets. Its time and memory are linear in len(b). The slice keeps no element boundaries, so
// its Order tells only whether it is Disjoint.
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
		case tagRuns:
			d.runs(&b)
		case tagRepeat:
			offset, count, stride := d.number(), d.number(), d.number()
			d.bad = d.bad || count < 2
			child, err := d.group(nesting + 1)
			if err != nil {
				return nil, err
			}
			b.Add(offset, count, stride, child)
		default:
			d.bad = true
		}
	}
	return nil, fmt.Errorf("%w: bad or missing item %d bytes before the end", errMalformed, len(d.rest))
}

func (d *decoder) runs(b *Builder) {
	count := d.number()
	if count < 1 || count > int64(len(d.rest)/2) {
		d.bad = true
		return
	}
	b.Grow(int(count))
	var end int64
	for range count {
		start, length := end+d.number(), d.number()
		if length < 1 {
			d.bad = true
			return
		}
		offset := b.relative(start)
		b.noteElements(offset, 0, false)
		b.addRun(offset, length)
		end = start + length
	}
}
