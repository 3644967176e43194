package comm

import (
	"context"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/provider/local"
)

// LocalOption is an option of RunLocal.
type LocalOption func(*localOptions)

type localOptions struct {
	node func(rank int) int
}

// WithNodes pretends that ranks are on the nodes that the function gives. Ranks on different nodes
// share no memory and use only messages, as on a cluster.
func WithNodes(node func(rank int) int) LocalOption {
	return func(o *localOptions) { o.node = node }
}

// RunLocal runs body on so many goroutine ranks, whatever launched the process, and waits for all.
// It returns the error or the panic of the first rank that failed by itself, as a [*RankError].
func RunLocal(ctx context.Context, ranks int, body func(context.Context, *Comm) error, options ...LocalOption) error {
	var o localOptions
	for _, option := range options {
		option(&o)
	}
	worlds := local.Worlds(max(ranks, 0), o.node)
	return group.Spawn(ctx, ranks, func(rank int) (*backend.World, error) { return worlds[rank], nil }, onGroup(body))
}

func onGroup(body func(context.Context, *Comm) error) group.Body {
	return func(ctx context.Context, g *group.Group) error { return body(ctx, (*Comm)(g)) }
}
