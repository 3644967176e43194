package mpiio

import (
	"cmp"
	"context"
	"math"
	"sort"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/datatype/layout"
)

// A View is the part of a file that one rank sees: Filetype repeated from Displacement on,
// counted in Etypes. A new file shows every byte.
type View struct {
	// Displacement is in bytes from the start of the file.
	Displacement int64
	// Etype and Filetype are both needed. For plain bytes they are [datatype.Byte].
	Etype, Filetype *datatype.Type
	// Datarep is "native", "internal", "external32" or a registered name. Empty means native.
	Datarep string
}

// DisplacementCurrent, as a View's Displacement, stands for the place of the shared pointer.
// Sequential files need it, and no others allow it.
const DisplacementCurrent = math.MinInt64

// view is a checked View. It never changes, so an access keeps the one that it started with.
type view struct {
	View
	rep       *representation
	stream    layout.Stream
	etypeSize int64
	// sameEtype says that all ranks count in the same unit, which the shared pointer needs.
	sameEtype bool
	// anyHoles says that some rank's view skips bytes.
	anyHoles bool
}

var byteView = func() *view {
	v, err := newView(View{Etype: datatype.Byte, Filetype: datatype.Byte}, ReadWrite)
	if err != nil {
		panic(err)
	}
	v.sameEtype = true
	return v
}()

func newView(given View, mode Mode) (*view, error) {
	switch current := given.Displacement == DisplacementCurrent; {
	case current != mode.has(Sequential):
		return nil, ErrArg.errorf("DisplacementCurrent goes with Sequential mode, and only with it")
	case !current && given.Displacement < 0:
		return nil, ErrArg.errorf("displacement %d is negative", given.Displacement)
	}
	rep, err := findDatarep(given.Datarep)
	if err != nil {
		return nil, err
	}
	etype, err := rep.shape(given.Etype)
	if err != nil {
		return nil, err
	}
	filetype, err := rep.shape(given.Filetype)
	if err != nil {
		return nil, err
	}
	switch {
	case etype.Size == 0 && filetype.Size > 0:
		return nil, ErrType.errorf("the etype is empty")
	case filetype.Size%max(etype.Size, 1) != 0:
		return nil, ErrArg.errorf("a filetype of %d bytes is not made of etypes of %d", filetype.Size, etype.Size)
	}
	if err := checkOrder(filetype.Layout, mode); err != nil {
		return nil, err
	}
	given.Datarep = rep.name
	stream := layout.Stream{Tile: filetype.Layout, Origin: given.Displacement, Extent: filetype.Extent}
	return &view{View: given, rep: rep, stream: stream, etypeSize: max(etype.Size, 1)}, nil
}

func checkOrder(filetype *layout.Layout, mode Mode) error {
	if filetype.Size() == 0 {
		return nil
	}
	switch lo, _ := filetype.Bounds(); {
	case lo < 0:
		return ErrIO.errorf("the filetype has the negative displacement %d", lo)
	case filetype.Order() == layout.Unordered:
		return ErrIO.errorf("the filetype's displacements decrease")
	case filetype.Order() == layout.Overlapping && !mode.has(ReadOnly):
		return ErrIO.errorf("the filetype overlaps itself, which only a read-only file allows")
	}
	return nil
}

func (v *view) empty() bool { return v.stream.Tile.Size() == 0 }

func (v *view) hasHoles() bool {
	lo, hi := v.stream.Tile.Bounds()
	size := v.stream.Tile.Size()
	return hi-lo != size || v.stream.Extent != size || v.stream.Order() != layout.Disjoint
}

// locate returns the stream and the place in it of n > 0 data bytes from a position.
func (v *view) locate(position, n int64) (layout.Stream, int64, error) {
	stream := v.stream
	pos, fits := multiply(position, v.etypeSize)
	var lo int64
	if fits = fits && pos <= math.MaxInt64-n; fits {
		lo, _, fits = stream.Span(pos, n)
	}
	switch size := stream.Tile.Size(); {
	case !fits:
		return stream, 0, ErrArg.errorf("position %d of the view lies past the largest file offset", position)
	case lo < 0:
		return stream, 0, ErrArg.errorf("position %d of the view lies before the start of the file", position)
	case stream.Order() != layout.Disjoint && pos%size+n <= size:
		// How the filetype repeats is no concern of an access that stays within one.
		first, end := stream.Tile.Bounds()
		stream.Origin, stream.Extent, pos = stream.Origin+pos/size*stream.Extent, end-first, pos%size
	}
	return stream, pos, nil
}

