package lustresim

import (
	"cmp"
	"encoding/binary"
	"math"
	"syscall"
)

const (
	defaultStripeSize = 1 << 20
	anyOST            = 0xFFFF
	allOSTs           = 0xFFFF
)

// The structures of Lustre's user interface.
type (
	plainHeader struct {
		Magic, Pattern uint32
		Object         [2]uint64
		StripeSize     uint32
		StripeCount    uint16
		// FirstOST when setting, and the layout's generation when reading.
		FirstOST uint16
	}
	objectEntry struct {
		Object          [2]uint64
		Generation, OST uint32
	}
	compositeHeader struct {
		Magic, Size, Generation uint32
		Flags, Entries          uint16
		_                       [16]byte
	}
	compositeEntry struct {
		ID, Flags    uint32
		Start, End   uint64
		Offset, Size uint32
		_            [16]byte
	}
)

// A component gets its objects when it is first written.
type component struct {
	Component
	start   int64
	objects []*object
}

func (c *Cluster) newLayout(components []Component, firstOST int) []*component {
	var layout []*component
	start := int64(0)
	for _, wanted := range components {
		wanted.End = cmp.Or(wanted.End, math.MaxInt64)
		layout = append(layout, &component{Component: wanted, start: start})
		start = wanted.End
	}
	c.instantiate(layout[0], firstOST)
	return layout
}

func (c *Cluster) instantiate(part *component, firstOST int) {
	if part.OnMDT {
		part.StripeSize, part.StripeCount = part.End, 1
	} else if part.StripeCount < 0 || part.StripeCount > c.config.OSTs {
		part.StripeCount = c.config.OSTs
	}
	if firstOST == anyOST {
		firstOST = c.nextOST
		c.nextOST += part.StripeCount
	}
	for i := range part.StripeCount {
		part.objects = append(part.objects, newObject((firstOST+i)%c.config.OSTs))
	}
}

// setLayout gives a file the layout of a version 1 request.
func (c *Cluster) setLayout(file *inode, value []byte) error {
	var request plainHeader
	_, err := binary.Decode(value, binary.NativeEndian, &request)
	count, first := int(request.StripeCount), int(request.FirstOST)
	if err != nil || request.Magic != 0x0BD10BD0 || request.Pattern > 1 || request.StripeSize%(64<<10) != 0 ||
		count > 2000 && count != allOSTs || first >= c.config.OSTs && first != anyOST {
		return syscall.EINVAL
	}
	if file.layout != nil {
		return syscall.EEXIST
	}
	size := cmp.Or(int64(request.StripeSize), defaultStripeSize)
	file.layout = c.newLayout([]Component{{StripeSize: size, StripeCount: max(count, 1)}}, first)
	return nil
}

func encodeLayout(layout []*component) []byte {
	if len(layout) == 1 {
		return layout[0].encode()
	}
	const instantiated = 0x10
	var entries, bodies []byte
	fixed := binary.Size(compositeHeader{}) + len(layout)*binary.Size(compositeEntry{})
	for i, part := range layout {
		body := part.encode()
		entry := compositeEntry{
			ID: uint32(i + 1), Start: uint64(part.start), End: uint64(part.End),
			Offset: uint32(fixed + len(bodies)), Size: uint32(len(body)),
		}
		if part.End == math.MaxInt64 {
			entry.End = math.MaxUint64
		}
		if part.objects != nil {
			entry.Flags = instantiated
		}
		entries, bodies = appendStruct(entries, entry), append(bodies, body...)
	}
	header := compositeHeader{Magic: 0x0BD60BD0, Size: uint32(fixed + len(bodies)), Entries: uint16(len(layout))}
	return append(append(appendStruct(nil, header), entries...), bodies...)
}

func (part *component) encode() []byte {
	// The generation is no OST's number, to catch a reader that takes it for one.
	const generation = 4321
	header := plainHeader{
		Magic: 0x0BD10BD0, Pattern: 1,
		StripeSize: uint32(part.StripeSize), StripeCount: uint16(part.StripeCount), FirstOST: generation,
	}
	objects := part.objects
	if part.OnMDT {
		header.Pattern, header.StripeCount, objects = 0x100, 0, nil
	}
	var pool []byte
	if part.Pool != "" {
		header.Magic, pool = 0x0BD30BD0, make([]byte, 16)
		copy(pool, part.Pool)
	}
	b := append(appendStruct(nil, header), pool...)
	for _, o := range objects {
		b = appendStruct(b, objectEntry{OST: uint32(o.ost)})
	}
	return b
}

func appendStruct[T plainHeader | objectEntry | compositeHeader | compositeEntry](b []byte, value T) []byte {
	b, _ = binary.Append(b, binary.NativeEndian, value) // these types have a fixed size
	return b
}
