package lustre

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Lustre's layouts are packed, in the host's byte order.
const (
	magicV1        = 0x0BD10BD0
	magicV3        = 0x0BD30BD0
	magicSpecific  = 0x0BD50BD0
	magicComposite = 0x0BD60BD0
	magicForeign   = 0x0BD70BD0

	v1Size, v3Size, objectSize = 32, 48, 24
	headerSize, entrySize      = 32, 48

	patternRAID0 = 1
	patternMDT   = 0x100

	flagStale        = 0x1
	flagInstantiated = 0x10
	flagExtension    = 0x40

	stripeUnit = 64 << 10
	maxStripes = 2000
	// unspecified is a stripe count of all OSTs, or a first OST of any.
	unspecified = 0xFFFF
	noEnd       = math.MaxUint64
)

var (
	order        = binary.NativeEndian
	errBadLayout = errors.New("malformed Lustre layout")
)

// A component is the striping of one range of a file. A plain layout has one.
type component struct {
	start, end  uint64
	flags       uint32
	stripeSize  int64
	stripeCount int // 0 or above maxStripes: to be chosen when the range is first written
	firstOST    int // -1 until the objects exist
	pool        string
	onMDT       bool
	foreign     bool
}

type layout []component

// decodeLayout reads the value of the layout attribute.
func decodeLayout(b []byte) (layout, error) {
	if len(b) >= 4 && order.Uint32(b) == magicComposite {
		return decodeComposite(b)
	}
	c, err := decodePlain(b, flagInstantiated)
	if err != nil {
		return nil, err
	}
	return layout{c}, nil
}

func decodeComposite(b []byte) (layout, error) {
	if len(b) < headerSize {
		return nil, fmt.Errorf("%w: a composite header of %d bytes", errBadLayout, len(b))
	}
	size, count := int64(order.Uint32(b[4:])), int(order.Uint16(b[14:]))
	if size > int64(len(b)) || int64(headerSize+count*entrySize) > size {
		return nil, fmt.Errorf("%w: %d components in %d bytes, of which %d are present", errBadLayout, count, size, len(b))
	}
	result := make(layout, count)
	for i := range result {
		entry := b[headerSize+i*entrySize:]
		offset, length := int64(order.Uint32(entry[24:])), int64(order.Uint32(entry[28:]))
		start, end := order.Uint64(entry[8:]), order.Uint64(entry[16:])
		if offset+length > size || start > end {
			return nil, fmt.Errorf("%w: component %d is out of bounds", errBadLayout, i)
		}
		c, err := decodePlain(b[offset:offset+length], order.Uint32(entry[4:]))
		if err != nil {
			return nil, fmt.Errorf("component %d: %w", i, err)
		}
		c.start, c.end = start, end
		result[i] = c
	}
	return result, nil
}

func decodePlain(b []byte, flags uint32) (component, error) {
	c := component{end: noEnd, flags: flags, firstOST: -1}
	if len(b) < 4 {
		return c, fmt.Errorf("%w: %d bytes", errBadLayout, len(b))
	}
	fixed := v1Size
	switch magic := order.Uint32(b); magic {
	case magicV1:
	case magicV3, magicSpecific:
		fixed = v3Size
	case magicForeign:
		c.foreign = true
		return c, nil
	default:
		return c, fmt.Errorf("%w: unknown magic %#x", errBadLayout, magic)
	}
	if len(b) < fixed {
		return c, fmt.Errorf("%w: %d bytes of %d", errBadLayout, len(b), fixed)
	}
	c.onMDT = order.Uint32(b[4:])&patternMDT != 0
	c.stripeSize, c.stripeCount = int64(order.Uint32(b[24:])), int(order.Uint16(b[28:]))
	c.pool, _, _ = strings.Cut(string(b[v1Size:fixed]), "\x00")
	// The field that sets the first OST reads back as a generation, so look at the first object.
	if flags&flagInstantiated != 0 && c.stripeCount > 0 && len(b) >= fixed+objectSize {
		c.firstOST = int(order.Uint32(b[fixed+20:]))
	}
	return c, nil
}

// encodeRequest makes the layout that asks for a striping. A zero size or count takes the default.
func encodeRequest(stripeSize uint32, stripeCount, firstOST uint16) []byte {
	b := make([]byte, v1Size)
	order.PutUint32(b, magicV1)
	order.PutUint32(b[4:], patternRAID0)
	order.PutUint32(b[24:], stripeSize)
	order.PutUint16(b[28:], stripeCount)
	order.PutUint16(b[30:], firstOST)
	return b
}

// bulk returns the component that holds most of a large file: the last one of the first
// current mirror that lies on OSTs. Its objects need not exist yet.
func (l layout) bulk() (result component, found bool) {
	for _, c := range l {
		if found && c.start == 0 {
			break // the next mirror
		}
		if c.flags&(flagStale|flagExtension) == 0 && c.striped() {
			result, found = c, true
		}
	}
	return result, found
}

func (c component) striped() bool {
	return !c.onMDT && (c.stripeCount > 0 || c.flags&flagInstantiated == 0) && c.stripeSize > 0 && c.stripeSize%stripeUnit == 0
}

// String lists the components, as in "0-1048576:mdt,1048576-eof:8x4194304@flash".
func (l layout) String() string {
	parts := make([]string, len(l))
	for i, c := range l {
		end := "eof"
		if c.end != noEnd {
			end = strconv.FormatUint(c.end, 10)
		}
		parts[i] = fmt.Sprintf("%d-%s:%s", c.start, end, c.striping())
		if c.pool != "" {
			parts[i] += "@" + c.pool
		}
	}
	return strings.Join(parts, ",")
}

func (c component) striping() string {
	switch {
	case c.foreign:
		return "foreign"
	case c.onMDT:
		return "mdt"
	case c.flags&flagExtension != 0:
		return "extension"
	case c.stripeCount > maxStripes:
		return fmt.Sprintf("allx%d", c.stripeSize)
	}
	return fmt.Sprintf("%dx%d", c.stripeCount, c.stripeSize)
}
