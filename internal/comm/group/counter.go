package group

import (
	"context"
	"errors"

	"github.com/gompio/gompio/internal/comm/backend"
)

// Counter is an integer that any rank can add to without a call by any other.
type Counter = backend.Counter

// ErrNoCounter is NewCounter's error on a transport that has none.
var ErrNoCounter = errors.New("the transport has no shared counter")

// NewCounter returns a counter that starts at 0. It is collective. No rank may close the counter,
// or free g, while another can still add to it.
func (g *Group) NewCounter(ctx context.Context) (Counter, error) {
	counters, ok := g.backend.(backend.Counters)
	if !ok {
		return nil, ErrNoCounter
	}
	if err := g.begin(ctx, "new counter"); err != nil {
		return nil, err
	}
	inner, err := counters.NewCounter(ctx)
	if errors.Is(err, ErrNoCounter) {
		return nil, err
	}
	if err != nil {
		return nil, g.fail(err)
	}
	if err := g.Barrier(ctx); err != nil {
		return nil, also(err, inner.Close())
	}
	return counter{inner, g}, nil
}

// counter puts a backend's counter under its group's failure rules.
type counter struct {
	Counter
	group *Group
}

func (c counter) Add(ctx context.Context, delta int64) (int64, error) {
	if err := c.group.begin(ctx, "add"); err != nil {
		return 0, err
	}
	c.group.count(1, wordSize)
	old, err := c.Counter.Add(ctx, delta)
	return old, c.group.fail(err)
}
