package picture

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/datatype/layout"
	"github.com/gompio/gompio/internal/datatype/typemap"
)

// A track is bytes of one rank in increasing order, so that any range of them is found without
// a walk. A rank that accesses bytes twice has those on a second track.
type track struct {
	rank   int
	stream layout.Stream
	bytes  int64
	reach  Range
}

type tracks []track

// within returns the place in the stream of the track's bytes in r.
func (t *track) within(r Range) (pos, n int64) {
	if r = r.clip(t.reach); r.size() == 0 {
		return 0, 0
	}
	pos = t.stream.BytesBelow(r.Start)
	return pos, min(t.stream.BytesBelow(r.End), t.bytes) - pos
}

func layTracks(ranks []*Rank, repeat int64) (all tracks, err error) {
	budget := int64(MaxPieces)
	for i, rank := range ranks {
		whole, err := rank.place(repeat)
		if err != nil {
			return nil, fmt.Errorf("rank %d: %w", i, err)
		}
		whole.rank = i
		if !rank.unordered {
			all = append(all, whole)
			continue
		}
		if budget -= rank.Pieces; budget < 0 {
			return nil, fmt.Errorf("types that repeat or reorder bytes are drawn only up to %d pieces", MaxPieces)
		}
		for _, ranges := range whole.sortedRuns() {
			sorted, err := trackOf(i, ranges)
			if err != nil {
				return nil, err
			}
			all = append(all, sorted)
		}
	}
	return all, nil
}

// place repeats the filetype. The result may repeat or reorder bytes.
func (r *Rank) place(repeat int64) (track, error) {
	var c layout.Checked
	t := track{stream: layout.Stream{Tile: r.shape.Layout, Origin: r.Displacement, Extent: r.Extent}}
	if repeat == 1 {
		t.stream.Extent = r.TrueExtent
	}
	t.bytes = c.Mul(r.Size, repeat)
	fits := t.bytes <= MaxOffset
	if t.bytes > 0 && fits {
		t.reach.Start, t.reach.End, fits = t.stream.Span(0, t.bytes)
	}
	r.Reach, r.frame = t.reach, t.reach
	// A view's bounds only say where the next tile goes, but an array's hold its missing parts.
	if (r.view == nil || r.array != nil) && r.Extent > 0 {
		start := c.Add(r.Displacement, r.LowerBound)
		bounds := Range{start, c.Add(start, c.Mul(r.Extent, repeat))}
		fits = fits && near(bounds)
		r.frame = r.frame.hull(bounds)
	}
	if !fits || !near(t.reach) {
		return t, fmt.Errorf("sizes and offsets are drawn only up to %d", int64(MaxOffset))
	}
	if t.bytes > 0 {
		r.Pieces, r.unordered = t.stream.Pieces(0, t.bytes), t.stream.Order() != layout.Disjoint
	}
	return t, nil
}

func near(r Range) bool { return r.Start >= -MaxOffset && r.End <= MaxOffset }

// sortedRuns returns the bytes that are accessed at all, and those that are accessed again.
func (t *track) sortedRuns() [2][]Range {
	var runs []Range
	for offset, length := range t.stream.Runs(0, t.bytes) {
		runs = append(runs, Range{offset, offset + length})
	}
	once, again := merge(runs)
	return [2][]Range{once, again}
}

// merge sorts runs, and returns their union and the bytes that lie in more than one.
func merge(runs []Range) (once, again []Range) {
	slices.SortFunc(runs, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	for _, run := range runs {
		if len(once) > 0 {
			again = extend(again, run.clip(once[len(once)-1]))
		}
		once = extend(once, run)
	}
	return once, again
}

// extend adds a range that starts no earlier than the last one of the list.
func extend(list []Range, r Range) []Range {
	switch last := len(list) - 1; {
	case r.size() == 0:
	case last >= 0 && r.Start <= list[last].End:
		list[last].End = max(list[last].End, r.End)
	default:
		list = append(list, r)
	}
	return list
}

func trackOf(rank int, ranges []Range) (track, error) {
	t := track{rank: rank}
	lengths, starts := make([]int64, len(ranges)), make([]int64, len(ranges))
	for i, r := range ranges {
		lengths[i], starts[i], t.reach = r.size(), r.Start, t.reach.hull(r)
	}
	list, err := datatype.HIndexed(lengths, starts, datatype.Byte)
	if err != nil {
		return t, err
	}
	shape, err := (*typemap.Type)(list).In(typemap.Native)
	if err != nil {
		return t, err
	}
	t.stream, t.bytes = layout.Stream{Tile: shape.Layout, Extent: t.reach.size()}, shape.Size
	return t, nil
}
