package typetest

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gompio/gompio/datatype"
)

// maxElements keeps the models small.
const maxElements = 1500

// Case is a datatype and its models.
type Case struct {
	Type               *datatype.Type
	Native, External32 Map
	// Recipe is the constructor calls in prefix form: a name, its numbers, then its old types.
	Recipe string
}

// GoString is what rapid prints for a failure.
func (c Case) GoString() string { return c.Recipe }

// Options restrict the types drawn. The zero value allows anything.
type Options struct {
	// Basics are the basic types to build on; see Basic.
	Basics []string
	// Ascending gives types fit for a writable view in both representations: they have data, and
	// no byte of any number of instances lies below 0 or at or below the one before it.
	Ascending bool
	// Portable keeps to what MPI libraries agree on: aligned byte displacements, no empty old
	// types, and no struct that mixes resized members with others.
	Portable bool
}

// The native and external32 sizes of the basic types that the generator knows.
var basicSizes = map[string][2]int64{
	"byte": {1, 1}, "char": {1, 1}, "short": {2, 2}, "int": {4, 4}, "float": {4, 4}, "wchar": {4, 2},
	"long": {8, 4}, "double": {8, 8}, "int64_t": {8, 8},
}

var defaultBasics = []string{"byte", "short", "int", "long", "double", "wchar"}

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

// Basic returns the case of byte, char, short, int, float, wchar, long, double or int64_t.
func Basic(name string) Case {
	t, _ := datatype.Named(name)
	native, external := basicSizes[name][0], basicSizes[name][1]
	return Case{
		Type:       t,
		Native:     Map{Elements: []Element{{name, 0, native, native}}},
		External32: Map{Elements: []Element{{name, 0, external, 1}}},
		Recipe:     name,
	}
}

// Types generates types nested up to four deep.
func Types(options Options) *rapid.Generator[Case] {
	if options.Basics == nil {
		options.Basics = defaultBasics
	}
	return rapid.Custom(func(t *rapid.T) Case {
		g := generator{t, options}
		return g.nested(4 - int(g.number(0, 4)))
	})
}

type generator struct {
	t *rapid.T
	Options
}

func (g generator) number(least, most int64) int64 {
	return rapid.Int64Range(least, max(least, most)).Draw(g.t, "n")
}

func (g generator) nested(depth int) Case {
	if depth == 0 {
		return Basic(rapid.SampledFrom(g.Basics).Draw(g.t, "basic"))
	}
	old := g.nested(depth - 1)
	constructors := []func(Case) Case{g.vector, g.indexed, g.resized, g.subarray, g.darray, g.contiguous,
		func(first Case) Case { return g.structure(first, depth-1) }}
	for range 4 {
		if c := constructors[g.number(0, 1000)%int64(len(constructors))](old); g.allows(c) {
			return c
		}
	}
	return old
}

func (g generator) allows(c Case) bool {
	switch elements := len(c.Native.Elements); {
	case elements > maxElements || len(c.Native.lowers) > maxElements:
		return false
	case elements == 0:
		return !g.Ascending && !g.Portable
	}
	return !g.Ascending || ascends(c.Native) && ascends(c.External32)
}

func ascends(m Map) bool {
	var end int64
	for _, e := range m.Tiled(0, 2).Elements {
		if e.Offset < end {
			return false
		}
		end = e.Offset + e.Size
	}
	return true
}

// count is mostly small, seldom 0, and sometimes large enough to leave the flattened forms.
func (g generator) count(old Case) int64 {
	switch choice := g.number(0, 1000) % 16; {
	case choice == 15:
		return 0
	case choice%4 == 1 && len(old.Native.Elements) < 40:
		return 17 + g.number(0, 20)
	default:
		return 1 + (choice+g.number(0, 3))%4
	}
}

// unit returns what one extent of old is worth in a displacement: 1, or bytes if inBytes.
func (g generator) unit(old Case, inBytes bool) int64 {
	if !inBytes {
		return 1
	}
	_, extent := old.Native.Extent()
	return extent
}

// after returns a displacement near end: past it if the type is to ascend, and often otherwise.
func (g generator) after(end int64, inBytes bool) int64 {
	gap := g.number(0, 9)
	if !g.Ascending && g.number(0, 1000)%4 == 3 {
		gap = g.number(-20, 0) - g.number(0, 2)*end
	}
	if g.Portable && inBytes {
		return (end + 4*gap + 7) &^ 7
	}
	return end + gap
}

// derived applies one model to both representations.
func derived(t *datatype.Type, olds []Case, model func(olds []Map) Map, recipe ...any) Case {
	var native, external []Map
	for _, old := range olds {
		native, external, recipe = append(native, old.Native), append(external, old.External32), append(recipe, old.Recipe)
	}
	words := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(fmt.Sprintln(recipe...)))
	return Case{t, model(native), model(external), strings.Join(words, " ")}
}
