// Package veto lets a layer above mpiio fail a call on one rank without stranding the others:
// the call still joins the agreement, with this error as its own bad argument.
package veto

import "context"

type key struct{}

// With returns a context under which the next mpiio call fails with err.
func With(ctx context.Context, err error) context.Context {
	return context.WithValue(ctx, key{}, err)
}

// From returns the error that With attached, or nil.
func From(ctx context.Context) error {
	err, _ := ctx.Value(key{}).(error)
	return err
}
