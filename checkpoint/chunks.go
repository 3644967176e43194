package checkpoint

import (
	"slices"

	"github.com/gompio/gompio/checkpoint/internal/box"
)

const (
	// A chunk of usualChunk bytes stays in the cache from its copy to its checksum.
	smallestChunk, usualChunk, largestChunk = 64 << 10, 1 << 20, 64 << 20
	// usualChunkCount bounds the index, for as long as chunks can grow instead.
	usualChunkCount = 1 << 18
)

// chunkShape chooses chunks that line up with the blocks as far as a regular grid can, so that few
// cells change ranks, and that nearly divide the array, since those at its edge are padded.
func chunkShape(shape []int, blocks []box.Box, size int) []int {
	// Each dimension is cut into about as many stretches as there are blocks, and each stretch into parts.
	stretches, parts, chunk := make([]int, len(shape)), slices.Repeat([]int{1}, len(shape)), make([]int, len(shape))
	for d, length := range shape {
		longest := 1
		for _, b := range blocks {
			if !b.Empty() {
				longest = max(longest, b.Count[d])
			}
		}
		stretches[d] = max((length+longest/2)/longest, 1)
	}
	bytes := func() int {
		for d, length := range shape {
			chunk[d] = max(box.Parts(length, stretches[d]*parts[d]), 1)
		}
		return box.Product(chunk) * size
	}
	least := min(box.Product(shape)*size/usualChunkCount, largestChunk/2)
	for d := len(shape) - 1; d >= 0; d-- {
		for stretches[d] > 1 && bytes() < max(smallestChunk, least) {
			stretches[d] /= 2
		}
	}
	most := max(usualChunk, 2*least)
	for bytes() > most {
		parts[longestSide(chunk)] *= 2
	}
	for d, length := range shape {
		layer := box.Product(chunk) / chunk[d] * size
		chunk[d] = leastPadded(length, chunk[d], max(least, smallestChunk)/2/layer, most/layer)
	}
	return chunk
}

// longestSide favours long rows, which copy faster.
func longestSide(chunk []int) int {
	const rowBonus = 8
	weighted := slices.Clone(chunk)
	weighted[len(chunk)-1] = box.Parts(weighted[len(chunk)-1], rowBonus)
	if slices.Max(weighted) == 1 {
		return len(chunk) - 1
	}
	return slices.Index(weighted, slices.Max(weighted))
}

// leastPadded returns the nearest side within bounds that pads a length by at most 2%, or else the best.
func leastPadded(length, side, shortest, longest int) int {
	padding := func(side int) int { return box.Parts(length, side)*side - length }
	best := side
	for distance := 1; distance <= 64 && padding(best)*50 > length; distance++ {
		for _, other := range []int{side - distance, side + distance} {
			if other > shortest && other <= longest && padding(other) < padding(best) {
				best = other
			}
		}
	}
	return best
}

// ownedChunks gives each chunk to the rank that holds the cell in its middle.
func ownedChunks(shape, chunk []int, block box.Box) box.Box {
	if block.Empty() {
		return block
	}
	// The chunks whose middle lies before a cell.
	before := func(d, cell int) int {
		if cell == shape[d] {
			return box.Parts(cell, chunk[d])
		}
		n := cell / chunk[d]
		if middle := (n*chunk[d] + min((n+1)*chunk[d], shape[d])) / 2; middle < cell {
			n++
		}
		return n
	}
	return block.Map(func(d, start, end int) (int, int) { return before(d, start), before(d, end) })
}

// rowChunk returns the shape of a chunk that is one stretch of a file in C order.
func rowChunk(shape []int, size int) []int {
	chunk, room := make([]int, len(shape)), smallestChunk/size
	for d, length := range slices.Backward(shape) {
		chunk[d] = max(min(length, room), 1)
		room /= max(length, 1)
	}
	return chunk
}

// slab returns a rank's share of a grid, such that each share is one stretch of it in C order.
func slab(shape []int, rank, ranks int) box.Box {
	parts := make([]int, len(shape))
	for d, length := range shape {
		parts[d] = max(min(length, ranks), 1)
		ranks /= parts[d]
	}
	if rank >= box.Product(parts) {
		return box.Whole(make([]int, len(shape)))
	}
	return cut(shape, parts, rank, 0).box()
}
