package typetest

import (
	"cmp"

	"github.com/gompio/gompio/datatype"
)

// blocks is the model of every constructor that places blocks of one old type.
func blocks(lengths, displacements []int64, inBytes bool) func([]Map) Map {
	return func(olds []Map) (m Map) {
		_, unit := olds[0].Extent()
		if inBytes {
			unit = 1
		}
		for i, length := range lengths {
			m.place(olds[0], displacements[i]*unit, length)
		}
		return m
	}
}

func (g generator) coin() bool { return g.number(0, 1) == 1 }

func (g generator) contiguous(old Case) Case {
	count := g.count(old)
	t := datatype.Must(datatype.Contiguous(count, old.Type))
	return derived(t, []Case{old}, blocks([]int64{count}, []int64{0}, false), "contiguous", count)
}

func (g generator) vector(old Case) Case {
	count, length, inBytes := g.count(old), g.count(old), g.coin()
	stride := g.after(length*g.unit(old, inBytes), inBytes)
	var lengths, displacements []int64
	for i := range count {
		lengths, displacements = append(lengths, length), append(displacements, i*stride)
	}
	name, construct := "vector", datatype.Vector
	if inBytes {
		name, construct = "hvector", datatype.HVector
	}
	t := datatype.Must(construct(count, length, stride, old.Type))
	return derived(t, []Case{old}, blocks(lengths, displacements, inBytes), name, count, length, stride)
}

func (g generator) indexed(old Case) Case {
	count, length, inBytes, equal := g.count(old), g.number(0, 3), g.coin(), g.coin()
	var lengths, displacements []int64
	var end int64
	for range count {
		if !equal {
			length = (1 + g.number(0, 5)) % 6
		}
		displacement := g.after(end, inBytes)
		lengths, displacements = append(lengths, length), append(displacements, displacement)
		end = displacement + length*g.unit(old, inBytes)
	}
	prefix, varying, fixed := "", datatype.Indexed, datatype.IndexedBlock
	if inBytes {
		prefix, varying, fixed = "h", datatype.HIndexed, datatype.HIndexedBlock
	}
	olds, model := []Case{old}, blocks(lengths, displacements, inBytes)
	if equal {
		return derived(datatype.Must(fixed(length, displacements, old.Type)), olds, model, prefix+"indexed_block", count, length, displacements)
	}
	return derived(datatype.Must(varying(lengths, displacements, old.Type)), olds, model, prefix+"indexed", count, lengths, displacements)
}

func (g generator) structure(first Case, depth int) Case {
	olds := []Case{first}
	for range 3 - g.number(0, 3) {
		next := first
		if g.coin() {
			next = g.nested(int(g.number(0, int64(depth))))
		}
		if !g.Portable || (next.Native.lowers == nil) == (first.Native.lowers == nil) {
			olds = append(olds, next)
		}
	}
	var lengths, displacements []int64
	var types []*datatype.Type
	var end int64
	for _, old := range olds {
		length, displacement := (1+g.number(0, 3))%4, g.after(end, true)
		lengths, displacements, types = append(lengths, length), append(displacements, displacement), append(types, old.Type)
		end = displacement + length*g.unit(old, true)
	}
	return derived(datatype.Must(datatype.Struct(lengths, displacements, types)), olds, func(olds []Map) (m Map) {
		for i, old := range olds {
			m.place(old, displacements[i], lengths[i])
		}
		return m
	}, "struct", len(olds), lengths, displacements)
}

func (g generator) resized(old Case) Case {
	_, reach := old.Native.TrueExtent()
	lowerBound, extent := g.after(0, true), g.after(reach, true)
	return derived(datatype.Must(datatype.Resized(old.Type, lowerBound, extent)), []Case{old}, func(olds []Map) Map {
		return olds[0].resized(lowerBound, extent)
	}, "resized", lowerBound, extent)
}

// sizes returns the dimensions of an array small enough to model.
func (g generator) sizes(old Case) (sizes []int64) {
	room := int64(maxElements / max(len(old.Native.Elements), len(old.Native.lowers), 1))
	for range g.number(1, 3) {
		size := min(room, 1+(5+g.number(0, 24))%25)
		sizes, room = append(sizes, size), room/size
	}
	return sizes
}

func (g generator) subarray(old Case) Case {
	sizes, order := g.sizes(old), datatype.Order(g.number(0, 1))
	var subsizes, starts []int64
	for _, size := range sizes {
		cut := g.number(0, size)
		subsizes, starts = append(subsizes, size-cut), append(starts, g.number(0, cut))
	}
	return derived(datatype.Must(datatype.Subarray(sizes, subsizes, starts, order, old.Type)), []Case{old}, func(olds []Map) Map {
		return array(olds[0], sizes, order == datatype.OrderFortran, func(d int, index int64) bool {
			return starts[d] <= index && index < starts[d]+subsizes[d]
		})
	}, "subarray", len(sizes), sizes, subsizes, starts, order)
}

func (g generator) darray(old Case) Case {
	sizes, order := g.sizes(old), datatype.Order(g.number(0, 1))
	var dims []datatype.Dimension
	var numbers, blockLengths, coordinates []int64
	ranks, rank := 1, 0
	for _, size := range sizes {
		dim, block := g.dimension(size)
		coordinate := g.number(0, int64(dim.Ranks)-1)
		ranks, rank = ranks*dim.Ranks, rank*dim.Ranks+int(coordinate)
		dims, blockLengths, coordinates = append(dims, dim), append(blockLengths, block), append(coordinates, coordinate)
		numbers = append(numbers, size, int64(dim.Distribution), dim.Block, int64(dim.Ranks))
	}
	return derived(datatype.Must(datatype.Darray(ranks, rank, dims, order, old.Type)), []Case{old}, func(olds []Map) Map {
		return array(olds[0], sizes, order == datatype.OrderFortran, func(d int, index int64) bool {
			return index/blockLengths[d]%int64(dims[d].Ranks) == coordinates[d]
		})
	}, "darray", ranks, rank, len(dims), numbers, order)
}

// dimension also returns the length of a block, with the default filled in.
func (g generator) dimension(size int64) (datatype.Dimension, int64) {
	ranks := 1 + g.number(1, 3)%3
	dim := datatype.Dimension{Size: size, Ranks: int(ranks)}
	switch g.number(0, 2) {
	case 0:
		dim.Distribution, dim.Block = datatype.DistributeCyclic, g.number(0, 4)
		return dim, cmp.Or(dim.Block, 1)
	case 1:
		least := (size + ranks - 1) / ranks
		dim.Distribution, dim.Block = datatype.DistributeBlock, g.number(0, 1)*g.number(least, size)
		return dim, cmp.Or(dim.Block, least)
	}
	dim.Distribution, dim.Ranks = datatype.DistributeNone, 1
	return dim, size
}
