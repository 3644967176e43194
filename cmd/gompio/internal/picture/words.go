package picture

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A mark is a kind of cell that the legend explains.
type mark struct {
	symbol, meaning string
	sample          Cell
	applies         func(Cell) bool
}

var (
	overlapMark = mark{"X", "overlap", Cell{Ranks: []int{0, 1}, Overlap: true}, func(c Cell) bool { return c.Overlap }}
	holeMark    = mark{".", "hole", Cell{Hole: true}, func(c Cell) bool { return len(c.Ranks) == 0 }}
	sharedMark  = mark{"+", "several ranks", Cell{Ranks: []int{0, 1}}, func(c Cell) bool { return len(c.Ranks) > 1 && !c.Overlap }}
	partMark    = mark{"~", "partly a hole", Cell{Ranks: []int{0}, Hole: true}, func(c Cell) bool { return len(c.Ranks) > 0 && c.Hole }}
)

// label is the cell's rank, or the symbol that stands in for it.
func (c Cell) label() string {
	for _, m := range []mark{overlapMark, holeMark, sharedMark} {
		if m.applies(c) {
			return m.symbol
		}
	}
	return strconv.Itoa(c.Ranks[0])
}

func (g *Grid) rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for _, plane := range g.Planes {
			for _, row := range plane.Rows {
				if !yield(row) {
					return
				}
			}
		}
	}
}

// offsetDigits returns the length of the longest label of a row.
func (g *Grid) offsetDigits() (digits int) {
	for row := range g.rows() {
		digits = max(digits, len(strconv.FormatInt(row.Offset, 10)))
	}
	return digits
}

func (g *Grid) shows(m mark) bool {
	for row := range g.rows() {
		if slices.ContainsFunc(row.Cells, m.applies) {
			return true
		}
	}
	return false
}

// legend returns the marks that the grid has.
func (g *Grid) legend() []mark {
	return slices.DeleteFunc([]mark{holeMark, overlapMark, sharedMark, partMark}, func(m mark) bool { return !g.shows(m) })
}

// divided reports whether there are boundaries between file domains to draw.
func (p *Picture) divided() bool { return p.Domains != nil && len(p.Domains.Aggregators) > 1 }

// domainLabel names the aggregators whose domains begin in a row, and moves current to the last.
func (r Row) domainLabel(current *int) string {
	var ranks []int
	for _, cell := range r.Cells {
		if cell.Aggregator != *current && cell.Aggregator != nobody {
			ranks = append(ranks, cell.Aggregator)
		}
		*current = cell.Aggregator
	}
	if len(ranks) == 0 {
		return ""
	}
	return "via rank " + some(ranks, 3)
}

// some lists the first few items.
func some[T any](items []T, most int) string {
	var words []string
	for _, item := range items[:min(len(items), most)] {
		words = append(words, fmt.Sprint(item))
	}
	if len(items) > most {
		words = append(words, "...")
	}
	return strings.Join(words, ", ")
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// printable keeps the user's text from driving a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// tableRanks is the most ranks that the table lists.
const tableRanks = 16

// table returns the heading, and a line for each of the first ranks and the last.
func (p *Picture) table() [][]string {
	lines := [][]string{{"rank", "offset", "size", "lb", "ub", "extent", "true lb", "true extent", "pieces"}}
	for i, r := range p.Ranks {
		if i < tableRanks-2 || i == len(p.Ranks)-1 || len(p.Ranks) <= tableRanks {
			lines = append(lines, strings.Fields(fmt.Sprint(
				i, r.Displacement, r.Size, r.LowerBound, r.UpperBound, r.Extent, r.TrueLowerBound, r.TrueExtent, r.Pieces)))
		} else if i == tableRanks-2 {
			lines = append(lines, []string{"..."})
		}
	}
	return lines
}

func columnWidths(table [][]string) []int {
	widths := make([]int, len(table[0]))
	for _, line := range table {
		for i, word := range line {
			widths[i] = max(widths[i], len(word))
		}
	}
	return widths
}

// A fact is one line of the summary.
type fact struct{ name, text string }

func (p *Picture) facts() []fact {
	facts := []fact{
		{"bytes", fmt.Sprintf("%v, with %s for each rank", p.Span, count(p.Repeat, "filetype"))},
		{"holes", p.describe(p.Holes)},
		{"overlaps", p.describe(p.Overlaps)},
	}
	if d := p.Domains; d != nil {
		facts = append(facts, fact{"domains", d.describe()})
	}
	if len(p.Planes) > 0 {
		scale := fmt.Sprintf("%s in a cell, %d in a row", count(p.CellBytes, "byte"), p.RowBytes)
		if p.SkippedRows > 0 {
			scale += fmt.Sprintf("; %s not drawn", count(p.SkippedRows, "row"))
		}
		facts = append(facts, fact{"scale", scale})
	}
	if p.Sampled {
		facts = append(facts, fact{"warning", fmt.Sprintf("there are over %d pieces, so only samples were compared", MaxPieces)})
	}
	for _, warning := range p.Warnings {
		facts = append(facts, fact{"warning", printable(warning)})
	}
	return facts
}

func (f *Findings) describe(places Places) string {
	text := count(places.Bytes, "byte")
	switch {
	case places.Bytes == 0 && f.Sampled:
		return "none found"
	case places.Bytes == 0:
		return "none"
	case f.Sampled:
		text = "at least " + text
	}
	if len(places.First) > 0 {
		text += ": " + some(places.First, listed-1)
	}
	return text
}

func (d *Domains) describe() string {
	if d.StripeSize > 0 {
		return fmt.Sprintf("stripes of %s in turn via rank %s", count(d.StripeSize, "byte"), some(d.Aggregators, 8))
	}
	blocks := make([]string, len(d.Blocks))
	for i, block := range d.Blocks {
		blocks[i] = fmt.Sprintf("%v via rank %d", block, d.Aggregators[i])
	}
	return some(blocks, 4)
}
