package checkpoint

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/checkpoint/internal/box"
)

func TestChunksAreFewAndBarelyPadded(t *testing.T) {
	for _, shape := range [][]int{{256, 256, 256}, {201, 199, 197}, {1000003}, {1000003, 3}, {3, 1009, 1013}, {4099, 4099, 4099}, {17, 17, 17, 17, 17}, {30011, 30011, 30011}} {
		for _, ranks := range []int{1, 2, 7, 64, 1000} {
			blocks := make([]box.Box, ranks)
			for rank := range blocks {
				blocks[rank] = cut(shape, grid(shape, ranks), rank, 0).box()
			}
			chunk := chunkShape(shape, blocks, 8)
			chunks, owned := box.Whole(shape).Tiles(chunk).Cells(), 0
			for _, b := range blocks {
				owned += ownedChunks(shape, chunk, b).Cells()
			}
			assert.Equal(t, chunks, owned)
			assert.LessOrEqual(t, 8*box.Product(chunk), largestChunk, "%v on %d: %v", shape, ranks, chunk)
			assert.GreaterOrEqual(t, 8*box.Product(chunk), smallestChunk/8, "%v on %d: %v", shape, ranks, chunk)
			assert.Less(t, float64(chunks*box.Product(chunk))/float64(box.Product(shape)), 1.12, "%v on %d: %v", shape, ranks, chunk)
		}
	}
}
