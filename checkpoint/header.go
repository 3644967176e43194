package checkpoint

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	magic = "\x93NUMPY"
	// maxHeaderSize is far beyond what an array of numbers needs.
	maxHeaderSize = 64 << 10
	// NumPy aligns the data, and leaves room for the first length to grow to so many digits.
	headerAlignment = 64
	growthDigits    = 21
)

// header is the start of a .npy file.
type header struct {
	dtype     string // without its byte order
	bigEndian bool
	fortran   bool
	shape     []int
	size      int64 // where the data starts
}

// encodeHeader returns what NumPy writes for a little-endian array in C order: format 1.0.
func encodeHeader(dtype string, shape []int) []byte {
	order, tuple, room := '<', strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", "), 0
	if dtype[1:] == "1" {
		order = '|'
	}
	if len(shape) == 1 {
		tuple += ","
	}
	if len(shape) > 0 {
		room = growthDigits - len(strconv.Itoa(shape[0]))
	}
	text := fmt.Sprintf("{'descr': '%c%s', 'fortran_order': False, 'shape': (%s), }", order, dtype, tuple)
	room += headerAlignment - (len(magic)+4+len(text)+room+1)%headerAlignment
	text += strings.Repeat(" ", room) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), text...)
}

// parseHeader reads the first maxHeaderSize bytes of a file, or all of a shorter one.
func parseHeader(start []byte) (header, error) {
	if !bytes.HasPrefix(start, []byte(magic)) {
		return header{}, fmt.Errorf("%w: it does not start with \\x93NUMPY", ErrCorrupt)
	}
	cut := fmt.Errorf("%w: it ends after %d bytes, within the header", ErrCorrupt, len(start))
	if len(start) < len(magic)+6 {
		return header{}, cut
	}
	var from, length int64
	switch major, minor := start[6], start[7]; {
	case major == 1 && minor == 0:
		from, length = 10, int64(binary.LittleEndian.Uint16(start[8:]))
	case (major == 2 || major == 3) && minor == 0:
		from, length = 12, int64(binary.LittleEndian.Uint32(start[8:]))
	default:
		return header{}, fmt.Errorf("%w: format version %d.%d is unknown", ErrCorrupt, major, minor)
	}
	h := header{size: from + length}
	switch {
	case h.size > maxHeaderSize:
		return header{}, fmt.Errorf("%w: the header has %d bytes, and the limit is %d", ErrCorrupt, h.size, maxHeaderSize)
	case h.size > int64(len(start)):
		return header{}, cut
	}
	err := h.parseDictionary(string(start[from:h.size]))
	return h, err
}

// The header is a Python dictionary of three entries. Python 2 put an L after long integers.
var (
	entryPattern      = regexp.MustCompile(`^\s*['"](\w+)['"]\s*:\s*('[^']*'|"[^"]*"|\w+|\([^()]*\))\s*(?:,|$)`)
	structuredPattern = regexp.MustCompile(`['"]descr['"]\s*:\s*\[`)
	dtypePattern      = regexp.MustCompile(`^['"]([<>|=]?)([[:graph:]]{1,32})['"]$`)
	shapePattern      = regexp.MustCompile(`^\(\s*(?:(?:\d+L?\s*,\s*)+(?:\d+L?\s*)?)?\)$`)
	numberPattern     = regexp.MustCompile(`\d+`)
)

func (h *header) parseDictionary(text string) error {
	if structuredPattern.MatchString(text) {
		return fmt.Errorf("%w: the file holds records, not numbers", ErrMismatch)
	}
	text = strings.TrimSpace(text)
	malformed := fmt.Errorf("%w: cannot make sense of the header %.200q", ErrCorrupt, text)
	if !strings.HasPrefix(text, "{") || !strings.HasSuffix(text, "}") {
		return malformed
	}
	values := map[string]string{}
	for rest := strings.TrimSpace(text[1 : len(text)-1]); rest != ""; {
		entry := entryPattern.FindStringSubmatch(rest)
		if entry == nil {
			return malformed
		}
		values[entry[1]], rest = entry[2], rest[len(entry[0]):]
	}
	dtype, order := dtypePattern.FindStringSubmatch(values["descr"]), values["fortran_order"]
	if len(values) != 3 || dtype == nil || order != "True" && order != "False" || !shapePattern.MatchString(values["shape"]) {
		return malformed
	}
	h.bigEndian, h.dtype, h.fortran = dtype[1] == ">", dtype[2], order == "True"
	return h.parseShape(values["shape"])
}

func (h *header) parseShape(tuple string) error {
	h.shape = []int{}
	for _, digits := range numberPattern.FindAllString(tuple, -1) {
		length, _ := strconv.Atoi(digits) // One out of range saturates, and is refused below.
		h.shape = append(h.shape, length)
	}
	if _, fits := volume(h.shape, 0); !fits || len(h.shape) > maxDimensions {
		return fmt.Errorf("%w: shape %.200s has more than 2^56 cells or %d dimensions", ErrCorrupt, tuple, maxDimensions)
	}
	return nil
}
