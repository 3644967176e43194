package npy

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/errs"
)

// NumPy ignores what follows the data. There gompio puts a trailer: the CRC32C of each segment of
// the data, one of the header and those, and the signature. The header's padding has a mark, so
// that neither a cut nor a flipped bit makes the file pass for one without checksums.
const (
	Signature = "gompio crc32c 1\n"
	mark      = "\t \t"

	smallestSegment = 1 << 20
	mostSegments    = 1 << 16
)

// HasTrailer reports whether a file with this start and end was saved with a trailer.
func HasTrailer(start, end []byte) bool {
	const firstText = 10
	line, _, _ := bytes.Cut(start[min(firstText, len(start)):], []byte("\n"))
	return bytes.Contains(line, []byte("}"+mark)) || bytes.HasSuffix(end, []byte(Signature))
}

// Segments cuts the data into the stretches that have a checksum each.
type Segments struct{ Length, Total int64 }

// Segments returns those of the file.
func (h Header) Segments() Segments {
	s := Segments{smallestSegment, h.DataSize()}
	for s.Count() > mostSegments {
		s.Length *= 2
	}
	return s
}

// Count returns their number.
func (s Segments) Count() int { return int((s.Total + s.Length - 1) / s.Length) }

// Range returns the bytes of the data that one holds.
func (s Segments) Range(i int) (from, to int64) {
	return int64(i) * s.Length, min(int64(i+1)*s.Length, s.Total)
}

// TrailerSize returns the bytes that follow the data.
func (h Header) TrailerSize() int64 { return int64(4*h.Segments().Count() + 4 + len(Signature)) }

// Trailer returns the end of a file that has this header and these checksums.
func Trailer(header []byte, sums []uint32) []byte {
	trailer, _ := binary.Append(nil, binary.LittleEndian, sums)
	trailer = binary.LittleEndian.AppendUint32(trailer, Update(Update(0, header), trailer))
	return append(trailer, Signature...)
}

// ParseTrailer returns the checksums in the TrailerSize bytes at the end of a file.
func ParseTrailer(header, trailer []byte) ([]uint32, error) {
	sums := make([]uint32, (len(trailer)-len(Signature))/4-1)
	_, _ = binary.Decode(trailer, binary.LittleEndian, sums)
	if !bytes.Equal(trailer, Trailer(header, sums)) {
		return nil, Edited("the header, or the checksums that follow the data, are not those that were saved")
	}
	return sums, nil
}

// Edited returns an ErrCorrupt for a file that does not match its trailer.
func Edited(format string, args ...any) error {
	return errs.Corrupt(format+"; if it was edited on purpose, load it with checkpoint.LoadEdited, or save it again with numpy.save", args...)
}

// Damage describes a segment whose checksum is wrong.
func (h Header) Damage(segment int) error {
	from, to := h.Segments().Range(segment)
	whole, size := box.Whole(h.Shape), int64(h.CellSize())
	return Edited("wrong checksum in bytes %d to %d, which are cells %v to %v",
		h.Size+from, h.Size+to-1, whole.Index(int(from/size)), whole.Index(int(to/size-1)))
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Update continues a CRC32C.
func Update(sum uint32, data []byte) uint32 { return crc32.Update(sum, castagnoli, data) }