// byteOffset returns the place in the file of a position.
func (v *view) byteOffset(position int64) (int64, error) {
	switch {
	case position < 0:
		return 0, ErrArg.errorf("offset %d is negative", position)
	case v.empty():
		return v.Displacement, nil
	}
	stream, pos, err := v.locate(position, 1)
	if err != nil {
		return 0, err
	}
	return stream.Offset(pos), nil
}

// end returns the first position of the view that starts after the file's last byte.
func (v *view) end(fileSize int64) int64 {
	s := v.stream
	switch {
	case v.empty():
		return 0
	case s.Order() == layout.Disjoint:
		return ceilDiv(s.BytesBelow(fileSize), v.etypeSize)
	}
	// Bytes repeat, but within one filetype the starts of the etypes still never decrease.
	etypes := s.Tile.Size() / v.etypeSize
	var tiles int64
	if short := fileSize - s.Offset((etypes-1)*v.etypeSize); short > 0 && s.Extent > 0 {
		tiles = ceilDiv(short, s.Extent)
	}
	within := sort.Search(int(etypes), func(i int) bool {
		return s.Offset(int64(i)*v.etypeSize) >= fileSize-tiles*s.Extent
	})
	if before, fits := multiply(tiles, etypes); fits && before <= math.MaxInt64-int64(within) {
		return before + int64(within)
	}
	return math.MaxInt64
}

func ceilDiv(a, b int64) int64 { return a/b + min(a%b, 1) }

// SetView changes what this rank sees of the file, and puts both file pointers at 0.
// It is collective, and all ranks must name the same representation. [WithInfo] passes hints.
func (f *File) SetView(ctx context.Context, given View, options ...Option) error {
	o := collect(options)
	v, invalid := newView(given, f.mode)
	h := f.newHeader(callSetView)
	if invalid == nil {
		h.same, h.etypeSize = exactly(v.rep.id), exactly(v.etypeSize)
		h.set(viewHasHoles, v.hasHoles())
	}
	if o.driver != nil {
		invalid = ErrArg.errorf("the driver of an open file cannot change")
	}
	hints, badHint := f.proposeHints(&h, o.info)
	argument := func() string { return "representation " + v.rep.name }
	return f.collectively(ctx, &h, cmp.Or(o.invalid, invalid, badHint), argument, func() error {
		v.sameEtype, v.anyHoles = !h.etypeSize.differs(), h.has(viewHasHoles)
		if v.Displacement == DisplacementCurrent {
			offset, err := f.state().view.byteOffset(f.shared.agreedPosition(&h))
			if err = f.agreeOnError(ctx, callSetView, err); err != nil {
				return err
			}
			v.Displacement, v.stream.Origin = offset, offset
		}
		if err := f.adoptHints(ctx, &h, hints); err != nil {
			return err
		}
		f.shared.moveTo(0, &h)
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.changeState(func(s *state) { s.view = v })
		f.pointer = 0
		f.tuneSieving()
		return nil
	})
}

// View returns this rank's view.
func (f *File) View() View { return f.state().view.View }

// TypeExtent returns the extent that t has in the file, under the view's representation.
func (f *File) TypeExtent(t *datatype.Type) (int64, error) {
	shape, err := f.state().view.rep.shape(t)
	if err = f.local(callTypeExtent, err); err != nil {
		return 0, err
	}
	return shape.Extent, nil
}

// ByteOffset returns the place in the file, in bytes, of an offset in the view.
func (f *File) ByteOffset(offset int64) (int64, error) {
	at, err := f.state().view.byteOffset(offset)
	return at, f.local(callByteOffset, err)
}
