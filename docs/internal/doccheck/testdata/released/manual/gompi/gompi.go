// Package gompi stands in for github.com/sbromberger/gompi v0.2, which needs a C MPI, so that the
// adapter in the documentation is compiled and run. It has the same signatures, over channels.
package gompi

import "slices"

// Communicator is one rank's end of a world.
type Communicator struct {
	rank  int
	pipes [][]chan []byte // by sender and receiver
}

// Status is what a receive returns.
type Status struct{}

// NewWorld returns every rank's communicator.
func NewWorld(size int) []*Communicator {
	pipes, world := make([][]chan []byte, size), make([]*Communicator, size)
	for rank := range world {
		for range size {
			pipes[rank] = append(pipes[rank], make(chan []byte))
		}
		world[rank] = &Communicator{rank, pipes}
	}
	return world
}

// Rank returns the caller's rank.
func (c *Communicator) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Communicator) Size() int { return len(c.pipes) }

// SendBytes waits for the matching receive.
func (c *Communicator) SendBytes(data []byte, to, _ int) { c.pipes[c.rank][to] <- slices.Clone(data) }

// RecvPreallocBytes fills buf with the next message from a rank.
func (c *Communicator) RecvPreallocBytes(buf []byte, from, _ int) Status {
	copy(buf, <-c.pipes[from][c.rank])
	return Status{}
}
