package mpiio_test

import (
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

func TestStreamKeepsToTheInterfacesOfIO(t *testing.T) {
	oneNode.withFile(t, 1, create, "a.b.c.d.", func(r rank) {
		everyOther := datatype.Must(datatype.Resized(datatype.Byte, 0, 2))
		r.NoError(r.SetView(r.ctx, mpiio.View{Etype: datatype.Byte, Filetype: everyOther}))
		stream := r.Stream(r.ctx)
		r.NoError(iotest.TestReader(stream, []byte("abcd")))
		r.EqualValues(4, r.value(stream.Seek(0, io.SeekEnd)))
		_, err := io.WriteString(stream, "e")
		r.NoError(err)
		_, err = stream.WriteAt([]byte("A"), 0)
		r.NoError(err)
		r.Equal("A.b.c.d.e", contents(t, r.path))
	})
}

func TestRegularViewCostsNoMemory(t *testing.T) {
	oneNode.withFile(t, 1, create, "", func(r rank) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		huge := datatype.Must(datatype.Vector(1<<26, 1, 2, datatype.Byte))
		r.NoError(r.SetView(r.ctx, mpiio.View{Etype: datatype.Byte, Filetype: huge}))
		r.EqualValues(1<<27-2, r.value(r.ByteOffset(1<<26-1)))
		runtime.ReadMemStats(&after)
		r.Less(after.TotalAlloc-before.TotalAlloc, uint64(64<<10))
	})
}

func TestSparseCollectiveSkipsEmptyWindows(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		l.withFile(t, 3, create, "", func(r rank) {
			apart := datatype.Must(datatype.Resized(datatype.Byte, 0, 1<<33))
			r.NoError(r.SetView(r.ctx, mpiio.View{Displacement: int64(r.me), Etype: datatype.Byte, Filetype: apart}))
			r.moved(r.WriteAll(r.ctx, mpiio.Slice(pattern(r.me, 5))))
			got := make([]byte, 6)
			r.EqualValues(5, r.moved(r.ReadAtAll(r.ctx, 0, mpiio.Slice(got))))
			r.Equal(pattern(r.me, 5), got[:5])
			r.LessOrEqual(r.Stats().Rounds, int64(13))
		}, mpiio.WithInfo(mpiio.Info{"gompio_algorithm": "two_phase"}))
	})
}

func TestPointerTakesNegativeDisplacements(t *testing.T) {
	path := oneNode.withFile(t, 1, create, "", func(r rank) {
		data := []byte("abcde")
		backwards := datatype.Must(datatype.Vector(3, 1, -2, datatype.Byte))
		r.EqualValues(3, r.moved(r.Write(r.ctx, mpiio.Pointer(unsafe.Pointer(&data[4]), 1, backwards))))
		r.ErrorIs(failure(r.Write(r.ctx, mpiio.Typed(data, 1, backwards))), mpiio.ErrBuffer)
	})
	assert.Equal(t, "eca", contents(t, path))
}

func TestRefusedViewLeavesTheOldOne(t *testing.T) {
	indexed := func(displacements ...int64) *datatype.Type {
		return datatype.Must(datatype.IndexedBlock(1, displacements, datatype.Int))
	}
	oneNode.withFile(t, 2, create, "", func(r rank) {
		r.interleave(2)
		old := r.View()
		for view, class := range map[mpiio.View]mpiio.Class{
			{Etype: datatype.Int}:                                                                  mpiio.ErrType,
			{Etype: datatype.Int, Filetype: datatype.Short}:                                        mpiio.ErrArg,
			{Etype: datatype.Int, Filetype: indexed(1, 0)}:                                         mpiio.ErrIO,
			{Etype: datatype.Int, Filetype: indexed(1, 1)}:                                         mpiio.ErrIO,
			{Etype: datatype.Int, Filetype: indexed(-1, 1)}:                                        mpiio.ErrIO,
			{Displacement: -4, Etype: datatype.Int, Filetype: datatype.Int}:                        mpiio.ErrArg,
			{Displacement: mpiio.DisplacementCurrent, Etype: datatype.Int, Filetype: datatype.Int}: mpiio.ErrArg,
			{Etype: datatype.Int, Filetype: datatype.Int, Datarep: "xdr"}:                          mpiio.ErrUnsupportedDatarep,
		} {
			if r.me == 1 {
				r.ErrorIs(r.SetView(r.ctx, view), class)
			} else {
				r.ErrorContains(r.SetView(r.ctx, mpiio.View{Etype: datatype.Int, Filetype: datatype.Int}), "rank 1")
			}
			r.Equal(old, r.View())
		}
	})
}

func TestSequentialFileContinuesAtTheSharedPointer(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		path := l.withFile(t, 2, mpiio.WriteOnly|mpiio.Sequential|mpiio.Append, "old", func(r rank) {
			r.moved(r.WriteShared(r.ctx, text("-")))
			r.ErrorIs(failure(r.Write(r.ctx, text("x"))), mpiio.ErrUnsupportedOperation)
			r.NoError(r.SetView(r.ctx, mpiio.View{Displacement: mpiio.DisplacementCurrent, Etype: datatype.Short, Filetype: datatype.Short}))
			r.EqualValues(5, r.View().Displacement)
			r.moved(r.WriteOrdered(r.ctx, mpiio.Slice(pattern(r.me, 2))))
		})
		assert.Equal(t, "old--aabb", contents(t, path))
	})
}

func TestOneSplitCollectiveAtATime(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		l.withFile(t, 2, create, "0123456789", func(r rank) {
			r.ErrorContains(failure(r.ReadAllEnd(r.ctx)), "read_all_end")
			got := make([]byte, 16)
			r.NoError(r.ReadAllBegin(r.ctx, mpiio.Slice(got)))
			r.ErrorIs(r.WriteAllBegin(r.ctx, text("x")), mpiio.ErrIO)
			r.ErrorIs(failure(r.WriteAllEnd(r.ctx)), mpiio.ErrIO)
			r.EqualValues(10, r.moved(r.ReadAllEnd(r.ctx)))
			r.EqualValues(10, r.value(r.Position()))
		})
	})
}

func TestStreamEndsInsideAnEtype(t *testing.T) {
	oneNode.withFile(t, 1, create, "0123456789", func(r rank) {
		r.NoError(r.SetView(r.ctx, mpiio.View{Etype: datatype.Int32, Filetype: datatype.Int32}))
		var copied strings.Builder
		r.EqualValues(10, r.value(io.Copy(&copied, io.LimitReader(r.Stream(r.ctx), 100))))
		r.Equal("0123456789", copied.String())
	})
}

func TestShortReadLeavesALaterSeekAlone(t *testing.T) {
	oneNode.withFile(t, 1, create, "0123456789", func(r rank) {
		r.NoError(r.ReadAllBegin(r.ctx, mpiio.Slice(make([]byte, 100))))
		r.value(r.Seek(500, io.SeekStart))
		r.EqualValues(10, r.moved(r.ReadAllEnd(r.ctx)))
		r.EqualValues(500, r.value(r.Position()))
	})
}
