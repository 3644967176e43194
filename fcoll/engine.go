// Package fcoll is collective I/O: it decides whether aggregation pays, and runs the
// two-phase exchange.
//
// It is a layer of the engine. Its entry points take internal types, so programs reach it
// only through package mpiio, and its names are no part of the stable API.
package fcoll

import (
	"context"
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

// Configure chooses aggregators and windows. It is a blocking collective with the same
// arguments on every rank, and sends nothing if the last choice still holds.
func (e *Engine) Configure(ctx context.Context, traits *driver.Traits, hints *access.Aggregation) error {
	e.cached, e.requestBytes = access.Cached(traits), access.RequestBytes(traits)
	geometry := GeometryFor(traits, hints)
	if geometry == e.geometry && hints.Private == e.private && slices.Equal(hints.PerNode, e.perNode) {
		return nil
	}
	if err := e.Close(); err != nil {
		return err
	}
	e.aggregators = geometry.Aggregators(e.group.Nodes(), hints.PerNode)
	e.mine = slices.Index(e.aggregators, e.group.Rank())
	if err := e.node.build(ctx, e.group, e.aggregators, geometry.Window, hints.Private); err != nil {
		return err
	}
	e.geometry, e.perNode, e.private = geometry, hints.PerNode, hints.Private
	return nil
}

// Close releases the windows. All ranks call it at the same point.
func (e *Engine) Close() error {
	e.geometry = Geometry{}
	return e.node.release()
}

// Aggregators returns the ranks that do the I/O. The caller must not change the list.
func (e *Engine) Aggregators() []int { return e.aggregators }

// Window returns the size of an aggregator's requests.
func (e *Engine) Window() int64 { return e.geometry.Window }
