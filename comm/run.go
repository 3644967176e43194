package comm

import "context"

// Run runs body on goroutine ranks.
func Run(ctx context.Context, ranks int, body func(context.Context, *Comm) error) error {
	return RunLocal(ctx, ranks, body)
}
