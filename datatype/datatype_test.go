package datatype_test

import (
	"math"
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/testutil/typetest"
)

var must = datatype.Must

func pair(a, b int64) [2]int64 { return [2]int64{a, b} }

func runsOf(t *datatype.Type) (runs [][2]int64) {
	for offset, length := range t.Runs() {
		runs = append(runs, pair(offset, length))
	}
	return runs
}

func structOf(displacements []int64, types ...*datatype.Type) (*datatype.Type, error) {
	lengths := make([]int64, len(types))
	for i := range lengths {
		lengths[i] = 1
	}
	return datatype.Struct(lengths, displacements, types)
}

func TestAgreesWithModel(t *testing.T) {
	typetest.Check(t, func(t *rapid.T) {
		for range 10 {
			c := typetest.Types(typetest.Options{}).Draw(t, "type")
			require.Equal(t, c.Native.Size(), c.Type.Size())
			require.Equal(t, pair(c.Native.Extent()), pair(c.Type.Extent()))
			require.Equal(t, pair(c.Native.TrueExtent()), pair(c.Type.TrueExtent()))
			require.Equal(t, typetest.Runs(c.Native.Offsets()), runsOf(c.Type))
		}
	})
}

func TestBounds(t *testing.T) {
	padded := must(structOf([]int64{0, 8}, datatype.Double, datatype.Char))
	marked := must(datatype.Resized(datatype.Int, -3, 9))
	nothing := must(datatype.Contiguous(0, datatype.Double))
	for name, test := range map[string]struct {
		t    *datatype.Type
		want [2]int64
	}{
		"a struct is padded":            {padded, pair(0, 16)},
		"so is an unaligned hvector":    {must(datatype.HVector(2, 1, 5, datatype.Int)), pair(0, 12)},
		"a negative stride":             {must(datatype.Vector(3, 1, -2, padded)), pair(-64, 80)},
		"markers repeat":                {must(datatype.Contiguous(2, marked)), pair(-3, 18)},
		"markers are sticky":            {must(structOf([]int64{0, 100}, marked, datatype.Double)), pair(-3, 9)},
		"a negative extent":             {must(datatype.Contiguous(3, must(datatype.Resized(datatype.Int, 6, -9)))), pair(-12, 9)},
		"a zero extent":                 {must(datatype.Contiguous(3, must(datatype.Resized(datatype.Int, 0, 0)))), pair(0, 0)},
		"an empty block has no say":     {must(datatype.Indexed([]int64{0, 1, 0}, []int64{-9, 2, math.MaxInt64}, datatype.Int)), pair(8, 4)},
		"an empty member has no say":    {must(structOf([]int64{1, 50}, datatype.Char, nothing)), pair(1, 1)},
		"markers need no data":          {must(datatype.Contiguous(2, must(datatype.Resized(nothing, 0, 5)))), pair(0, 10)},
		"a subarray spans its array":    {must(datatype.Subarray([]int64{10, 10}, []int64{5, 10}, []int64{5, 0}, datatype.OrderFortran, datatype.Double)), pair(0, 800)},
		"an idle rank's darray as well": {must(datatype.Darray(4, 3, []datatype.Dimension{{Size: 2, Ranks: 4}}, datatype.OrderC, datatype.Int)), pair(0, 8)},
	} {
		assert.Equal(t, test.want, pair(test.t.Extent()), name)
	}
}

func errorOf(_ *datatype.Type, err error) error { return err }

func TestInvalidArguments(t *testing.T) {
	one, two := []int64{1}, []int64{1, 2}
	darray := func(ranks, rank int, dim datatype.Dimension) error {
		return errorOf(datatype.Darray(ranks, rank, []datatype.Dimension{dim}, datatype.OrderC, datatype.Int))
	}
	for cause, err := range map[string]error{
		"count -1 is negative":        errorOf(datatype.Contiguous(-1, datatype.Int)),
		"old type is nil":             errorOf(datatype.Contiguous(1, nil)),
		"dup: the old type":           errorOf(datatype.Dup(new(datatype.Type))),
		"block length -2 is negative": errorOf(datatype.HVector(1, -2, 1, datatype.Int)),
		"block length -3 is negative": errorOf(datatype.IndexedBlock(-3, one, datatype.Int)),
		"but 2 displacements":         errorOf(datatype.Indexed(one, two, datatype.Int)),
		"block 1 has the negative":    errorOf(datatype.HIndexed([]int64{1, -1}, two, datatype.Int)),
		"but 0 types":                 errorOf(datatype.Struct(one, one, nil)),
		"type 0 is nil":               errorOf(structOf(one, nil)),
		"at least one dimension":      errorOf(datatype.Subarray(nil, nil, nil, datatype.OrderC, datatype.Int)),
		"2 subsizes":                  errorOf(datatype.Subarray(one, two, one, datatype.OrderC, datatype.Int)),
		"do not lie within 1":         errorOf(datatype.Subarray(one, one, one, datatype.OrderC, datatype.Int)),
		"unknown array order":         errorOf(datatype.Subarray(one, one, []int64{0}, 7, datatype.Int)),
		"rank 2 is not among":         darray(2, 2, datatype.Dimension{Size: 4, Ranks: 2}),
		"do not multiply to 4":        darray(4, 0, datatype.Dimension{Size: 4, Ranks: 2}),
		"do not multiply to 1":        darray(1, 0, datatype.Dimension{Size: 4}),
		"do not cover 5":              darray(2, 0, datatype.Dimension{Size: 5, Block: 2, Ranks: 2}),
		"not distributed":             darray(2, 0, datatype.Dimension{Size: 5, Distribution: datatype.DistributeNone, Ranks: 2}),
		"size -1":                     darray(1, 0, datatype.Dimension{Size: -1, Ranks: 1}),
		"unknown distribution":        darray(1, 0, datatype.Dimension{Size: 1, Distribution: 9, Ranks: 1}),
	} {
		require.ErrorIs(t, err, datatype.ErrInvalid, cause)
		assert.ErrorContains(t, err, cause)
	}
}

