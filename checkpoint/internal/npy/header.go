// Package npy is NumPy's .npy format, and the checksums that gompio adds to it. It touches no file.
package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/errs"
)

const (
	magic = "\x93NUMPY"
	// MaxHeaderSize is far beyond what an array of numbers needs.
	MaxHeaderSize = 64 << 10
	// NumPy aligns the data, and leaves room for the first length to grow to so many digits.
	headerAlignment = 64
	growthDigits    = 21
)

// Header is the start of a .npy file.
type Header struct {
	Dtype     string // without its byte order
	BigEndian bool
	Fortran   bool
	Shape     []int
	Size      int64 // where the data starts
}

// EncodeHeader returns what NumPy writes for a little-endian array in C order: format 1.0,
// but with the mark at the start of its padding.
func EncodeHeader(dtype string, shape []int) []byte {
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
	room = max(room, len(mark))
	room += headerAlignment - (len(magic)+4+len(text)+room+1)%headerAlignment
	text += mark + strings.Repeat(" ", room-len(mark)) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), text...)
}

// ParseHeader reads the first MaxHeaderSize bytes of a file, or all of a shorter one.
func ParseHeader(start []byte) (Header, error) {
	if !bytes.HasPrefix(start, []byte(magic)) {
		return Header{}, errs.Corrupt("it is no .npy file, which starts with \\x93NUMPY")
	}
	cut := errs.Corrupt("it ends after %d bytes, within the header", len(start))
	if len(start) < len(magic)+6 {
		return Header{}, cut
	}
	var from, length int64
	switch major, minor := start[6], start[7]; {
	case major == 1 && minor == 0:
		from, length = 10, int64(binary.LittleEndian.Uint16(start[8:]))
	case (major == 2 || major == 3) && minor == 0:
		from, length = 12, int64(binary.LittleEndian.Uint32(start[8:]))
	default:
		return Header{}, errs.Corrupt("format version %d.%d is unknown", major, minor)
	}
	h := Header{Size: from + length}
	switch {
	case h.Size > MaxHeaderSize:
		return Header{}, errs.Corrupt("the header has %d bytes, and the limit is %d", h.Size, MaxHeaderSize)
	case h.Size > int64(len(start)):
		return Header{}, cut
	}
	err := h.parseDictionary(string(start[from:h.Size]))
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

func (h *Header) parseDictionary(text string) error {
	if structuredPattern.MatchString(text) {
		return errs.Mismatch("the file holds records, not numbers")
	}
	text = strings.TrimSpace(text)
	malformed := errs.Corrupt("cannot make sense of the header %.200q", text)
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
	h.BigEndian, h.Dtype, h.Fortran = dtype[1] == ">", dtype[2], order == "True"
	return h.parseShape(values["shape"])
}

func (h *Header) parseShape(tuple string) error {
	h.Shape = []int{}
	for _, digits := range numberPattern.FindAllString(tuple, -1) {
		length, _ := strconv.Atoi(digits) // One out of range saturates, and is refused below.
		h.Shape = append(h.Shape, length)
	}
	if _, fits := box.Volume(h.Shape, 0); !fits || len(h.Shape) > box.MaxDimensions {
		return errs.Corrupt("shape %.200s has more than 2^56 cells or %d dimensions", tuple, box.MaxDimensions)
	}
	return nil
}

// CellSize returns the bytes of one cell, or 0 if the cells are not numbers.
func (h Header) CellSize() int {
	size, _ := strconv.Atoi(h.Dtype[1:])
	if !strings.Contains("biufc", h.Dtype[:1]) || size < 1 || size > 32 {
		return 0
	}
	return size
}

// DataSize returns the bytes of all cells.
func (h Header) DataSize() int64 { return int64(box.Product(h.Shape) * h.CellSize()) }

// TypeName returns NumPy's name for the type of the cells.
func (h Header) TypeName() string {
	kind := map[byte]string{'i': "int", 'u': "uint", 'f': "float", 'c': "complex"}[h.Dtype[0]]
	switch {
	case h.Dtype == "b1":
		return "bool"
	case kind == "" || h.CellSize() == 0:
		return h.Dtype
	}
	return kind + strconv.Itoa(8*h.CellSize())
}
