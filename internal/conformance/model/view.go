package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/gompio/gompio/internal/conformance/plaintype"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

// A view's type maps are as they lie in the file.
type view struct {
	displacement    int64
	datarep         string
	etype, filetype *plaintype.Map
	given           *scenario.Op
}

func defaultView() *view {
	bytes, _ := scenario.ParseType("byte", typeexpr.Vars{})
	return &view{datarep: "native", etype: bytes.Map, filetype: bytes.Map, given: &scenario.Op{Etype: bytes, Type: bytes}}
}

func (v *view) String() string {
	return fmt.Sprint(v.displacement, v.datarep, v.given.Etype, v.given.Type)
}

func (v *view) inFile(t *scenario.Type) (*plaintype.Map, error) {
	if v.datarep == "external32" {
		return plaintype.External32(t.Type)
	}
	return t.Map, nil
}

// level is how firmly the view fixes byte offsets.
func (v *view) level() Level {
	if v.datarep == "internal" {
		return Unspecified
	}
	return Required
}

// offset is where the view's data byte number pos lies in the file.
func (v *view) offset(pos int64) int64 { return v.displacement + v.filetype.Offset(pos) }

var errEmptyView = errors.New("an empty filetype has no positions")

// reaches checks that a position, in etypes, has an offset that the model can hold.
func (v *view) reaches(position int64) error {
	if v.filetype.Size == 0 {
		return errEmptyView
	}
	if float64(position)*float64(v.etype.Size)/float64(v.filetype.Size)*float64(max(v.filetype.Extent(), v.filetype.Size)) > plaintype.MaxBytes {
		return fmt.Errorf("the position lies beyond byte %d", int64(plaintype.MaxBytes))
	}
	return nil
}

// end is the position of the first etype that starts after the file's last byte.
func (v *view) end(size int64) int64 {
	beyond := func(position int) bool { return v.offset(int64(position)*v.etype.Size) >= size }
	limit := 1
	for !beyond(limit) {
		limit *= 2
	}
	return int64(sort.Search(limit, beyond))
}

func (c evaluation) setView(h *handle) (_ Expectation, err error) {
	v := &view{displacement: c.op.Number, datarep: strings.ToLower(c.op.Datarep), given: c.op}
	if !slices.Contains([]string{"native", "internal", "external32"}, v.datarep) {
		return outcome("ERR_UNSUPPORTED_DATAREP", unknownDatarep), nil
	}
	if current := v.displacement == scenario.Current; current != h.has("sequential") || v.displacement < 0 && !current {
		return c.erroneous("ERR_ARG", "a displacement is not negative, and is DISPLACEMENT_CURRENT exactly on a sequential file")
	} else if current {
		if err := cmp.Or(h.shared.usable(), h.view.reaches(h.shared.at)); err != nil {
			return nil, err
		}
		v.displacement = h.view.offset(h.shared.at * h.view.etype.Size)
	}
	if v.etype, err = v.inFile(c.op.Etype); err != nil {
		return nil, err
	}
	if v.filetype, err = v.inFile(c.op.Type); err != nil {
		return nil, err
	}
	if !ascends(v.filetype, h.has("rdonly")) {
		return c.erroneous("ERR_IO", "a filetype's displacements are not negative and do not decrease; they overlap only on a read-only file")
	}
	h.view, h.individual = v, pointer{rule: viewResets}
	if h.self || c.last() {
		*h.shared = h.individual
	}
	if first := c.handles[c.op.Handle][0].view; !h.self && (first.datarep != v.datarep || first.etype.Extent() != v.etype.Extent()) {
		return nil, errors.New("all ranks must pass the same representation, and etypes of one extent")
	}
	return success(), v.check(h.has("rdonly"))
}

// follows reports whether data at offset may come after the run.
func follows(run plaintype.Run, offset int64, mayOverlap bool) bool {
	end := run.Offset + run.Count*run.Width
	return offset >= end || mayOverlap && offset >= end-run.Width
}

func ascends(m *plaintype.Map, mayOverlap bool) bool {
	for i, run := range m.Runs {
		if run.Offset < 0 || i > 0 && !follows(m.Runs[i-1], run.Offset, mayOverlap) {
			return false
		}
	}
	return true
}

// check refuses views that are illegal in ways for which no library promises an error.
func (v *view) check(readOnly bool) error {
	etype, filetype := v.etype, v.filetype
	if etype.Size == 0 || etype.Extent() <= 0 || !ascends(etype, false) {
		return errors.New("an etype needs data in ascending order, and a positive extent")
	}
	if filetype.Size == 0 {
		return nil
	}
	if filetype.Extent() <= 0 || !follows(filetype.Runs[len(filetype.Runs)-1], filetype.Offset(filetype.Size), readOnly) {
		return errors.New("the filetype's extent is so short that one copy runs into the next")
	}
	misfit := errors.New("a filetype is made of whole etypes, with holes that are multiples of the etype's extent")
	if filetype.Size%etype.Size != 0 || filetype.Extent()%etype.Extent() != 0 {
		return misfit
	}
	for pos := range min(filetype.Size, 4096) {
		inEtype := pos % etype.Size
		shift := filetype.Offset(pos) - etype.Offset(inEtype)
		if shift%etype.Extent() != 0 || shift != filetype.Offset(pos-inEtype)-etype.Offset(0) || !v.matches(filetype, pos) {
			return misfit
		}
	}
	return nil
}

// matches reports whether data byte pos of m has the type that the etype has there.
func (v *view) matches(m *plaintype.Map, pos int64) bool {
	_, want, _ := v.etype.At(pos)
	_, got, _ := m.At(pos)
	return got.Basic == want.Basic || want.Basic.Name == "byte" && v.datarep == "native"
}

func (v *view) report() Expectation {
	e := success().with("disp", v.displacement, Required, keepsView).
		with("etype_size", v.given.Etype.Map.Size, Required, keepsView).
		with("filetype_size", v.given.Type.Map.Size, Required, keepsView).
		with("filetype_extent", v.given.Type.Map.Extent(), Required, keepsView)
	e["datarep"] = Value{Text: v.datarep, Rule: keepsView}
	return e
}

func (c evaluation) byteOffset(v *view) (Expectation, error) {
	if c.op.Number < 0 {
		return c.erroneous("ERR_ARG", "an offset is not negative")
	}
	if err := v.reaches(c.op.Number); err != nil {
		return nil, err
	}
	return success().with("offset", v.offset(c.op.Number*v.etype.Size), v.level(), byteOffset), nil
}

// sameViews checks the standard's condition for using the shared pointer.
func (c evaluation) sameViews(h *handle) error {
	if !h.self && h.view.String() != c.handles[c.op.Handle][(c.rank+1)%c.ranks].view.String() {
		return errors.New("the shared pointer needs the same view on all ranks")
	}
	return nil
}
