// Package match pairs messages with receives by MPI's rule: the oldest with an equal envelope.
package match

import (
	"iter"
	"slices"
)

// Envelope tells apart the messages from one rank.
type Envelope struct {
	Channel uint64
	Tag     int32
}

// Queue keeps values in order, under keys. Finding one costs its distance from the front.
type Queue[K comparable, V any] struct {
	entries []entry[K, V]
	front   int
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

// Push adds a value at the back.
func (q *Queue[K, V]) Push(key K, value V) {
	if len(q.entries) == cap(q.entries) && q.front > len(q.entries)/2 {
		q.entries, q.front = slices.Delete(q.entries, 0, q.front), 0
	}
	q.entries = append(q.entries, entry[K, V]{key, value})
}

// Peek returns the oldest value under key.
func (q *Queue[K, V]) Peek(key K) (value V, found bool) {
	for _, e := range q.entries[q.front:] {
		if e.key == key {
			return e.value, true
		}
	}
	return value, false
}

// Take removes and returns the oldest value under key.
func (q *Queue[K, V]) Take(key K) (value V, found bool) {
	live := q.entries[q.front:]
	for i, e := range live {
		if e.key == key {
			copy(live[1:i+1], live[:i])
			clear(live[:1])
			if q.front++; q.front == len(q.entries) {
				q.entries, q.front = q.entries[:0], 0
			}
			return e.value, true
		}
	}
	return value, false
}

// Drop removes those that match.
func (q *Queue[K, V]) Drop(matches func(K, V) bool) {
	kept := slices.DeleteFunc(q.entries[q.front:], func(e entry[K, V]) bool { return matches(e.key, e.value) })
	q.entries = q.entries[:q.front+len(kept)]
}

// Values goes through the values, oldest first.
func (q *Queue[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, e := range q.entries[q.front:] {
			if !yield(e.value) {
				return
			}
		}
	}
}
