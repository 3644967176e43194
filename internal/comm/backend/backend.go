// Package backend is the contract between a provider, which moves messages, and package group,
// which builds collectives, shared memory and the failure rules on them.
package backend

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// Tags run from MinTag to MaxTag. The negative ones are gompio's own.
const (
	TagExchange   = -2
	TagCollective = -1
	MinTag        = TagExchange
	MaxTag        = 32767
)

// Message is one buffer to send to a rank or to fill from it.
type Message struct {
	Peer int
	Data []byte
}

// None is the peer of a message that is neither sent nor received.
const None = -1

// Mode says on what terms a call is made.
type Mode uint8

const (
	// Foreground is the application's thread, which polls while it has a core to itself.
	Foreground Mode = iota
	// Yielding is the application's thread, which soon gives up its core because I/O needs it.
	Yielding
	// Background is any other thread. It too soon gives up its core.
	Background
)

// Backend is one rank's end of one communicator. Messages between two ranks with one tag arrive in
// order. Ranks and tags have been checked. After any error but ErrTruncated from Sendrecv, the group
// is revoked and only Free follows. No method touches a buffer after it has returned.
type Backend interface {
	// Sendrecv completes both messages, and returns the length received, or ErrTruncated if that does
	// not fit. A message may be empty, and its peer may be the caller or None. A send may wait for
	// the matching receive.
	Sendrecv(ctx context.Context, mode Mode, tag int, send, receive Message) (int, error)
	// Exchange completes all the messages, whatever their sizes. Both lists are sorted by peer
	// and hold no empty message and none for the caller. Sizes are exact.
	Exchange(ctx context.Context, mode Mode, tag int, sends, receives []Message) error
	// Derive is collective. It returns nil on a rank that is left out.
	Derive(ctx context.Context, mode Mode, child Child) (Backend, error)
	// Free releases the communicator. Those derived from it live on.
	Free() error
}

// Child describes a duplicate or one part of a split.
type Child struct {
	// ID is the same on all members, not 0, and differs from that of their other communicators.
	ID uint64
	// Members lists the parent's ranks in their new order. It is nil for a duplicate.
	Members []int
	// Color and Rank say where the caller goes in a split. Both are -1 if it is left out.
	Color, Rank int
}

// IsDuplicate reports whether the child has its parent's ranks in the same order.
func (c Child) IsDuplicate() bool { return c.Members == nil && c.Rank >= 0 }

// WorldRanks translates the members, given the parent's ranks in the world. Nil stands for the
// world's own order, in the argument and in the result.
func (c Child) WorldRanks(parent []int) []int {
	if c.Members == nil {
		return parent
	}
	if parent == nil {
		return c.Members
	}
	ranks := make([]int, len(c.Members))
	for i, member := range c.Members {
		ranks[i] = parent[member]
	}
	return ranks
}

// World is what a rank holds once it has joined a job.
type World struct {
	Backend  Backend
	Provider string
	Rank     int
	Topology *Topology
	// Concurrent says that any goroutine may call, and several at once.
	Concurrent bool
	// Funneled says that the application's thread makes the calls of the Background mode, so
	// Derive and Share would block it there.
	Funneled bool
	// InProcess says that the ranks are goroutines of this process.
	InProcess bool
	// Segments shares memory within a node. It may be nil if Backend is a Sharer or no two
	// ranks have the same node.
	Segments Segments
	// Intercept, if set, is asked before each operation and fails it by returning an error.
	Intercept func(operation string) error
	// Abandon, if set, is called before the groups are freed when the rank's work has failed, so
	// that freeing them does not wait for other ranks.
	Abandon func()
	// Leave, if set, ends this rank's part in the job, after every group has been freed. The
	// cause is the error that the rank's work ended with, or nil.
	Leave func(cause error) error
}

// Memory is zeroed, page-aligned memory that the ranks of a node share.
type Memory interface {
	Bytes() []byte
	Close() error
}

