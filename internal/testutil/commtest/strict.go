package commtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/binding"
)

// Strict runs goroutine ranks over a four-method transport with the limits of real bindings. A send
// waits for its receive. A message that is empty or to its sender, a tag above 32767, or a call from
// another goroutine than the rank's fails the run, even if body drops the error. Ending ctx unblocks all.
func Strict(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error) error {
	n := &network{ctx: ctx, pipes: map[route]*pipe{}}
	for range ranks {
		n.left = append(n.left, make(chan struct{}))
	}
	err := spawn(ctx, ranks, func(rank int) (*backend.World, error) {
		world, err := binding.World("binding", &strictTransport{network: n, rank: rank, owner: goroutineID()})
		if err == nil {
			world.Leave = func(error) error { close(n.left[rank]); return nil }
		}
		return world, err
	}, body)
	if n.violation != nil {
		return errors.Join(n.violation, err)
	}
	return err
}

// callsPerOwnerCheck samples the caller's goroutine, which is slow to find. As a prime, it does not
// keep step with a loop of calls.
const callsPerOwnerCheck = 7

type route struct{ from, to, tag int }

// pipe carries the sender's own buffer, and then the word that it has been copied.
type pipe struct {
	data   chan []byte
	copied chan struct{}
}

type network struct {
	ctx  context.Context
	left []chan struct{}

	mu        sync.Mutex
	pipes     map[route]*pipe
	violation error
}

func (n *network) pipe(r route) *pipe {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.pipes[r] == nil {
		n.pipes[r] = &pipe{make(chan []byte), make(chan struct{})}
	}
	return n.pipes[r]
}

type strictTransport struct {
	*network
	rank  int
	owner string
	calls atomic.Int64
}

func (t *strictTransport) Rank() int { return t.rank }
func (t *strictTransport) Size() int { return len(t.left) }

func (t *strictTransport) Send(to, tag int, data []byte) error {
	if err := t.check(data, to, tag); err != nil {
		return err
	}
	p := t.pipe(route{t.rank, to, tag})
	select {
	case p.data <- data:
		<-p.copied
		return nil
	case <-t.left[to]:
		return &backend.RankError{Rank: to, Err: backend.ErrLeft}
	case <-t.ctx.Done():
		return context.Cause(t.ctx)
	}
}

func (t *strictTransport) Recv(from, tag int, buf []byte) error {
	if err := t.check(buf, from, tag); err != nil {
		return err
	}
	p := t.pipe(route{from, t.rank, tag})
	select {
	case data := <-p.data:
		copy(buf, data)
		p.copied <- struct{}{}
		if len(data) != len(buf) {
			return t.violate("a message of %d bytes for a buffer of %d", len(data), len(buf))
		}
		return nil
	case <-t.left[from]:
		return &backend.RankError{Rank: from, Err: backend.ErrLeft}
	case <-t.ctx.Done():
		return context.Cause(t.ctx)
	}
}

func (t *strictTransport) check(data []byte, peer, tag int) error {
	switch {
	case len(data) == 0 || len(data) >= 1<<31:
		return t.violate("a message of %d bytes", len(data))
	case peer == t.rank || peer < 0 || peer >= t.Size():
		return t.violate("a message with rank %d", peer)
	case tag < 0 || tag > 32767:
		return t.violate("tag %d", tag)
	case t.calls.Add(1)%callsPerOwnerCheck == 1 && goroutineID() != t.owner:
		return t.violate("a call from another goroutine")
	}
	return nil
}

func (t *strictTransport) violate(format string, args ...any) error {
	err := fmt.Errorf("strict transport, rank %d: %s", t.rank, fmt.Sprintf(format, args...))
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.violation == nil {
		t.violation = err
	}
	return err
}

// goroutineID reads the number from a trace that starts "goroutine 12 [running]".
func goroutineID() string {
	var trace [40]byte
	return string(bytes.Fields(trace[:runtime.Stack(trace[:], false)])[1])
}
