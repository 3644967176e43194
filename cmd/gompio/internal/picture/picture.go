// Package picture works out and draws which rank owns which bytes of a file.
package picture

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits on what is drawn.
const (
	MaxRanks = 1024
	// MaxSide bounds the columns and the rows.
	MaxSide = 256
	// MaxPieces is how many pieces are ever looked at one by one.
	MaxPieces = 1 << 21
	// MaxOffset keeps the arithmetic on offsets clear of overflow.
	MaxOffset = 1 << 60
)

// A Request says what to draw.
type Request struct {
	// Text is a datatype, or the arguments of a scenario's set_view.
	Text         string
	Ranks, Nodes int
	// Repeat is how many filetypes each rank accesses. Zero chooses.
	Repeat int64
	// StripeSize and StripeCount describe a striped file. Zero leaves them to the hints.
	StripeSize, StripeCount int64
	// Columns and Rows bound the cells that are drawn.
	Columns, Rows int
	// RowBytes fixes the length of a row. Zero follows the array's shape, if there is one.
	RowBytes int64
	// From and To, if set, draw only a part. The totals still cover everything.
	From, To *int64
}

// A Range is the bytes from Start up to, but without, End.
type Range struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

func (r Range) size() int64 { return max(r.End-r.Start, 0) }

func (r Range) clip(to Range) Range { return Range{max(r.Start, to.Start), min(r.End, to.End)} }

func (r Range) holds(offset int64) bool { return r.Start <= offset && offset < r.End }

// hull returns the least range that holds both.
func (r Range) hull(other Range) Range {
	switch {
	case other.size() == 0:
		return r
	case r.size() == 0:
		return other
	}
	return Range{min(r.Start, other.Start), max(r.End, other.End)}
}

func (r Range) String() string { return fmt.Sprintf("[%d, %d)", r.Start, r.End) }

// A Picture is everything that is known about a view. Its JSON form is the command's.
type Picture struct {
	Version int     `json:"version"`
	Text    string  `json:"text"`
	Repeat  int64   `json:"repeat"`
	Ranks   []*Rank `json:"ranks"`
	// Span is the part of the file in which holes and overlaps are counted.
	Span Range `json:"span"`
	Findings
	Domains *Domains `json:"domains"`
	Grid
	Warnings []string `json:"warnings"`
}

// New analyses a request.
func New(ctx context.Context, request Request) (*Picture, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	text := strings.Join(strings.Fields(strings.TrimPrefix(request.Text, "\ufeff")), " ")
	ranks, err := readRanks(request.Text, request.Ranks)
	if err != nil {
		return nil, err
	}
	p := &Picture{Version: 1, Text: text, Ranks: ranks, Repeat: request.Repeat, Warnings: []string{}}
	if p.Repeat == 0 {
		p.Repeat = defaultRepeat(ranks)
	}
	tracks, err := layTracks(ranks, p.Repeat)
	if err != nil {
		return nil, err
	}
	for _, rank := range ranks {
		p.Span = p.Span.hull(rank.frame)
	}
	p.Findings = tracks.coverage(p.Span)
	if err := errors.Join(p.tryViews(ctx), p.splitDomains(&request)); err != nil {
		return nil, err
	}
	return p, p.layGrid(&request, tracks)
}

func (r *Request) check() error {
	for _, limit := range []struct {
		name               string
		value, least, most int64
	}{
		{"the number of ranks", int64(r.Ranks), 1, MaxRanks},
		{"the number of nodes", int64(r.Nodes), 1, int64(r.Ranks)},
		{"the number of columns", int64(r.Columns), 1, MaxSide},
		{"the number of rows", int64(r.Rows), 1, MaxSide},
		{"the repeat", r.Repeat, 0, MaxOffset},
		{"the length of a row", r.RowBytes, 0, MaxOffset},
		{"the stripe size", r.StripeSize, 0, 1 << 40},
		{"the stripe count", r.StripeCount, 0, 1 << 16},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			return fmt.Errorf("%s is %d, and must be from %d to %d", limit.name, limit.value, limit.least, limit.most)
		}
	}
	return nil
}

// defaultRepeat shows how a view tiles the file, which is where a wrong extent shows. Ranks that
// start a whole filetype apart are not meant to go on.
func defaultRepeat(ranks []*Rank) int64 {
	if slices.ContainsFunc(ranks, func(r *Rank) bool { return r.view == nil || r.array != nil }) {
		return 1
	}
	if len(ranks) > 1 && ranks[1].Displacement-ranks[0].Displacement >= max(ranks[0].Extent, 1) {
		return 1
	}
	return 4
}

func (p *Picture) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
