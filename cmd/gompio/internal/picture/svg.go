package picture

import (
	"fmt"
	"html"
	"slices"
	"strconv"
	"strings"
)

// Lengths in pixels.
const (
	margin     = 20
	cellSide   = 24
	lineHeight = 18
	charWidth  = 8 // of the monospace font, rounded up
	// pageWidth is where planes and long lines wrap.
	pageWidth = 960
)

const (
	ink, faint  = "#1f2328", "#59636e"
	overlapFill = "#c1121f"
	sharedFill  = "#d0d4da"
	holeFill    = "url(#hole)"
)

var rankFills = []string{
	"#9ecbf0", "#fbd38d", "#a8dbb5", "#d3bdf0", "#9fe3e0", "#f7b99c",
	"#dfe3a1", "#b4bbf5", "#d5f2c8", "#f6c6e3", "#c9e2f7", "#fdf0a8",
}

// A canvas is drawn from the top down, and grows to hold what is drawn.
type canvas struct {
	*Picture
	body     strings.Builder
	right, y int
}

// SVG draws the picture as a self-contained image.
func (p *Picture) SVG() string {
	c := &canvas{Picture: p, y: margin}
	title := printable(p.Text)
	c.paragraph(margin, fmt.Sprintf("%s: %.400s", count(int64(len(p.Ranks)), "rank"), title), `font-weight="bold"`)
	c.y += lineHeight
	c.planes()
	c.key()
	for _, fact := range p.facts() {
		c.text(margin, c.y, fact.name, `fill="`+faint+`"`)
		c.paragraph(margin+10*charWidth, fact.text, "")
	}
	c.y += lineHeight
	c.rankTable()
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img"
 font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="13" fill="%[3]s">
<title>%[4]s</title>
<pattern id="hole" width="6" height="6" patternUnits="userSpaceOnUse"><path d="M0 6L6 0" stroke="#8c959f"/></pattern>
<rect width="100%%" height="100%%" fill="#fff"/>
%[5]s</svg>
`, c.right+margin, c.y+margin, ink, html.EscapeString(title), &c.body)
}

// text writes on the line whose top is y. Nothing else puts words into the body.
func (c *canvas) text(x, y int, words, attributes string) {
	fmt.Fprintf(&c.body, "<text %s>%s</text>\n",
		strings.TrimSpace(fmt.Sprintf(`x="%d" y="%d" %s`, x, y+13, attributes)), html.EscapeString(words))
	if !strings.Contains(attributes, "text-anchor") {
		x += charWidth * len([]rune(words))
	}
	c.right = max(c.right, x)
}

func (c *canvas) paragraph(x int, words, attributes string) {
	for line := range slices.Chunk([]rune(words), (pageWidth-x)/charWidth) {
		c.text(x, c.y, string(line), attributes)
		c.y += lineHeight
	}
}

// planes draws them side by side, as far as the page allows.
func (c *canvas) planes() {
	x, bottom, gutter := margin, c.y, (c.offsetDigits()+1)*charWidth
	width := gutter + int(ceilDiv(c.RowBytes, max(c.CellBytes, 1)))*cellSide + 2*charWidth
	if c.divided() {
		width += c.domainLabelLength() * charWidth
	}
	for _, plane := range c.Planes {
		if x > margin && x+width > pageWidth {
			x, c.y = margin, bottom
		}
		bottom = max(bottom, c.plane(x+gutter, c.y, plane)+lineHeight)
		x += width
	}
	c.y = bottom
}

func (c *canvas) domainLabelLength() (length int) {
	for row := range c.rows() {
		current := nobody
		length = max(length, len(row.domainLabel(&current))+1)
	}
	return length
}

// plane draws its first cell at x, and returns where it ends below.
func (c *canvas) plane(x, y int, plane Plane) int {
	if c.manyPlanes {
		c.text(x, y, fmt.Sprint("plane ", plane.Index), `fill="`+faint+`"`)
		y += lineHeight + 2
	}
	aggregator := nobody
	for i, row := range plane.Rows {
		top := y + i*cellSide
		c.text(x-charWidth, top+3, strconv.FormatInt(row.Offset, 10), `text-anchor="end" fill="`+faint+`"`)
		for j, cell := range row.Cells {
			c.cell(x+j*cellSide, top, cell)
		}
		if label := row.domainLabel(&aggregator); label != "" && c.divided() {
			c.text(x+len(plane.Rows[0].Cells)*cellSide+charWidth, top+3, label, "")
		}
	}
	if c.divided() {
		c.outline(domainEdges(x, y, plane.Rows))
	}
	return y + len(plane.Rows)*cellSide
}

func (c *canvas) cell(x, y int, cell Cell) {
	fill, attributes := holeFill, `text-anchor="middle" font-size="11"`
	switch {
	case overlapMark.applies(cell):
		fill, attributes = overlapFill, attributes+` fill="#fff" font-weight="bold"`
	case sharedMark.applies(cell):
		fill = sharedFill
	case len(cell.Ranks) == 1:
		fill = rankFills[cell.Ranks[0]%len(rankFills)]
	}
	c.square(x, y, fill)
	if partMark.applies(cell) {
		c.square(x, y, holeFill)
	}
	if !holeMark.applies(cell) {
		c.text(x+cellSide/2, y+3, cell.label(), attributes)
	}
}

func (c *canvas) square(x, y int, fill string) {
	fmt.Fprintf(&c.body, `<rect x="%d" y="%d" width="%[3]d" height="%[3]d" fill="%s" stroke="#fff"/>`, x, y, cellSide, fill)
	c.right = max(c.right, x+cellSide)
}

func (c *canvas) outline(path string) {
	fmt.Fprintf(&c.body, `<path d="%s" fill="none" stroke="%s" stroke-width="2.5" stroke-linecap="square"/>`+"\n", path, ink)
}

// domainEdges returns a path along each side of a cell whose neighbour has another aggregator.
func domainEdges(x, y int, rows []Row) string {
	at := func(i, j int) int {
		if i < 0 || i >= len(rows) || j < 0 || j >= len(rows[i].Cells) {
			return nobody
		}
		return rows[i].Cells[j].Aggregator
	}
	var path strings.Builder
	for i := range len(rows) + 1 {
		for j := range len(rows[0].Cells) + 1 {
			if at(i, j) != at(i-1, j) {
				fmt.Fprintf(&path, "M%d %dh%d", x+j*cellSide, y+i*cellSide, cellSide)
			}
			if at(i, j) != at(i, j-1) {
				fmt.Fprintf(&path, "M%d %dv%d", x+j*cellSide, y+i*cellSide, cellSide)
			}
		}
	}
	return path.String()
}

func (c *canvas) key() {
	if len(c.Planes) == 0 {
		return
	}
	x := margin
	explain := func(meaning string) {
		c.text(x+cellSide+charWidth, c.y+3, meaning, "")
		x += cellSide + (len(meaning)+4)*charWidth
	}
	c.cell(x, c.y, Cell{Ranks: []int{0}})
	explain("a rank")
	for _, m := range c.legend() {
		c.cell(x, c.y, m.sample)
		explain(m.meaning)
	}
	if c.divided() {
		c.outline(domainEdges(x, c.y, []Row{{Cells: []Cell{{}}}}))
		explain("a file domain, via its aggregator")
	}
	c.y += cellSide + lineHeight
}

func (c *canvas) rankTable() {
	table := c.table()
	widths := columnWidths(table)
	for n, line := range table {
		x, attributes := margin-2*charWidth, `text-anchor="end"`
		if n == 0 {
			attributes += ` fill="` + faint + `"`
		}
		for i, word := range line {
			x += (widths[i] + 2) * charWidth
			c.text(x, c.y, word, attributes)
		}
		c.y += lineHeight
	}
}
