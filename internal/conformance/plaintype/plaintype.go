// Package plaintype expands datatypes into type maps straight from the standard's definitions.
// It also draws random types. It shares no code with the engine, whose compact layouts it is there to check.
package plaintype

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

// Limits that keep expansion quick and its arithmetic far from overflow.
const (
	MaxRuns  = 1 << 16
	MaxBytes = 1 << 44
)

// A Run is Count adjacent elements of one basic type.
type Run struct {
	Offset, Count int64
	Basic         *Basic
	Width         int64 // bytes of one element in the map's representation
	before        int64 // data bytes in the runs before this one
}

// A Map is a type map with its bounds.
type Map struct {
	Runs         []Run
	Size         int64
	Lower, Upper int64
	// HasPair says that a predefined pair is inside, whose element count libraries disagree on.
	HasPair bool
	// Cost counts the turns of the loops that made the map.
	Cost int

	marked    bool // Lower and Upper are set by markers
	alignment int64
}

// Extent is the distance between consecutive copies.
func (m *Map) Extent() int64 { return m.Upper - m.Lower }

// Span is the least offset of any data and one past the greatest, in count copies.
func (m *Map) Span(count int64) (lo, hi int64) {
	if count <= 0 || m.Size == 0 {
		return 0, 0
	}
	lo, hi = m.Runs[0].Offset, m.Runs[0].Offset
	for _, run := range m.Runs {
		lo, hi = min(lo, run.Offset), max(hi, run.Offset+run.Count*run.Width)
	}
	last := (count - 1) * m.Extent()
	return lo + min(last, 0), hi + max(last, 0)
}

// Overlaps reports whether a byte occurs twice in count copies. Of interleaved copies it compares
// the first 2*MaxRuns runs.
func (m *Map) Overlaps(count int64) bool {
	if lo, hi := m.Span(1); max(m.Extent(), -m.Extent()) >= hi-lo {
		count = min(count, 1)
	}
	var runs []Run
	for i := int64(0); i < count && len(runs) < 2*MaxRuns; i++ {
		for _, run := range m.Runs {
			run.Offset += i * m.Extent()
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.Offset, b.Offset) })
	for i := 1; i < len(runs); i++ {
		if previous := runs[i-1]; runs[i].Offset < previous.Offset+previous.Count*previous.Width {
			return true
		}
	}
	return false
}

// At finds data byte number pos of endless copies of m: its offset, its run, and its place in
// its element. The map must not be empty.
func (m *Map) At(pos int64) (offset int64, run *Run, inElement int64) {
	tile, rest := pos/m.Size, pos%m.Size
	run = &m.Runs[sort.Search(len(m.Runs), func(i int) bool { return m.Runs[i].before > rest })-1]
	rest -= run.before
	return tile*m.Extent() + run.Offset + rest, run, rest % run.Width
}

// Offset is the first result of At.
func (m *Map) Offset(pos int64) int64 {
	offset, _, _ := m.At(pos)
	return offset
}

// Native expands t as it lies in memory.
func Native(t *typeexpr.Type) (*Map, error) { return expand(t, false) }

// External32 expands t as it lies in an external32 file: the standard's sizes, and no padding.
func External32(t *typeexpr.Type) (*Map, error) { return expand(t, true) }

func expand(t *typeexpr.Type, external bool) (*Map, error) {
	b := builder{external: external}
	m := b.expand(t)
	m.Cost = b.work
	return m, b.err
}

// A builder keeps its first error, and places nothing more after it.
type builder struct {
	external bool
	work     int
	err      error
}

var errTooLarge = fmt.Errorf("the datatype has more than %d pieces or %d bytes", MaxRuns, int64(MaxBytes))

func (b *builder) require(ok bool, err error) bool {
	if !ok && b.err == nil {
		b.err = err
	}
	return b.err == nil
}

// spend counts one turn of a loop, and reports whether it may go on.
func (b *builder) spend() bool {
	b.work++
	return b.require(b.work <= 4*MaxRuns, errTooLarge)
}

func (b *builder) times(x, y int64) int64 {
	product := float64(x) * float64(y)
	if !b.require(-MaxBytes <= product && product <= MaxBytes, errTooLarge) {
		return 0
	}
	return x * y
}

var errNegative = errors.New("a datatype's counts and block lengths cannot be negative")

// expand gives a map without markers the bounds of its data, padded to its strictest alignment.
func (b *builder) expand(t *typeexpr.Type) *Map {
	m := b.construct(t)
	if !m.marked && len(m.Runs) > 0 {
		m.Lower, m.Upper = m.Span(1)
		m.Upper += (m.alignment - m.Extent()%m.alignment) % m.alignment
	}
	return m
}

