// Package typetest gives property tests the random datatypes of package plaintype, each as the
// engine's type and as a type map that is written out element by element.
package typetest

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/conformance/plaintype"
	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

// maxElements keeps the models small.
const maxElements = 1500

// Check runs a property on the same cases every time, unless -rapid.seed chooses others.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// Case is a datatype and its models.
type Case struct {
	Type               *datatype.Type
	Tree               *typeexpr.Type
	Native, External32 Map
}

// GoString is what rapid prints for a failure.
func (c Case) GoString() string { return c.Tree.String() }

// Basic returns the case of a basic type, such as "double".
func Basic(name string) Case {
	c, _ := parse(name)
	return c
}

// parse reports false for an expression that is illegal or too large.
func parse(text string) (c Case, ok bool) {
	tree, native, err := plaintype.Parse(text)
	if err != nil || native.Size > 4*maxElements {
		return c, false
	}
	external, err := plaintype.External32(tree)
	if err != nil {
		return c, false
	}
	c = Case{datatype.Must(typeexpr.Build(tree)), tree, mapOf(native), mapOf(external)}
	return c, len(c.Native.Elements) <= maxElements
}

// Options restrict the types drawn. The zero value allows anything.
type Options struct {
	// Basics are the basic types to build on.
	Basics []string
	// Ascending gives types fit for a writable view in both representations: they have data, and
	// no byte of any number of instances lies below 0 or at or below the one before it.
	Ascending bool
	// Portable keeps to what MPI libraries agree on: aligned byte displacements, no empty old
	// types, and no struct that mixes resized members with others or that they leave unaligned.
	Portable bool
}

// Types generates types nested up to four deep.
func Types(options Options) *rapid.Generator[Case] {
	if options.Basics == nil {
		options.Basics = []string{"byte", "short", "int", "long", "double"}
	}
	return rapid.Custom(func(t *rapid.T) Case {
		// A failing case shrinks by its depth. Drawing every number from rapid is many times slower.
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream")))
		return options.nested(random.IntN, min(rapid.IntRange(0, 7).Draw(t, "depth"), 4))
	})
}

func (o Options) nested(intN func(int) int, depth int) Case {
	if depth == 0 {
		return Basic(o.Basics[intN(len(o.Basics))])
	}
	old := o.nested(intN, depth-1)
	g := plaintype.Generator{IntN: intN, Unit: 1, Backwards: !o.Ascending, Members: func() string { return o.nested(intN, intN(depth)).GoString() }}
	if o.Portable {
		g.Unit = 8
	}
	for range 4 {
		if c, ok := parse(g.Wrap(old.GoString())); ok && o.allows(c) {
			return c
		}
	}
	return old
}

var marks = regexp.MustCompile("resized|array")

func (o Options) allows(c Case) bool {
	marked := func(t *typeexpr.Type) bool { return marks.MatchString(t.String()) }
	switch {
	case len(c.Native.Elements) == 0:
		return !o.Ascending && !o.Portable
	case o.Portable && c.Tree.Members != nil && marked(c.Tree):
		if c.Native.extent%8 != 0 || slices.ContainsFunc(c.Tree.Members, func(t *typeexpr.Type) bool { return !marked(t) }) {
			return false
		}
	}
	return !o.Ascending || c.Native.ascends() && c.External32.ascends()
}

// Element is one entry of a type map.
type Element struct{ Offset, Size int64 }

// Map is a type map in one representation.
type Map struct {
	Elements           []Element
	lowerBound, extent int64
}

func mapOf(plain *plaintype.Map) Map {
	m := Map{lowerBound: plain.Lower, extent: plain.Extent()}
	for _, run := range plain.Runs {
		for i := range run.Count {
			m.Elements = append(m.Elements, Element{run.Offset + i*run.Width, run.Width})
		}
	}
	return m
}

func (m Map) ascends() bool {
	var end int64
	for _, e := range m.Tiled(0, 2).Elements {
		if e.Offset < end {
			return false
		}
		end = e.Offset + e.Size
	}
	return true
}

// Size returns the number of data bytes.
func (m Map) Size() (size int64) {
	for _, e := range m.Elements {
		size += e.Size
	}
	return size
}

// Extent returns the bounds.
func (m Map) Extent() (lowerBound, extent int64) { return m.lowerBound, m.extent }

// TrueExtent returns the bounds of the data alone.
func (m Map) TrueExtent() (lowerBound, extent int64) {
	if len(m.Elements) == 0 {
		return 0, 0
	}
	lo, hi := m.Elements[0].Offset, m.Elements[0].Offset
	for _, e := range m.Elements {
		lo, hi = min(lo, e.Offset), max(hi, e.Offset+e.Size)
	}
	return lo, hi - lo
}

// Tiled returns the elements of count instances, the first displaced by origin. It has no bounds.
func (m Map) Tiled(origin, count int64) (tiled Map) {
	for i := range count {
		for _, e := range m.Elements {
			tiled.Elements = append(tiled.Elements, Element{origin + i*m.extent + e.Offset, e.Size})
		}
	}
	return tiled
}

// Offsets returns the offset of every data byte, in the type's order.
func (m Map) Offsets() (offsets []int64) {
	for _, e := range m.Elements {
		for i := range e.Size {
			offsets = append(offsets, e.Offset+i)
		}
	}
	return offsets
}

// Runs merges offsets into pairs of offset and length.
func Runs(offsets []int64) (runs [][2]int64) {
	for i, offset := range offsets {
		if i == 0 || offset != offsets[i-1]+1 {
			runs = append(runs, [2]int64{offset, 0})
		}
		runs[len(runs)-1][1]++
	}
	return runs
}
