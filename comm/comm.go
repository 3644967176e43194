// Package comm gives a program its ranks, messages between them, and a few collectives.
//
// Call [Run] from main. It joins the job of the launcher that started the process, or else starts
// goroutine ranks. Tests use [RunLocal], and a program that already has an MPI binding uses [New].
//
// On gompio's own providers, a rank that dies, returns early or has its context cancelled does not
// hang the others: their calls return a [*RankError] that names it. The communicator is then
// unusable on every rank, while other communicators live on. Messages that the rank had sent still
// arrive, and the others have 0.3 s to finish a collective that it had completed.
//
// Two processes are on one node if the launcher says so and they have the same kernel, user, group
// and namespaces. The memory that they share has no name, so nothing is left after a kill. A rank
// holds at most 256 KiB from each peer that it has not asked for yet; past that, the sender waits.
package comm

import (
	"context"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
)

// Comm is one rank's end of a communicator. All its ranks make the same collective calls in the
// same order, one at a time; if they do not, the calls fail on all ranks. Except over a [Transport], Send and Recv may be called from several
// goroutines at once, and so may the collectives of different communicators.
type Comm group.Group

// RankError says which rank died, left, was cancelled or failed. It has the fields Rank int and
// Err error, and unwraps to Err.
type RankError = backend.RankError

// MaxTag is the largest tag, 32767. The smallest is 0.
const MaxTag = backend.MaxTag

// ErrTruncated is Recv's error for a message that is longer than its buffer. The message is
// consumed, and the communicator stays usable.
var ErrTruncated = backend.ErrTruncated

func (c *Comm) group() *group.Group { return (*group.Group)(c) }

// Rank returns the caller's rank, from 0.
func (c *Comm) Rank() int { return c.group().Rank() }

// Size returns the number of ranks.
func (c *Comm) Size() int { return c.group().Size() }

// Provider returns the name of the provider that carries the messages.
func (c *Comm) Provider() string { return c.group().Provider() }

// Send sends data to a rank. It may wait for the matching Recv, so two ranks must not both send
// first. Messages from one rank with one tag arrive in order.
func (c *Comm) Send(ctx context.Context, to, tag int, data []byte) error {
	return c.group().Send(ctx, to, tag, data)
}

// Recv receives the next message with the tag from a rank, and returns its length.
func (c *Comm) Recv(ctx context.Context, from, tag int, buf []byte) (int, error) {
	return c.group().Recv(ctx, from, tag, buf)
}

// Barrier returns once every rank has called it.
func (c *Comm) Barrier(ctx context.Context) error { return c.group().Barrier(ctx) }

// Broadcast fills every rank's buf, which has the same length on all, from root's.
func (c *Comm) Broadcast(ctx context.Context, root int, buf []byte) error {
	return c.group().Broadcast(ctx, root, buf)
}

// Allreduce is the function [Allreduce] for int64.
func (c *Comm) Allreduce(ctx context.Context, values []int64, op Op) error {
	return Allreduce(ctx, c, values, op)
}

// Allgather fills all with every rank's mine, in rank order. Every rank's mine has the same
// length, and all is Size times as long.
func (c *Comm) Allgather(ctx context.Context, mine, all []byte) error {
	return c.group().Allgather(ctx, mine, all)
}

// Dup returns a communicator of the same ranks whose messages never meet c's. It is collective,
// and the result may outlive c.
func (c *Comm) Dup(ctx context.Context) (*Comm, error) {
	g, err := c.group().Dup(ctx)
	return (*Comm)(g), err
}

// Split returns the communicator of the ranks that pass the same color, ordered by key and then by
// their rank in c. It is collective. A rank that passes a negative color gets nil.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	g, err := c.group().Split(ctx, color, key)
	return (*Comm)(g), err
}

// Free releases the communicator, on every rank at the same point. Run and RunLocal free those that
// are left when the body returns. Freeing nil, or a second time, does nothing.
func (c *Comm) Free() error {
	if c == nil {
		return nil
	}
	return c.group().Free()
}
