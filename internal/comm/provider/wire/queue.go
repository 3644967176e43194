package wire

import (
	"math/bits"
	"slices"
	"sync"
)

// queue keeps items in order. Removal costs the item's distance from the front.
type queue[T any] struct {
	items []T
	front int
}

func (q *queue[T]) all() []T { return q.items[q.front:] }

func (q *queue[T]) push(item T) {
	if len(q.items) == cap(q.items) && q.front > len(q.items)/2 {
		q.items, q.front = slices.Delete(q.items, 0, q.front), 0
	}
	q.items = append(q.items, item)
}

func (q *queue[T]) remove(i int) {
	all := q.all()
	copy(all[1:i+1], all[:i])
	clear(all[:1])
	if q.front++; q.front == len(q.items) {
		q.items, q.front = q.items[:0], 0
	}
}

// take removes and returns the first item that matches.
func (q *queue[T]) take(matches func(T) bool) (item T, found bool) {
	for i, item := range q.all() {
		if matches(item) {
			q.remove(i)
			return item, true
		}
	}
	return item, false
}

func (q *queue[T]) drop(matches func(T) bool) {
	q.items = q.items[:q.front+len(slices.DeleteFunc(q.all(), matches))]
}

// spareBuffers holds copies of early messages by the power of two of their capacity.
var spareBuffers [bits.UintSize]sync.Pool

func copyOf(data []byte) *[]byte {
	class := bits.Len(uint(max(len(data), messageOverhead) - 1))
	buffer, ok := spareBuffers[class].Get().(*[]byte)
	if !ok {
		buffer = new(make([]byte, 0, 1<<class))
	}
	*buffer = append((*buffer)[:0], data...)
	return buffer
}

func recycle(buffer *[]byte) { spareBuffers[bits.Len(uint(cap(*buffer)-1))].Put(buffer) }
