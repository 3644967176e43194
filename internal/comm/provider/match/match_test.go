package match

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestQueueAgreesWithASlice(t *testing.T) {
	const keys = 5
	random := rand.New(rand.NewPCG(1, 2))
	var q Queue[int, int]
	var model []int
	for value := range 3000 {
		q.Push(value%keys, value)
		model = append(model, value)
		for random.IntN(3) > 0 {
			key := random.IntN(keys)
			i := slices.IndexFunc(model, func(v int) bool { return v%keys == key })
			peeked, _ := q.Peek(key)
			taken, found := q.Take(key)
			if require.Equal(t, i >= 0, found); found {
				require.Equal(t, []int{model[i], model[i]}, []int{peeked, taken})
				model = slices.Delete(model, i, i+1)
			}
		}
		if value%100 == 0 {
			q.Drop(func(_, v int) bool { return v%2 == 0 })
			model = slices.DeleteFunc(model, func(v int) bool { return v%2 == 0 })
		}
		require.True(t, slices.Equal(model, slices.Collect(q.Values())))
	}
}
