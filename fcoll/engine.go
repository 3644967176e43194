// Package fcoll is collective I/O: it deals a file to aggregators, and runs the two-phase exchange.
//
// Ranks copy only to and from windows in their own node's memory. If an aggregator is on another
// node, that window is a relay: it merges the node's pieces, and one rank forwards them in one
// message. A rank that is alone on its node needs no relay, and sends from the caller's buffer.
//
// It is a layer of the engine. Its entry points take internal types, so programs reach it
// only through package mpiio, and its names are no part of the stable API.
package fcoll

import (
	"context"
	"fmt"
	"slices"
	"syscall"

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
	loop        loop // reused for the sake of its buffers
}

// A File is where an aggregator's windows go. Several may be on their way at once.
type File interface {
	// ReadWindow fills window from offset, and returns how much of it the file holds.
	ReadWindow(window []byte, offset int64) (int64, error)
	// WriteWindow writes the covered bytes of a window that mirrors the file from offset start.
	// On an error, all covered bytes below the offset that it returns were written.
	WriteWindow(ctx context.Context, window []byte, start int64, covered access.Coverage) (int64, error)
}

// A Result is one rank's part in the outcome of a collective transfer.
type Result struct {
	// Reached is the file offset below which this rank knows of no missing byte. For a write
	// the least of all ranks counts. For a read it is where this rank's data ends.
	Reached int64
	// Err is this rank's first I/O error. The loop runs to its end in spite of one.
	// If there is no memory for the windows, nothing moves, and it wraps ENOMEM on all ranks.
	Err error
}

// New returns an Engine that must be configured before use.
func New(g *group.Group) *Engine { return &Engine{group: g} }

// Configure chooses aggregators and the size of their windows. All ranks pass the same arguments.
// It sends nothing: the windows are set up by the first exchange that needs them.
func (e *Engine) Configure(traits *driver.Traits, hints *access.Aggregation) {
	e.cached, e.requestBytes = access.Cached(traits), access.RequestBytes(traits)
	geometry := GeometryFor(traits, hints)
	if geometry == e.geometry && hints.Private == e.private && slices.Equal(hints.PerNode, e.perNode) {
		return
	}
	aggregators := geometry.Aggregators(e.group.Nodes(), hints.PerNode)
	if !slices.Equal(aggregators, e.aggregators) || hints.Private != e.private || geometry.Window < e.Window() {
		e.node.capacity = capacity{}
	}
	e.aggregators, e.mine = aggregators, slices.Index(aggregators, e.group.Rank())
	e.geometry, e.perNode, e.private = geometry, hints.PerNode, hints.Private
}

// Run moves t through the aggregators, over g, which is a view of the engine's group. Every rank
// calls it with the same summary, and the ranks agree on something before they call it again.
// An error means that the group has failed.
func (e *Engine) Run(ctx context.Context, g *group.Group, file File, t *access.Transfer, all *access.Summary, counters *access.Counters) (Result, error) {
	// A remote read may come from the client's cache at once, and each sleep would then hold up its round.
	if e.servesBeside() && (t.Write || e.cached) {
		g = g.Yielding()
	}
	l := &e.loop
	l.Engine, l.group, l.file, l.counters, l.transfer = e, g, file, counters, *t
	defer l.forget()
	if err := e.provide(ctx, g, l.plan(all)); err != nil {
		if g.Err() != nil {
			return Result{}, err
		}
		return Result{all.Lo, fmt.Errorf("collective windows: %w: %w", syscall.ENOMEM, err)}, nil
	}
	return l.run(ctx)
}

// servesBeside reports whether I/O runs in goroutines beside the exchange, and so needs the cores.
// Over one node's page cache the hand-off would cost more than it hides.
func (e *Engine) servesBeside() bool {
	return !e.cached || e.private || e.group.Topology().NodeCount() > 1
}

// Close releases the windows. All ranks call it at the same point.
func (e *Engine) Close() error { return e.node.release() }

// Aggregators returns the ranks that do the I/O. The caller must not change the list.
func (e *Engine) Aggregators() []int { return e.aggregators }

// Window returns the most bytes that an aggregator serves in a round.
func (e *Engine) Window() int64 { return e.geometry.Window }

// SmallestDomain returns the span of an access for which another aggregator joins in.
func (e *Engine) SmallestDomain() int64 { return e.geometry.smallestDomain }