// Handle names a segment to the other ranks of its node.
type Handle [3]int64

// Segments makes shared memory without any communication of its own.
type Segments interface {
	// Create returns new memory, which others can open until withdraw is called.
	Create(size int) (memory Memory, handle Handle, withdraw func(), err error)
	Open(handle Handle, size int) (Memory, error)
}

// FilelessSegments can make memory that takes no descriptor to open. It needs no withdrawing.
type FilelessSegments interface {
	CreateWithoutFile(size int) (Memory, Handle, error)
}

// Sharer is a Backend with its own way to share memory. It is used when World.Segments is nil.
type Sharer interface {
	// Share is collective on the whole communicator and gives one region to each node.
	Share(ctx context.Context, mode Mode, size int) (Memory, error)
}

// Counter is an integer that any rank can add to without another rank's help. Like NewCounter,
// its methods are for the application's thread.
type Counter interface {
	Add(ctx context.Context, delta int64) (old int64, err error)
	Close() error
}

// Counters is a Backend that has counters.
type Counters interface {
	// NewCounter is collective, and a barrier follows it. The counter starts at 0.
	NewCounter(ctx context.Context) (Counter, error)
}

// Progresser is a Backend that moves only while it is called.
type Progresser interface {
	// Progress is called again and again while a rank waits on shared memory or for background
	// work. It must not block. If background is false, the caller is the application's thread.
	Progress(background bool)
}

// Worker is a Backend that must know when there is background work.
type Worker interface {
	// BeginWork is called on the application's thread, and EndWork when that work is over.
	BeginWork()
	EndWork()
}

// Revoker is a Backend that can tell every rank of a failure. Without it a failure stays on the rank
// that met it, so package group leaves it to the Backend whether to heed a cancelled context.
type Revoker interface {
	// Revoke fails all pending and later calls on this communicator, on every rank. The first
	// cause stays. Any goroutine may call it, and it does not block.
	Revoke(cause *RankError)
	// Revoked returns that cause, or nil. It is on the hot path.
	Revoked() *RankError
	// Done is closed when Revoked turns non-nil. It may be nil if nothing sleeps in this process.
	Done() <-chan struct{}
	// Departed returns a member on the caller's node that has died or left, or nil.
	Departed() *RankError
}

// Positioner is a Backend that can ask a rank how far it has come, without that rank's help.
type Positioner interface {
	// Position is where this rank keeps its answer.
	Position() *atomic.Uint64
	// AskPosition returns another rank's. It may be called during any other call.
	AskPosition(ctx context.Context, rank int) (uint64, error)
}

// RankError says which rank died, left, was cancelled or failed.
type RankError struct {
	Rank int
	Err  error
}

func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %v", e.Rank, e.Err) }
func (e *RankError) Unwrap() error { return e.Err }

var (
	// ErrTruncated is the error for a message longer than the buffer that receives it.
	ErrTruncated = errors.New("message is longer than the receive buffer")
	// ErrLeft and ErrDied are the causes in a RankError for a rank that is gone.
	ErrLeft = errors.New("left the job")
	ErrDied = errors.New("died")
)

// Received is Sendrecv's result for a message of the given size.
func Received(receive Message, size int) (int, error) {
	if room := len(receive.Data); size > room {
		return room, fmt.Errorf("%w: rank %d sent %d bytes, and there is room for %d", ErrTruncated, receive.Peer, size, room)
	}
	return size, nil
}

// WrongSize is Exchange's error for a message of another size than its receiver expects.
func WrongSize(from, size, expected int) error {
	return fmt.Errorf("rank %d sent %d bytes where %d were expected: the ranks are not in the same call", from, size, expected)
}

// Grace is how long a rank goes on waiting after it has learnt that a peer is gone. It lets slower
// ranks finish the collectives that the peer completed, and lets news of an earlier cause arrive.
const Grace = 300 * time.Millisecond
