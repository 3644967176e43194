package group

import (
	"context"
	"errors"
	"sync/atomic"
)

// Revoke fails every rank's pending and later calls on g. They name the caller's rank, unless
// cause names another. The first cause stays.
func (g *Group) Revoke(cause error) {
	named, ok := errors.AsType[*RankError](cause)
	if !ok {
		if cause == nil {
			cause = errors.New("revoked the communicator")
		}
		named = &RankError{Rank: g.rank, Err: cause}
	}
	if !g.freed.Load() {
		g.revoker.Revoke(named)
	}
}

// Err returns the reason why g cannot be used, or nil.
func (g *Group) Err() error {
	if cause := g.revoker.Revoked(); cause != nil {
		return cause
	}
	if g.freed.Load() {
		return errFreed
	}
	return nil
}

// fail revokes g if there is an error, and returns the cause that every later call will.
func (g *Group) fail(err error) error {
	if err == nil {
		return nil
	}
	g.Revoke(err)
	return g.Err()
}

// check returns the reason to stop, if there is one.
func (g *Group) check(ctx context.Context) error {
	if err := g.Err(); err != nil {
		return err
	}
	if g.heedsContext && ctx.Err() != nil {
		return g.fail(context.Cause(ctx))
	}
	return nil
}

// begin goes before each operation of the transport.
func (g *Group) begin(ctx context.Context, operation string) error {
	if err := g.check(ctx); err != nil {
		return err
	}
	if intercept := g.member.world.Intercept; intercept != nil {
		return g.fail(intercept(operation))
	}
	return nil
}

// localRevoker stands in for a backend that cannot tell other ranks of a failure.
type localRevoker struct {
	cause atomic.Pointer[RankError]
	done  chan struct{}
}

func (r *localRevoker) Revoke(cause *RankError) {
	if r.cause.CompareAndSwap(nil, cause) {
		close(r.done)
	}
}

func (r *localRevoker) Revoked() *RankError   { return r.cause.Load() }
func (r *localRevoker) Done() <-chan struct{} { return r.done }
func (r *localRevoker) Departed() *RankError  { return nil }

// Cancellable returns ctx if other ranks would hear of its end, and otherwise a context that
// does not end: a rank that gave up would leave them waiting for ever.
func (g *Group) Cancellable(ctx context.Context) context.Context {
	if g.heedsContext || ctx.Done() == nil {
		return ctx
	}
	return context.WithoutCancel(ctx)
}