func TestOverflow(t *testing.T) {
	const most = math.MaxInt64
	huge := []int64{1 << 32, 1 << 32}
	for i, err := range []error{
		errorOf(datatype.Contiguous(1<<61, datatype.Int)),
		errorOf(datatype.Vector(2, 1, 1<<61, datatype.Int)),
		errorOf(datatype.HVector(1<<32, 1<<32, 0, datatype.Byte)),
		errorOf(datatype.HVector(3, 1, -1<<62, datatype.Byte)),
		errorOf(datatype.HIndexedBlock(1, []int64{most}, datatype.Byte)),
		errorOf(datatype.HIndexedBlock(1, []int64{0, -1 << 62, 1 << 62}, datatype.Byte)),
		errorOf(datatype.HIndexedBlock(1<<62, []int64{0, 0}, datatype.Byte)),
		errorOf(structOf([]int64{0, most - 1}, datatype.Double, datatype.Char)),
		errorOf(datatype.Resized(datatype.Int, 1, most)),
		errorOf(datatype.Contiguous(2, must(datatype.Resized(datatype.Int, 0, 1<<62)))),
		errorOf(datatype.Subarray(huge, []int64{1, 1}, []int64{0, 0}, datatype.OrderC, datatype.Byte)),
	} {
		require.ErrorIs(t, err, datatype.ErrOverflow, "case %d", i)
	}
	assert.EqualValues(t, most, must(datatype.Contiguous(most, datatype.Byte)).Size())
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestRegularTypesStayCompact(t *testing.T) {
	cyclic := datatype.Dimension{Size: 1<<26 + 1, Distribution: datatype.DistributeCyclic, Block: 3, Ranks: 2}
	assert.Less(t, allocatedBy(func() {
		assert.EqualValues(t, 1<<26, must(datatype.Vector(1<<26, 1, 2, datatype.Byte)).Size())
		assert.Greater(t, must(datatype.Darray(4, 3, []datatype.Dimension{cyclic, cyclic}, datatype.OrderC, datatype.Int)).Size(), int64(1<<51))
	}), uint64(32<<10))
}

func TestSharedChildrenAreNotExpanded(t *testing.T) {
	tree := datatype.Byte
	assert.Less(t, allocatedBy(func() {
		for range 30 {
			_, extent := tree.Extent()
			tree = must(structOf([]int64{0, extent + 1, 2*extent + 3}, tree, tree, tree))
		}
	}), uint64(1<<20))
	assert.EqualValues(t, math.Pow(3, 30), tree.Size())
	assert.Less(t, len(tree.String()), 300)
}

func TestDepthLimit(t *testing.T) {
	nested := datatype.DoubleInt
	for range datatype.MaxDepth {
		nested = must(datatype.Contiguous(1, nested))
	}
	require.ErrorIs(t, errorOf(datatype.Contiguous(1, nested)), datatype.ErrTooDeep)
}

func TestNamed(t *testing.T) {
	for _, name := range []string{"MPI_INT", "int", "Mpi_Int"} {
		found, _ := datatype.Named(name)
		assert.Same(t, datatype.Int, found)
	}
	_, ok := datatype.Named("MPI_UB")
	assert.False(t, ok)
}

func TestOf(t *testing.T) {
	type celsius float32
	type record struct {
		_     int16
		Flag  bool
		Cells [2]struct {
			Heat celsius
			Kind uint8
		}
		ID int
		_  [3]byte
	}
	got := must(datatype.Of[record]())
	assert.Equal(t, [][2]int64{{2, 1}, {4, 5}, {12, 5}, {24, 8}}, runsOf(got))
	assert.Equal(t, pair(0, int64(unsafe.Sizeof(record{}))), pair(got.Extent()))
	assert.Same(t, datatype.Float32, must(datatype.Of[celsius]()))
	assert.Zero(t, testing.AllocsPerRun(10, func() { must(datatype.Of[record]()) }))

	err := errorOf(datatype.Of[struct{ Names [2]string }]())
	require.ErrorIs(t, err, datatype.ErrInvalid)
	assert.ErrorContains(t, err, "field Names")
}
