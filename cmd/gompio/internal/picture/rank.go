package picture

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/datatype/typeexpr"
	"github.com/gompio/gompio/internal/datatype/typemap"
	"github.com/gompio/gompio/mpiio"
)

// A Rank is one rank's filetype, in bytes of the file, and what the rank accesses through it.
type Rank struct {
	Displacement   int64 `json:"displacement"`
	Size           int64 `json:"size"`
	LowerBound     int64 `json:"lower_bound"`
	UpperBound     int64 `json:"upper_bound"`
	Extent         int64 `json:"extent"`
	TrueLowerBound int64 `json:"true_lower_bound"`
	TrueExtent     int64 `json:"true_extent"`
	// Pieces and Reach cover all repeats.
	Pieces int64 `json:"pieces"`
	Reach  Range `json:"reach"`

	view      *mpiio.View // nil for a bare datatype
	hints     map[string]string
	rep       *typemap.Representation
	shape     *typemap.Shape
	array     *array
	element   int64 // the size of the type's first basic element
	frame     Range // Reach, and the bounds where they belong in the picture
	unordered bool  // it repeats or reorders bytes
}

// An array is the shape of a subarray or darray, with the fastest dimension first.
type array struct {
	sizes   []int64
	element *typemap.Shape
}

const forms = "TYPE, or OFFSET ETYPE TYPE [DATAREP] [HINT...], with no blanks outside brackets within each"

var representations = map[string]*typemap.Representation{
	"native": typemap.Native, "internal": typemap.Native, "external32": typemap.External32,
}

// A reader evaluates the text for one rank after another.
type reader struct {
	vars  typeexpr.Vars
	items int // in all the lists so far
}

func readRanks(text string, count int) ([]*Rank, error) {
	text = strings.NewReplacer("\ufeff", "", "\r", " ", "\n", " ").Replace(text)
	r := reader{vars: typeexpr.Vars{Size: int64(count)}}
	ranks := make([]*Rank, count)
	for i := range ranks {
		words, err := scenario.Words(text, i)
		if err != nil {
			return nil, err
		}
		r.vars.Rank = int64(i)
		if ranks[i], err = r.rank(words); err != nil {
			return nil, fmt.Errorf("rank %d: %w", i, err)
		}
	}
	return ranks, nil
}

func (r *reader) rank(words []string) (*Rank, error) {
	if len(words) > 0 && slices.Contains([]string{"type", "set_view", "mpi_file_set_view"}, strings.ToLower(words[0])) {
		words = words[1:]
	}
	if i := slices.Index(words, "=>"); i >= 0 {
		words = words[:i]
	}
	rank := &Rank{hints: map[string]string{}, rep: typemap.Native}
	words = slices.DeleteFunc(words, func(word string) bool {
		key, value, isHint := strings.Cut(word, "=")
		if isHint {
			rank.hints[key] = value
		}
		return isHint
	})
	switch len(words) {
	case 1:
		return rank, r.filetype(rank, words[0])
	case 3:
		return rank, r.setView(rank, words[0], words[1], words[2], "native")
	case 4:
		return rank, r.setView(rank, words[0], words[1], words[2], strings.ToLower(words[3]))
	}
	return nil, errors.New("expected " + forms)
}

func (r *reader) setView(rank *Rank, offset, etype, filetype, datarep string) error {
	expression, err := typeexpr.Parse(offset)
	if err == nil {
		rank.Displacement, err = expression.Int(r.vars)
	}
	if err != nil {
		return fmt.Errorf("the offset: %w", err)
	}
	rank.view = &mpiio.View{Displacement: rank.Displacement, Datarep: datarep}
	if _, rank.view.Etype, err = r.datatype(etype); err != nil {
		return fmt.Errorf("the etype: %w", err)
	}
	if rank.rep = representations[datarep]; rank.rep == nil {
		return fmt.Errorf("expected native, internal or external32, found %.40q", datarep)
	}
	return r.filetype(rank, filetype)
}

func (r *reader) filetype(rank *Rank, text string) error {
	tree, built, err := r.datatype(text)
	if err != nil {
		return err
	}
	if rank.view != nil {
		rank.view.Filetype = built
	}
	shape, err := (*typemap.Type)(built).In(rank.rep)
	if err != nil {
		return err
	}
	rank.shape, rank.Size, rank.Extent = shape, shape.Size, shape.Extent
	rank.LowerBound, rank.UpperBound = shape.LowerBound, shape.LowerBound+shape.Extent
	if shape.Size > 0 {
		lo, hi := shape.Layout.Bounds()
		rank.TrueLowerBound, rank.TrueExtent = lo, hi-lo
		rank.element = (*typemap.Type)(built).BytesOf(rank.rep, 1)
	}
	rank.array, err = arrayOf(tree, rank.rep)
	return err
}

func (r *reader) datatype(text string) (*typeexpr.Type, *datatype.Type, error) {
	expression, err := typeexpr.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	tree, err := expression.Type(r.vars)
	if err != nil {
		return nil, nil, err
	}
	if r.items += countItems(tree); r.items > MaxPieces {
		return nil, nil, fmt.Errorf("the lists of all ranks together have more than %d items", MaxPieces)
	}
	built, err := typeexpr.Build(tree)
	return tree, built, err
}

func countItems(t *typeexpr.Type) int {
	if t == nil {
		return 0
	}
	items := len(t.Displacements) + len(t.Sizes) + countItems(t.Old)
	for _, member := range t.Members {
		items += countItems(member)
	}
	return items
}

// arrayOf returns nil if t is no array.
func arrayOf(t *typeexpr.Type, rep *typemap.Representation) (*array, error) {
	for t.Name == "dup" {
		t = t.Old
	}
	if len(t.Sizes) == 0 {
		return nil, nil
	}
	old, err := typeexpr.Build(t.Old)
	if err != nil {
		return nil, err
	}
	element, err := (*typemap.Type)(old).In(rep)
	if err != nil || element.Extent <= 0 || slices.Min(t.Sizes) <= 0 {
		return nil, err
	}
	a := &array{slices.Clone(t.Sizes), element}
	if !t.Fortran {
		slices.Reverse(a.sizes)
	}
	return a, nil
}

// tryViews asks the engine whether it would take the views. One that it refuses is still drawn,
// since the picture shows why.
func (p *Picture) tryViews(ctx context.Context) error {
	return comm.RunLocal(ctx, 1, func(ctx context.Context, c *comm.Comm) error {
		memory := mpiio.WithDriver(aferofs.New(afero.NewMemMapFs()))
		file, err := mpiio.Open(ctx, c, "view", mpiio.ReadWrite|mpiio.Create, memory)
		if err != nil {
			return err
		}
		for i, rank := range p.Ranks {
			if rank.view == nil {
				continue
			}
			if refusal, ok := errors.AsType[*mpiio.Error](file.SetView(ctx, *rank.view)); ok {
				p.warn("set_view would fail on rank %d: %v", i, refusal.Err)
				break
			}
		}
		return file.Close(ctx)
	})
}
