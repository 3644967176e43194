package picture

import (
	"fmt"
	"strconv"
	"strings"
)

// rankBackgrounds are pale entries of the 256-colour palette, to go under black text.
var rankBackgrounds = []int{117, 222, 151, 183, 123, 216, 187, 147, 194, 225, 153, 229}

// Terminal draws the picture in ASCII. Colour adds nothing that the characters do not say.
func (p *Picture) Terminal(colour bool) string {
	var out strings.Builder
	table := p.table()
	widths := columnWidths(table)
	for _, line := range table {
		for i, word := range line {
			fmt.Fprintf(&out, "%*s", widths[i]+2*min(i, 1), word)
		}
		out.WriteByte('\n')
	}
	t := terminal{
		Picture: p, out: &out, colour: colour, partial: p.shows(partMark),
		offsetWidth: p.offsetDigits(), labelWidth: len(strconv.Itoa(len(p.Ranks) - 1)), aggregator: nobody,
	}
	for _, plane := range p.Planes {
		t.plane(plane)
	}
	out.WriteByte('\n')
	for _, fact := range append(t.key(), p.facts()...) {
		fmt.Fprintf(&out, "%-9s %s\n", fact.name, fact.text)
	}
	return out.String()
}

type terminal struct {
	*Picture
	out                     *strings.Builder
	colour, partial         bool
	offsetWidth, labelWidth int
	aggregator              int // of the last cell
}

func (t *terminal) plane(plane Plane) {
	t.out.WriteByte('\n')
	if t.manyPlanes {
		fmt.Fprintf(t.out, "plane %d\n", plane.Index)
	}
	for _, row := range plane.Rows {
		line, previous := fmt.Sprintf("%*d ", t.offsetWidth, row.Offset), t.aggregator
		for _, cell := range row.Cells {
			line += t.cell(cell, t.divided() && cell.Aggregator != previous && cell.Aggregator != nobody)
			previous = cell.Aggregator
		}
		if label := row.domainLabel(&t.aggregator); label != "" && t.divided() {
			line += "   " + label
		}
		fmt.Fprintln(t.out, strings.TrimRight(line, " "))
	}
}

func (t *terminal) cell(c Cell, boundary bool) string {
	edge, tail := " ", ""
	if boundary {
		edge = "|"
	}
	if partMark.applies(c) {
		tail = partMark.symbol
	} else if t.partial {
		tail = " "
	}
	text := fmt.Sprintf("%s%*s%s", edge, t.labelWidth, c.label(), tail)
	switch {
	case !t.colour || holeMark.applies(c):
		return text
	case overlapMark.applies(c):
		return "\x1b[1;97;41m" + text + "\x1b[0m"
	case sharedMark.applies(c):
		return "\x1b[30;47m" + text + "\x1b[0m"
	}
	return fmt.Sprintf("\x1b[30;48;5;%dm%s\x1b[0m", rankBackgrounds[c.Ranks[0]%len(rankBackgrounds)], text)
}

func (t *terminal) key() []fact {
	if len(t.Planes) == 0 {
		return nil
	}
	entries := []string{"0 a rank"}
	for _, m := range t.legend() {
		entries = append(entries, m.symbol+" "+m.meaning)
	}
	if t.divided() {
		entries = append(entries, "| a file domain begins, via its aggregator")
	}
	return []fact{{"key", strings.Join(entries, "   ")}}
}
