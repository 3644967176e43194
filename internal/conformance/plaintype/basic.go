package plaintype

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// A Basic is a predefined type of one element, with the sizes of a 64-bit Unix.
type Basic struct {
	Name             string
	Native, External int64
	kind             kind
}

type kind int

const (
	unsigned kind = iota
	signed
	floating
)

var basics = func() map[string]*Basic {
	byName := map[string]*Basic{}
	for _, basic := range []Basic{
		{"byte", 1, 1, unsigned}, {"char", 1, 1, unsigned}, {"unsigned_char", 1, 1, unsigned},
		{"short", 2, 2, signed}, {"unsigned_short", 2, 2, unsigned},
		{"int", 4, 4, signed}, {"unsigned", 4, 4, unsigned},
		{"long", 8, 4, signed}, {"unsigned_long", 8, 4, unsigned}, {"long_long", 8, 8, signed},
		{"int8_t", 1, 1, signed}, {"int16_t", 2, 2, signed}, {"int32_t", 4, 4, signed}, {"int64_t", 8, 8, signed},
		{"float", 4, 4, floating}, {"double", 8, 8, floating},
	} {
		byName[basic.Name] = &basic
	}
	return byName
}()

// Lookup finds a basic type by its lower-case name.
func Lookup(name string) (*Basic, error) {
	if basic := basics[name]; basic != nil {
		return basic, nil
	}
	return nil, fmt.Errorf("%.40q is not one of the types %s", name, strings.Join(slices.Sorted(maps.Keys(basics)), ", "))
}

func (b *builder) predefined(name string) *Map {
	m := &Map{}
	if first, ok := strings.CutSuffix(name, "_int"); ok && slices.Contains([]string{"short", "long", "float", "double"}, first) {
		value, index := b.predefined(first), b.predefined("int")
		b.place(m, value, 0, 1)
		b.place(m, index, max(value.Size, index.alignment), 1)
		m.HasPair = true
		return m
	}
	basic, err := Lookup(name)
	if !b.require(err == nil, err) {
		return m
	}
	width, alignment := basic.Native, basic.Native
	if b.external {
		width, alignment = basic.External, 1
	}
	return &Map{Runs: []Run{{Count: 1, Basic: basic, Width: width}}, Size: width, Upper: width, alignment: alignment}
}

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// swap turns native byte order into big-endian, or back.
func swap(element []byte) []byte {
	element = slices.Clone(element)
	if littleEndian {
		slices.Reverse(element)
	}
	return element
}

// Encode gives the native bytes of a whole number, and whether the type has room for it.
func (t *Basic) Encode(value int64) ([]byte, bool) {
	bits, width := uint64(value), 8*t.Native
	fits := width == 64 || value >= -1<<(width-1) && value < 1<<width
	switch {
	case t.kind == floating && width == 32:
		bits, fits = uint64(math.Float32bits(float32(value))), true
	case t.kind == floating:
		bits = math.Float64bits(float64(value))
	}
	return swap(binary.BigEndian.AppendUint64(nil, bits)[8-t.Native:]), fits
}

// ToExternal32 converts one element, and reports whether its value survives.
func (t *Basic) ToExternal32(native []byte) ([]byte, bool) {
	external := swap(native)[t.Native-t.External:]
	return external, slices.Equal(t.FromExternal32(external), native)
}

// FromExternal32 converts one element.
func (t *Basic) FromExternal32(external []byte) []byte {
	sign := []byte{0}
	if t.kind == signed && external[0] >= 0x80 {
		sign[0] = 0xff
	}
	return swap(append(slices.Repeat(sign, int(t.Native-t.External)), external...))
}
