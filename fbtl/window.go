package fbtl

import (
	"context"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/datatype/layout"
)

// ReadWindow fills window from offset, and returns how much of it the file holds.
func (f *File) ReadWindow(window []byte, offset int64) (int64, error) {
	t := access.Dense(false, window, offset)
	return f.Move(context.Background(), &t)
}

// WriteWindow writes the covered bytes of a window that mirrors the file from offset start.
// On an error, all covered bytes below the offset that it returns were written.
func (f *File) WriteWindow(ctx context.Context, window []byte, start int64, covered access.Coverage) (int64, error) {
	t := access.Dense(true, window[covered.Lo:covered.Hi], start+covered.Lo)
	if !covered.Whole() {
		var runs layout.Builder
		runs.Grow(int(covered.Count()))
		element := layout.Element(1)
		for from, to := range covered.Runs() {
			runs.Add(from, to-from, 1, element)
		}
		tile, err := runs.Layout()
		if err != nil {
			return start, err
		}
		t.Buffer, t.Length = window, tile.Size()
		t.Memory = layout.Stream{Tile: tile, Extent: int64(len(window))}
		t.File = access.Rebase(t.Memory, -start)
	}
	moved, err := f.Move(ctx, &t)
	if moved == t.Length {
		return start + covered.Hi, err
	}
	return t.File.Offset(moved), err
}
