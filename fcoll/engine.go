// Package fcoll is collective I/O: it decides whether aggregation pays, and runs the
// two-phase exchange.
//
// It is a layer of the engine. Its entry points take internal types, so programs reach it
// only through package mpiio, and its names are no part of the stable API.
package fcoll

import (
	"context"
	"math/bits"
	"slices"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
)

// An Engine runs one rank's part of the collective transfers of a group, one at a time.
// It outlives files, so that a later open finds its windows ready.
type Engine struct {
	group    *group.Group
	geometry Geometry
	perNode  []int64
	private  bool

	cached       bool
	requestBytes int64

	aggregators []int // their ranks
	mine        int   // this rank's index in aggregators, or -1
	node        node
	call        call // reused, so that a call allocates nothing
}

// New returns an Engine that must be configured before use.
func New(g *group.Group) *Engine { return &Engine{group: g} }

// Configure chooses aggregators and the size of their windows. All ranks pass the same arguments.
// It sends nothing and does not fail: the windows are set up by the first exchange that needs them.
func (e *Engine) Configure(_ context.Context, traits *driver.Traits, hints *access.Aggregation) error {
	e.cached, e.requestBytes = access.Cached(traits), access.RequestBytes(traits)
	geometry := GeometryFor(traits, hints)
	if geometry == e.geometry && hints.Private == e.private && slices.Equal(hints.PerNode, e.perNode) {
		return nil
	}
	e.aggregators = geometry.Aggregators(e.group.Nodes(), hints.PerNode)
	e.mine = slices.Index(e.aggregators, e.group.Rank())
	e.geometry, e.perNode, e.private, e.node.window = geometry, hints.PerNode, hints.Private, 0
	return nil
}

// provide makes sure of windows that hold so many bytes.
func (e *Engine) provide(ctx context.Context, g *group.Group, size int64) error {
	if size <= e.node.window {
		return nil
	}
	if err := e.node.release(); err != nil {
		g.Revoke(err)
		return err
	}
	return e.node.build(ctx, g, e.aggregators, min(e.Window(), 1<<bits.Len64(uint64(size-1))), e.private)
}

// Close releases the windows. All ranks call it at the same point.
func (e *Engine) Close() error { return e.node.release() }

// Aggregators returns the ranks that do the I/O. The caller must not change the list.
func (e *Engine) Aggregators() []int { return e.aggregators }

// Window returns the size of an aggregator's requests.
func (e *Engine) Window() int64 { return e.geometry.Window }
