package zarr

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// A Type is the name of one of Zarr's core data types, which is also Go's name for it.
type Type string

var sizes = map[Type]int{
	"bool": 1, "int8": 1, "int16": 2, "int32": 4, "int64": 8, "uint8": 1, "uint16": 2, "uint32": 4, "uint64": 8,
	"float32": 4, "float64": 8, "complex64": 8, "complex128": 16,
}

// Size returns the bytes of one value, or 0 for a type that Go does not have.
func (t Type) Size() int { return sizes[t] }

func (t Type) kind() string { return strings.TrimRight(string(t), "0123456789") }

// wordSize is the unit of byte order.
func (t Type) wordSize() int {
	if t.kind() == "complex" {
		return t.Size() / 2
	}
	return t.Size()
}

func (t Type) zero() json.RawMessage {
	switch t.kind() {
	case "bool":
		return json.RawMessage("false")
	case "float":
		return json.RawMessage("0.0")
	case "complex":
		return json.RawMessage("[0.0,0.0]")
	}
	return json.RawMessage("0")
}

// parseValue returns the little-endian bytes of a fill value.
func (t Type) parseValue(text json.RawMessage) (value []byte, ok bool) {
	var bits uint64
	var err error
	switch t.kind() {
	case "bool":
		if string(text) == "true" {
			return []byte{1}, true
		}
		return []byte{0}, string(text) == "false"
	case "int":
		var signed int64
		signed, err = strconv.ParseInt(string(text), 10, 8*t.Size())
		bits = uint64(signed)
	case "uint":
		bits, err = strconv.ParseUint(string(text), 10, 8*t.Size())
	case "float":
		bits, err = floatBits(string(text), t.Size())
	case "complex":
		var parts []json.RawMessage
		if json.Unmarshal(text, &parts) != nil || len(parts) != 2 {
			return nil, false
		}
		half := Type("float" + strconv.Itoa(8*t.wordSize()))
		re, reOK := half.parseValue(parts[0])
		im, imOK := half.parseValue(parts[1])
		return append(re, im...), reOK && imOK
	}
	return binary.LittleEndian.AppendUint64(nil, bits)[:t.Size()], err == nil
}

func floatBits(text string, size int) (uint64, error) {
	text = strings.Trim(text, `"`)
	if digits, isHex := strings.CutPrefix(text, "0x"); isHex {
		return strconv.ParseUint(digits, 16, 8*size)
	}
	value, err := strconv.ParseFloat(text, 8*size)
	if text == "NaN" {
		value = math.Float64frombits(0x7ff8 << 48) // Go's own NaN has one more bit set.
	}
	if size == 4 {
		return uint64(math.Float32bits(float32(value))), err
	}
	return math.Float64bits(value), err
}
