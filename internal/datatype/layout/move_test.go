package layout_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/datatype/layout"
)

// placed is a shape of some element, with the offset of each data byte worked out by formula.
type placed struct {
	layout.Stream
	offsets []int64
	memory  int64
}

func place(s shape, rows, run int64, element *datatype.Type) placed {
	t, at := s.make(rows, run, element)
	p := placed{Stream: streamOf(t, 0), offsets: make([]int64, 0, t.Size())}
	runs := collectRuns(streamOf(element, 0), 0, element.Size())
	for i := range rows * run {
		start := at(i) * extentOf(element)
		for _, r := range runs {
			for k := range r[1] {
				p.offsets = append(p.offsets, start+r[0]+k)
			}
		}
	}
	p.memory = slices.Max(p.offsets) + 1
	return p
}

var background = noise(1, 4<<20)

func checkCopy(t *testing.T, to, from placed, pos, n int64, name string) {
	t.Helper()
	src, dst := background[:from.memory], slices.Clone(background[1:][:to.memory])
	want := slices.Clone(dst)
	for i := pos; i < pos+n; i++ {
		want[to.offsets[i]] = src[from.offsets[i]]
	}
	layout.Copy(dst, to.Stream, pos, src, from.Stream, pos, n)
	require.True(t, bytes.Equal(want, dst), "%s: %d bytes from %d", name, n, pos)
}

func TestEveryPairOfShapes(t *testing.T) {
	layout.EachKernel(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(5, 6))
		for _, element := range []*datatype.Type{datatype.Short, datatype.Float, datatype.Double, bytesOf(16), bytesOf(24), record, longRecord} {
			for _, size := range [][2]int64{{2, 3}, {162, 2}, {48, 9}, {70, 40}, {3, 300}, {9, 2200 / element.Size()}} {
				var padded, dense []placed
				for _, s := range shapes {
					padded, dense = append(padded, place(s, size[0], size[1], element)), append(dense, place(s, size[0], size[1], bytesOf(element.Size())))
				}
				for i, one := range padded {
					for j, other := range dense {
						name := fmt.Sprint(shapes[i].name, " and ", shapes[j].name, size, element)
						pos, n := int64(0), int64(len(one.offsets))
						if j > 0 && random.IntN(2) == 0 {
							pos = random.Int64N(n / 2)
							n -= pos + random.Int64N(n/2)
						}
						checkCopy(t, one, other, pos, n, name)
						checkCopy(t, other, one, pos, n, name)
					}
				}
			}
		}
	})
}

func TestEveryRunLength(t *testing.T) {
	layout.EachKernel(t, func(t *testing.T) {
		for length := int64(1); length <= 200; length++ {
			dense := place(shapeNamed("dense"), 20, 2, bytesOf(length))
			for _, name := range []string{"strided", "shuffled", "ragged"} {
				p := place(shapeNamed(name), 20, 2, must(datatype.Resized(bytesOf(length), 0, length+length%2)))
				checkCopy(t, p, dense, 0, 40*length, name)
				checkCopy(t, dense, p, 0, 40*length, name)
			}
		}
	})
}

func TestMoreRowsThanOneCallOfAKernelTakes(t *testing.T) {
	for _, element := range []*datatype.Type{datatype.Float, record, bytesOf(65)} {
		dense := place(shapeNamed("dense"), 6000, 2, bytesOf(element.Size()))
		for _, s := range shapes {
			p := place(s, 6000, 2, element)
			checkCopy(t, p, dense, 0, int64(len(p.offsets)), s.name)
			checkCopy(t, dense, p, 0, int64(len(p.offsets)), s.name)
		}
	}
}

func TestLongRunsAtEveryAlignment(t *testing.T) {
	for skew := range int64(300) {
		length := 16380 + skew
		if skew%100 == 99 {
			length += 3 << 20
		}
		got, want := make([]byte, length+128), make([]byte, length+128)
		copy(want[skew%64:], background[3:][:length])
		layout.Copy(got, layout.Dense(skew%64), 0, background, layout.Dense(3), 0, length)
		require.True(t, bytes.Equal(want, got), length)
	}
}

// guarded returns n bytes that end at a page without access, and that page.
func guarded(t *testing.T, n int64) (data, withGuard []byte) {
	t.Helper()
	page := int64(unix.Getpagesize())
	size := (n + page - 1) / page * page
	all, err := unix.Mmap(-1, 0, int(size+page), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, unix.Munmap(all)) })
	require.NoError(t, unix.Mprotect(all[size:], unix.PROT_NONE))
	return all[size-n : size], all[size-n:]
}

func TestKernelsStayInBoundsAndTheirFaultsAreRecoverable(t *testing.T) {
	layout.EachKernel(t, func(t *testing.T) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		for _, element := range []*datatype.Type{datatype.Float, bytesOf(7), bytesOf(16), bytesOf(40), record, longRecord} {
			for _, s := range shapes {
				p := place(s, 34, 18, element) // When dense, the larger elements make one long run.
				mem, withGuard := guarded(t, p.memory)
				packed, _ := guarded(t, int64(len(p.offsets)))
				assert.NotPanics(t, func() { p.Pack(packed, mem, 0) }, s.name)
				assert.NotPanics(t, func() { p.Unpack(mem, packed, 0) }, s.name)
				p.Origin++
				assert.Panics(t, func() { p.Pack(packed, withGuard, 0) }, s.name)
				assert.Panics(t, func() { p.Unpack(withGuard, packed, 0) }, s.name)
			}
		}
	})
}

func TestSpansOfLongUnorderedLayouts(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	order, lengths, members := shuffled(700), make([]int64, 700), make([]*datatype.Type, 700)
	for i := range order {
		order[i], lengths[i], members[i] = 100*order[i], 1+random.Int64N(3), must(datatype.Vector(17+int64(i%3), 1, 2, datatype.Byte))
	}
	for _, unordered := range []*datatype.Type{
		must(datatype.HIndexedBlock(1, order, record)), must(datatype.HIndexed(lengths, order, datatype.Int)), must(datatype.Struct(lengths, order, members)),
	} {
		var offsets []int64
		for offset, length := range unordered.Runs() {
			for i := range length {
				offsets = append(offsets, offset+i)
			}
		}
		s := streamOf(unordered, 0)
		for range 300 {
			pos := random.Int64N(unordered.Size())
			wanted := offsets[pos : pos+1+random.Int64N(unordered.Size()-pos)]
			lo, hi, _ := s.Span(pos, int64(len(wanted)))
			require.Equal(t, []int64{slices.Min(wanted), slices.Max(wanted) + 1}, []int64{lo, hi})
			limit := wanted[random.IntN(len(wanted))]
			require.EqualValues(t, slices.IndexFunc(wanted, func(offset int64) bool { return offset >= limit }), s.FirstBeyond(limit, pos, int64(len(wanted))))
		}
	}
}
