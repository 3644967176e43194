package typemap

import (
	"fmt"
	"strings"
)

const (
	// maxDescription keeps the description of a type that reuses its children from growing exponentially.
	maxDescription = 200
	shownOfList    = 6
)

// A description is made only when it is asked for, since most types are never printed.
type description struct{ strings.Builder }

// String describes how the type was built, abridged if that is long.
func (t *Type) String() string {
	var d description
	if d.add(t); d.Len() > maxDescription {
		return d.String()[:maxDescription] + "...)"
	}
	return d.String()
}

func (d *description) add(t *Type) {
	if t.describe != nil && d.Len() <= maxDescription {
		t.describe(d)
	}
}

func (d *description) addList(n int, item func(i int)) {
	d.WriteString("[")
	for i := range min(n, shownOfList) {
		if i > 0 {
			d.WriteString(" ")
		}
		item(i)
	}
	if n > shownOfList {
		fmt.Fprintf(d, " and %d more", n-shownOfList)
	}
	d.WriteString("]")
}

func abridged(n int, at func(i int) int64) string {
	var d description
	d.addList(n, func(i int) { fmt.Fprint(&d, at(i)) })
	return d.String()
}

func named(name string) func(*description) {
	return func(d *description) { d.WriteString(name) }
}
