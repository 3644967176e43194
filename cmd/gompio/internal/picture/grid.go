package picture

import (
	"fmt"
	"math/bits"
	"slices"
)

// A Grid is the file cut into rows of cells.
type Grid struct {
	CellBytes int64 `json:"cell_bytes"`
	RowBytes  int64 `json:"row_bytes"`
	// SkippedRows counts the rows of a tall array that are not drawn.
	SkippedRows int64 `json:"skipped_rows"`
	// Planes are the 2-D slices of an array. Anything else has one.
	Planes []Plane `json:"planes"`

	manyPlanes bool
}

// A Plane is rows that belong together.
type Plane struct {
	Index int64 `json:"index"`
	Rows  []Row `json:"rows"`
}

// A Row is adjacent cells.
type Row struct {
	Offset int64  `json:"offset"`
	Cells  []Cell `json:"cells"`
}

// A Cell is adjacent bytes.
type Cell struct {
	Ranks   []int `json:"ranks"`
	Hole    bool  `json:"hole,omitempty"`
	Overlap bool  `json:"overlap,omitempty"`
	// Aggregator serves the cell's first byte. It is -1 outside the file domains.
	Aggregator int `json:"aggregator"`
}

// fewestPlanes is how many planes of a large array are drawn, at the cost of their rows.
const fewestPlanes = 4

func (p *Picture) layGrid(request *Request, all tracks) error {
	p.Planes = []Plane{}
	shown := p.Span
	if request.From != nil {
		shown.Start = *request.From
	}
	if request.To != nil {
		shown.End = *request.To
	}
	if request.From == nil && request.To == nil && shown.size() == 0 {
		return nil
	}
	if !near(shown) || shown.End <= shown.Start || shown.clip(p.Span).size() == 0 {
		return fmt.Errorf("the part %v holds none of the bytes %v, or lies too far out", shown, p.Span)
	}
	shown = shown.clip(p.Span)
	planeRows := p.scale(request, shown, all)
	rows := ceilDiv(shown.size(), p.RowBytes)
	if planeRows == 0 {
		planeRows = rows
	}
	p.manyPlanes = planeRows < rows

	chosen := p.chooseRows(shown, rows, planeRows, int64(request.Rows))
	p.SkippedRows = rows - int64(len(chosen))
	allowance := all.totals(shown).allowance()
	for _, index := range chosen {
		if len(p.Planes) == 0 || p.Planes[len(p.Planes)-1].Index != index/planeRows {
			p.Planes = append(p.Planes, Plane{Index: index / planeRows})
		}
		start, plane := shown.Start+index*p.RowBytes, &p.Planes[len(p.Planes)-1]
		plane.Rows = append(plane.Rows, p.row(Range{start, start + p.RowBytes}.clip(shown), all, allowance))
	}
	return nil
}

// scale sets the sizes of cells and rows, and returns the rows in an array's plane, or 0.
func (p *Picture) scale(request *Request, shown Range, all tracks) (planeRows int64) {
	unit, columns, first := p.unit(shown, all), int64(request.Columns), p.Ranks[0]
	switch a := first.array; {
	case request.RowBytes > 0:
		p.RowBytes, unit = request.RowBytes, min(unit, request.RowBytes&-request.RowBytes)
	case a != nil && len(a.sizes) > 1 && shown == p.Span && shown.Start == first.Displacement:
		p.RowBytes, planeRows = a.sizes[0]*a.element.Extent, a.sizes[1]
		if a.element.Size == a.element.Extent {
			unit = a.element.Extent
		} else {
			unit = min(unit, p.RowBytes&-p.RowBytes)
		}
	default:
		units := ceilDiv(ceilDiv(shown.size(), unit), columns*int64(request.Rows))
		p.CellBytes = unit << bits.Len64(uint64(units-1))
		p.RowBytes = min(columns, ceilDiv(shown.size(), p.CellBytes)) * p.CellBytes
		// Rows of whole filetypes put the same element of each in one column.
		if period := first.Extent; period > 0 && period < min(p.RowBytes, shown.size()-p.RowBytes) && period%p.CellBytes == 0 {
			if whole := p.RowBytes - p.RowBytes%period; ceilDiv(shown.size(), whole) <= int64(request.Rows) {
				p.RowBytes = whole
			}
		}
		return 0
	}
	p.CellBytes = unit * ceilDiv(p.RowBytes/unit, columns)
	return planeRows
}

// unit returns the largest power of two that cuts no element and no run in two.
func (p *Picture) unit(shown Range, all tracks) int64 {
	edges := shown.size()
	for _, t := range all {
		if t.bytes > 0 {
			edges |= p.Ranks[t.rank].element | 1<<t.stream.Grain() | (t.reach.Start - shown.Start) | t.reach.size()
		}
	}
	return edges & -edges
}

// chooseRows spreads about so many rows over the planes, and adds those with the first faults.
func (p *Picture) chooseRows(shown Range, rows, planeRows, most int64) (chosen []int64) {
	planes := spread(ceilDiv(rows, planeRows), min(max(most/planeRows, fewestPlanes), most))
	for _, plane := range planes {
		for _, row := range spread(planeRows, most/int64(len(planes))) {
			chosen = append(chosen, min(plane*planeRows+row, rows-1))
		}
	}
	for _, places := range [][]Range{p.Holes.First, p.Overlaps.First} {
		if len(places) > 0 && shown.holds(places[0].Start) {
			chosen = append(chosen, (places[0].Start-shown.Start)/p.RowBytes)
		}
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}

// spread picks at most count numbers below n at even steps, with the first and the last.
func spread(n, count int64) []int64 {
	picked := make([]int64, min(n, count))
	for i, steps := int64(1), int64(len(picked)-1); i <= steps; i++ {
		picked[i] = (n-1)/steps*i + (n-1)%steps*i/steps
	}
	return picked
}

func (p *Picture) row(bytes Range, all tracks, allowance int64) Row {
	row, present := Row{Offset: bytes.Start}, all.totals(bytes).present
	for start := bytes.Start; start < bytes.End; start += p.CellBytes {
		r := Range{start, start + p.CellBytes}.clip(bytes)
		c := present.totals(r)
		var f Findings
		f.examine(r, c, allowance)
		row.Cells = append(row.Cells, Cell{c.ranks(), f.Holes.Bytes > 0, f.Overlaps.Bytes > 0, p.Domains.aggregatorAt(r)})
	}
	return row
}
