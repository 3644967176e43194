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
		case c.anyReady.Load():
			if err := c.sendReady(ctx); err != nil {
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
	for i := range c.requests {
		if _, ok := e.linkTo(c.requests[i].peer.rank).(Poller); !ok {
			return false
		}
	}
	return true
}

// sendReady sends acceptances before data, so that the two directions overlap.
func (c *call) sendReady(ctx context.Context) error {
	e := c.channel.endpoint
	e.mu.Lock()
	c.ready, c.spare = c.spare[:0], c.ready
	c.anyReady.Store(false)
	e.mu.Unlock()
	streams := c.spare[:0]
	for _, r := range c.spare {
		if r.step == streaming {
			streams = append(streams, r)
		} else {
			c.sendAcceptance(ctx, r)
		}
	}
	for _, r := range streams {
		if err := c.stream(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// sendAcceptance asks for the bytes that it cannot fetch. Even after a fetch the receive waits for a
// frame, which proves that the sender had not given up and reused its buffer.
func (c *call) sendAcceptance(ctx context.Context, r *request) {
	e := c.channel.endpoint
	if fetcher, ok := e.linkTo(r.peer.rank).(Fetcher); ok && r.address != 0 && fetcher.Fetch(r.peer.rank, r.address, r.data) {
		r.data = nil
	}
	wanted := len(r.data)
	e.mu.Lock()
	r.peer.filling.Push(r.token, r)
	e.mu.Unlock()
	e.send(ctx, r.peer.rank, frame{kind: kindAccept, token: r.token, value: int64(wanted)}, nil)
}

func (c *call) stream(ctx context.Context, r *request) error {
	e := c.channel.endpoint
	for more := true; more; more = len(r.data) > 0 {
		part := r.data[:min(len(r.data), e.frameSize(r.peer.rank))]
		r.data = r.data[len(part):]
		if err := c.interruption(ctx); err != nil {
			return err
		}
		if !e.send(ctx, r.peer.rank, frame{kind: kindData, token: r.token}, part) {
			return nil
		}
	}
	c.finishOwn(r)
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
	idle := c.pending.Load() > 0 && len(c.ready) == 0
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
		for i := range c.requests {
			if r := &c.requests[i]; r.step != finished && r.peer.gone != nil {
				return &backend.RankError{Rank: r.rank, Err: r.peer.gone}
			}
		}
	}
	return nil
}
