package layout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func height(l *Layout) (most int) {
	if l.kind != kindSequence {
		return 0
	}
	for _, p := range l.parts {
		most = max(most, height(p.layout))
	}
	return most + 1
}

func TestGrowingByPiecesGivesAShallowTree(t *testing.T) {
	grown := Element(4)
	for i := int64(1); i < 10_000; i++ {
		var b Builder
		b.Add(0, 1, 0, grown)
		b.Add(16*i+i%3, 1, 0, Element(4))
		var err error
		grown, err = b.Layout()
		require.NoError(t, err)
	}
	assert.EqualValues(t, 16*9998+9998%3, Stream{Tile: grown}.Offset(4*9998))
	assert.Less(t, height(grown), 25)
}

func TestEqualBlocksShareTheirDisplacements(t *testing.T) {
	squares := make([]int32, 100)
	for i := range int32(100) {
		squares[i] = i * i % 101
	}
	var b Builder
	at := NewNumbers(squares)
	b.AddEach(at, 8, Element(8))
	l, err := b.Layout()
	require.NoError(t, err)
	require.Equal(t, kindIndexed, l.kind)
	assert.Same(t, &at.narrow[0], &l.index[0])
}