func (b *builder) construct(t *typeexpr.Type) *Map {
	if t.Predefined() {
		return b.predefined(t.Name)
	}
	b.require(t.Count >= 0 && t.Length >= 0, errNegative)
	if t.Name == "struct" {
		return b.structure(t)
	}
	old, m := b.expand(t.Old), &Map{}
	unit := old.Extent()
	if t.InBytes() {
		unit = 1
	}
	switch t.Name {
	case "dup":
		return old
	case "resized":
		b.place(m, old, 0, 1)
		m.mark(b.times(t.LowerBound, 1), b.times(t.Extent, 1))
	case "contiguous":
		b.place(m, old, 0, t.Count)
	case "vector", "hvector":
		for i := int64(0); i < t.Count && b.spend(); i++ {
			b.place(m, old, b.times(i, b.times(t.Stride, unit)), t.Length)
		}
	case "subarray":
		return b.array(old, t, b.subarrayIndices)
	case "darray":
		return b.array(old, t, b.darrayIndices)
	default:
		for i, displacement := range t.Displacements {
			length := t.Length
			if t.Lengths != nil {
				length = t.Lengths[i]
			}
			b.place(m, old, b.times(displacement, unit), length)
		}
	}
	return m
}

func (b *builder) structure(t *typeexpr.Type) *Map {
	m := &Map{}
	for i, member := range t.Members {
		b.place(m, b.expand(member), b.times(t.Displacements[i], 1), t.Lengths[i])
	}
	return m
}

func (m *Map) mark(lower, extent int64) {
	m.Lower, m.Upper, m.marked = lower, lower+extent, true
}

// place appends count copies of old, one extent apart, from offset.
func (b *builder) place(m, old *Map, offset, count int64) {
	if !b.require(count >= 0, errNegative) || count == 0 {
		return
	}
	last := offset + b.times(count-1, old.Extent())
	if old.marked {
		m.widen(min(offset, last)+old.Lower, max(offset, last)+old.Upper)
	}
	m.alignment, m.HasPair = max(m.alignment, old.alignment), m.HasPair || old.HasPair
	if len(old.Runs) == 1 && old.Size == old.Extent() {
		run := old.Runs[0]
		run.Count = b.times(run.Count, count)
		b.add(m, run, offset)
		return
	}
	for i := int64(0); i < count && b.spend(); i++ {
		for _, run := range old.Runs {
			b.add(m, run, offset+i*old.Extent())
		}
	}
}

// widen takes in markers. They are sticky: once one is inside, data no longer counts.
func (m *Map) widen(lower, upper int64) {
	if m.marked {
		lower, upper = min(m.Lower, lower), max(m.Upper, upper)
	}
	m.mark(lower, upper-lower)
}

func (b *builder) add(m *Map, run Run, shift int64) {
	run.Offset, run.before = b.times(run.Offset+shift, 1), m.Size
	if !b.spend() || !b.require(len(m.Runs) < MaxRuns, errTooLarge) {
		return
	}
	m.Size = b.times(m.Size+run.Count*run.Width, 1)
	if n := len(m.Runs); n > 0 {
		if last := &m.Runs[n-1]; last.Basic == run.Basic && last.Offset+last.Count*last.Width == run.Offset {
			last.Count += run.Count
			return
		}
	}
	m.Runs = append(m.Runs, run)
}

// array nests one dimension at a time, fastest first; each spans its whole size.
func (b *builder) array(m *Map, t *typeexpr.Type, indices func(*typeexpr.Type, int) []int64) *Map {
	b.require(len(t.Sizes) > 0 && slices.Min(t.Sizes) > 0, errors.New("an array needs dimensions of positive size"))
	for i := 0; i < len(t.Sizes) && b.spend(); i++ {
		dimension := i
		if !t.Fortran {
			dimension = len(t.Sizes) - 1 - i
		}
		outer := &Map{}
		for _, index := range indices(t, dimension) {
			b.place(outer, m, b.times(index, m.Extent()), 1)
		}
		outer.mark(0, b.times(t.Sizes[dimension], m.Extent()))
		m = outer
	}
	return m
}

func (b *builder) subarrayIndices(t *typeexpr.Type, d int) (indices []int64) {
	start, n := t.Starts[d], t.Subsizes[d]
	b.require(start >= 0 && n > 0 && n <= t.Sizes[d]-start, errors.New("the subarray is empty or does not lie inside its array"))
	for i := int64(0); i < n && b.spend(); i++ {
		indices = append(indices, start+i)
	}
	return indices
}

func (b *builder) darrayIndices(t *typeexpr.Type, d int) (indices []int64) {
	ranks, inner := int64(1), int64(1) // the grid is in row-major order whatever the array's
	for i, n := range t.Grid {
		if ranks = b.times(ranks, max(n, 0)); i > d {
			inner = b.times(inner, n)
		}
	}
	if !b.require(ranks == t.Ranks && 0 <= t.Rank && t.Rank < ranks, errors.New("the darray's grid, size and rank do not fit together")) {
		return nil
	}
	size, parts, distribution := t.Sizes[d], t.Grid[d], t.Distributions[d]
	block := distribution.Block
	if block == 0 {
		block = map[string]int64{"block": (size-1)/parts + 1, "cyclic": 1, "none": size}[distribution.Name]
	}
	b.require(distribution.Name != "block" || b.times(block, parts) >= size, errors.New("the darray's blocks do not cover its size"))
	b.require(distribution.Name != "none" || parts == 1, errors.New("an undistributed dimension needs a grid size of 1"))
	for i := int64(0); i < size && b.spend(); i++ {
		if i/block%parts == t.Rank/inner%parts {
			indices = append(indices, i)
		}
	}
	return indices
}
