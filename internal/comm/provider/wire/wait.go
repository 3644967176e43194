package wire

import (
	"context"
	"time"

	"github.com/gompio/gompio/internal/comm/backend"
)

// wait polls, sends and sleeps until the call is complete or cannot be.
func (c *call) wait(ctx context.Context) error {
	e := c.channel.endpoint
	polled := c.pending.Load() > 0 && c.isPolled()
	pacer := e.policy.Start(c.mode)
	for c.pending.Load() > 0 {
		switch {
		case c.hasChore.Load():
			if err := c.doChores(ctx); err != nil {
				return err
			}
			pacer = e.policy.Start(c.mode)
		case polled && pacer.Pause():
			for _, poller := range e.pollers {
				poller.Poll()
			}
		default:
			if err := c.sleep(ctx); err != nil && c.pending.Load() > 0 {
				return err
			}
		}
	}
	return nil
}

// isPolled reports whether polling can complete the call. Otherwise it would only delay the links' readers.
func (c *call) isPolled() bool {
	e := c.channel.endpoint
	if e.far == nil && len(e.pollers) == 1 {
		return true
	}
	for i := range c.ops {
		if _, ok := e.linkTo(c.ops[i].peer.rank).(Poller); !ok {
			return false
		}
	}
	return true
}

// doChores sends acceptances before data, so that the two directions overlap.
func (c *call) doChores(ctx context.Context) error {
	e := c.channel.endpoint
	e.mu.Lock()
	c.chores, c.doing = c.doing[:0], c.chores
	c.hasChore.Store(false)
	e.mu.Unlock()
	streams := c.doing[:0]
	for _, op := range c.doing {
		if op.step == streaming {
			streams = append(streams, op)
		} else {
			c.sendAcceptance(ctx, op)
		}
	}
	for _, op := range streams {
		if err := c.stream(ctx, op); err != nil {
			return err
		}
	}
	return nil
}

// sendAcceptance asks for the bytes that it cannot fetch. Even after a fetch the receive waits for a
// frame, which proves that the sender had not given up and reused its buffer.
func (c *call) sendAcceptance(ctx context.Context, op *operation) {
	e := c.channel.endpoint
	if fetcher, ok := e.linkTo(op.peer.rank).(Fetcher); ok && op.address != 0 && fetcher.Fetch(op.peer.rank, op.address, op.data) {
		op.data = nil
	}
	wanted := len(op.data)
	e.mu.Lock()
	op.peer.filling.push(op)
	e.mu.Unlock()
	e.send(ctx, op.peer.rank, frame{kind: kindAccept, token: op.token, value: int64(wanted)}, nil)
}

func (c *call) stream(ctx context.Context, op *operation) error {
	e := c.channel.endpoint
	for more := true; more; more = len(op.data) > 0 {
		part := op.data[:min(len(op.data), e.frameSize(op.peer.rank))]
		op.data = op.data[len(part):]
		if err := c.interruption(ctx); err != nil {
			return err
		}
		if !e.send(ctx, op.peer.rank, frame{kind: kindData, token: op.token}, part) {
			return nil
		}
	}
	c.finishOwn(op)
	return nil
}

func (c *call) interruption(ctx context.Context) error {
	if cause := c.channel.Revoked(); cause != nil {
		return cause
	}
	return context.Cause(ctx)
}

// sleep waits for news of the call, and returns the reason if it cannot complete.
func (c *call) sleep(ctx context.Context) error {
	e := c.channel.endpoint
	e.tellPollers(+1)
	defer e.tellPollers(-1)
	for _, poller := range e.pollers {
		poller.Poll()
	}

	e.mu.Lock()
	idle := c.pending.Load() > 0 && len(c.chores) == 0
	c.asleep = idle
	lost := c.lostPeer()
	e.mu.Unlock()
	if !idle {
		return nil
	}

	var graceOver <-chan time.Time
	if lost != nil {
		if c.deadline.IsZero() {
			c.deadline = time.Now().Add(backend.Grace)
		}
		graceOver = time.After(time.Until(c.deadline))
	}
	select {
	case <-c.woken:
		return nil
	case <-ctx.Done():
	case <-c.channel.done:
	case <-graceOver:
	}
	e.mu.Lock()
	c.wake()
	e.mu.Unlock()
	<-c.woken
	if err := c.interruption(ctx); err != nil {
		return err
	}
	return lost
}

func (e *Endpoint) tellPollers(sleepers int) {
	for _, poller := range e.pollers {
		poller.Sleepers(sleepers)
	}
}

// lostPeer names a rank that is gone although the call still needs it.
func (c *call) lostPeer() error {
	if c.channel.endpoint.anyGone {
		for i := range c.ops {
			if op := &c.ops[i]; op.step != finished && op.peer.gone != nil {
				return &backend.RankError{Rank: op.rank, Err: op.peer.gone}
			}
		}
	}
	return nil
}
