package mpiio_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

var errNegative = errors.New("digits cannot hold a negative number")

// registerDigits keeps each int32 as three decimal digits.
var registerDigits = sync.OnceValue(func() error {
	return mpiio.RegisterDatarep("Digits", mpiio.Datarep{
		Extent: func(*datatype.Type) (int64, error) { return 3, nil },
		Write: eachNumber(func(number, digits []byte) error {
			n := int32(binary.NativeEndian.Uint32(number))
			if n < 0 {
				return errNegative
			}
			copy(digits, fmt.Sprintf("%03d", n))
			return nil
		}),
		Read: eachNumber(func(number, digits []byte) error {
			n, err := strconv.Atoi(string(digits))
			binary.NativeEndian.PutUint32(number, uint32(n))
			return err
		}),
	})
})

func eachNumber(convert func(number, digits []byte) error) func(context.Context, mpiio.Buffer, []byte, int64, int64) error {
	return func(_ context.Context, memory mpiio.Buffer, file []byte, position, count int64) error {
		for _, run := range memory.Elements(position, count) {
			for number := range slices.Chunk(run, 4) {
				if err := convert(number, file[:3]); err != nil {
					return err
				}
				file = file[3:]
			}
		}
		return nil
	}
}

func TestElementsFollowTheDatatype(t *testing.T) {
	// Each item is two adjacent bytes, a hole, a byte and a short.
	item := datatype.Must(datatype.Struct([]int64{2, 1, 1}, []int64{0, 3, 4}, []*datatype.Type{datatype.Byte, datatype.Byte, datatype.Short}))
	buffer := mpiio.Typed([]byte("ab.cdeAB.CDE"), 2, item)
	runs := func(position, count int64) (runs []string) {
		for basic, run := range buffer.Elements(position, count) {
			runs = append(runs, fmt.Sprintf("%v %s", basic, run))
		}
		return runs
	}
	assert.Equal(t, []string{"MPI_BYTE b", "MPI_BYTE c", "MPI_SHORT de", "MPI_BYTE AB"}, runs(1, 5))
	assert.Equal(t, []string{"MPI_SHORT DE"}, runs(7, 1))
	assert.Empty(t, runs(7, 2))
	assert.Empty(t, runs(-1, 2))
}

func TestUserRepresentationServesEveryCall(t *testing.T) {
	require.NoError(t, registerDigits())
	// Windows and buffers end in the middle of elements.
	info := mpiio.WithInfo(mpiio.Info{"cb_buffer_size": "7", "ind_wr_buffer_size": "4", "ind_rd_buffer_size": "2"})
	for _, call := range accessCalls {
		path := twoNodes.withFile(t, 2, create, "", func(r rank) {
			view := mpiio.View{Etype: datatype.Int32, Filetype: datatype.Int32, Datarep: "DIGITS"}
			mine := []int32{10, 30, 50}
			if r.me == 1 {
				mine = []int32{20, 40, 60}
			}
			if !call.shared {
				view.Filetype = datatype.Must(datatype.Subarray([]int64{2}, []int64{1}, []int64{int64(r.me)}, datatype.OrderC, datatype.Int32))
			} else if mine = []int32{10, 20, 30, 40, 50, 60}; r.me == 1 {
				mine = []int32{}
			}
			r.NoError(r.SetView(r.ctx, view))
			r.EqualValues(3, r.value(r.TypeExtent(datatype.Int32)))
			r.EqualValues(4*len(mine), r.moved(call.write(r.File, r.ctx, mpiio.Slice(mine))))
			r.NoError(r.SetView(r.ctx, view))
			got := make([]int32, 2*len(mine))
			r.EqualValues(4*len(mine), r.moved(call.read(r.File, r.ctx, mpiio.Slice(got))), call.name)
			r.Equal(mine, got[:len(mine)])
		}, info)
		assert.Equal(t, "010020030040050060", contents(t, path), call.name)
	}
}

func TestConversionFailureReachesAllRanks(t *testing.T) {
	require.NoError(t, registerDigits())
	for _, algorithm := range []string{"two_phase", "independent"} {
		oneNode.withFile(t, 2, create, "", func(r rank) {
			r.NoError(r.SetView(r.ctx, mpiio.View{Etype: datatype.Int32, Filetype: datatype.Int32, Datarep: "digits"}))
			_, err := r.WriteOrdered(r.ctx, mpiio.Slice([]int32{int32(-r.me)}))
			r.ErrorIs(err, mpiio.ErrConversion)
			r.ErrorContains(err, errNegative.Error())

			r.NoError(r.SetView(r.ctx, mpiio.View{Etype: datatype.Long, Filetype: datatype.Long, Datarep: "external32"}))
			_, err = r.WriteOrdered(r.ctx, mpiio.Typed([]int64{int64(r.me) * math.MaxUint32}, 1, datatype.Long))
			r.ErrorIs(err, mpiio.ErrConversion, "a long that does not fit in 4 bytes is not cut")
		}, mpiio.WithInfo(mpiio.Info{"gompio_algorithm": algorithm}))
	}
}

func TestRegisterDatarepRefusals(t *testing.T) {
	extent := func(*datatype.Type) (int64, error) { return 1, nil }
	assert.ErrorIs(t, mpiio.RegisterDatarep("External32", mpiio.Datarep{Extent: extent}), mpiio.ErrDupDatarep)
	assert.ErrorIs(t, mpiio.RegisterDatarep("", mpiio.Datarep{Extent: extent}), mpiio.ErrArg)
	assert.ErrorIs(t, mpiio.RegisterDatarep("sizeless", mpiio.Datarep{}), mpiio.ErrArg)
}

func TestConvertedAccessLargerThanOneStage(t *testing.T) {
	const n = 2<<20 + 1000
	path := oneNode.withFile(t, 2, create, "", func(r rank) {
		column := datatype.Must(datatype.Subarray([]int64{2}, []int64{1}, []int64{int64(r.me)}, datatype.OrderC, datatype.Int64))
		r.NoError(r.SetView(r.ctx, mpiio.View{Etype: datatype.Int64, Filetype: column, Datarep: "external32"}))
		mine := make([]int64, n>>(12*r.me))
		for i := range mine {
			mine[i] = int64(i)
		}
		r.moved(r.WriteAll(r.ctx, mpiio.Slice(mine)))
		got := make([]int64, len(mine))
		r.EqualValues(8*len(mine), r.moved(r.ReadAtAll(r.ctx, 0, mpiio.Slice(got))))
		r.Equal(mine[len(mine)-100:], got[len(mine)-100:])
		r.EqualValues(2, r.Stats().TwoPhaseCalls)
	}, mpiio.WithInfo(mpiio.Info{"gompio_algorithm": "two_phase"}))
	stored := contents(t, path)
	assert.EqualValues(t, n-1, binary.BigEndian.Uint64([]byte(stored[16*(n-1):])))
}
