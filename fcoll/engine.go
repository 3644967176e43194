// Package fcoll is collective I/O: it decides who aggregates which bytes, and runs the
// two-phase exchange.
//
// It is a layer of the engine. Its entry points take internal types, so programs reach it
// only through package mpiio.
package fcoll

import (
	"cmp"
	"context"
	"slices"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/group"
)

const (
	// cachedWindow lets a node's windows stay in the processor's cache.
	cachedWindow = 512 << 10
	// remoteWindow is for a file system with latency that names no size of its own.
	remoteWindow = 4 << 20
	// cachedAggregators is how many ranks of a node it takes to keep a page cache busy.
	cachedAggregators = 4
	// finestDomain keeps a small access from being cut up among many aggregators.
	finestDomain = 1 << 20
)

// An Engine runs one rank's part of the collective transfers of a group, one at a time.
// It outlives files, so that a later open finds its windows ready.
type Engine struct {
	group *group.Group
	geometry
	perNode []int64

	aggregators []int // their ranks
	mine        int   // this rank's index in aggregators, or -1
	node        node
	call        call // reused, so that a call allocates nothing
}

// geometry is what the aggregators and windows follow from. It is the same on all ranks.
type geometry struct {
	window, alignment int64
	stripe            int64
	wanted            int // aggregators; 0 for as many as the nodes allow
	targets           int // that wanted must divide, or be a multiple of
	private           bool
	cached            bool
	requestBytes      int64
}

// New returns an Engine that must be configured before use.
func New(g *group.Group) *Engine { return &Engine{group: g} }

// Configure chooses aggregators and windows. It is a blocking collective with the same
// arguments on every rank, and sends nothing if the last choice still holds.
func (e *Engine) Configure(ctx context.Context, traits *driver.Traits, hints *access.Aggregation) error {
	shape, perNode := geometryFor(traits, hints), hints.PerNode
	if perNode == nil {
		perNode = defaultPerNode(shape)
	}
	if shape == e.geometry && slices.Equal(perNode, e.perNode) {
		return nil
	}
	if err := e.Close(); err != nil {
		return err
	}
	e.aggregators = pickAggregators(e.group.Nodes(), perNode, shape)
	e.mine = slices.Index(e.aggregators, e.group.Rank())
	if err := e.node.build(ctx, e.group, e.aggregators, shape); err != nil {
		return err
	}
	e.geometry, e.perNode = shape, perNode
	return nil
}

// Close releases the windows. All ranks call it at the same point.
func (e *Engine) Close() error {
	e.geometry = geometry{}
	return e.node.release()
}

// Aggregators returns the ranks that do the I/O. The caller must not change the list.
func (e *Engine) Aggregators() []int { return e.aggregators }

// Window returns the size of an aggregator's requests.
func (e *Engine) Window() int64 { return e.window }

func geometryFor(traits *driver.Traits, hints *access.Aggregation) geometry {
	g := geometry{
		wanted:       hints.Aggregators,
		private:      hints.Private,
		cached:       access.Cached(traits),
		requestBytes: access.RequestBytes(traits),
	}
	natural := int64(remoteWindow)
	if g.cached {
		natural = cachedWindow
	}
	g.window = cmp.Or(hints.Window, traits.Window, natural)
	boundary := cmp.Or(hints.Alignment, traits.Alignment, 1)
	if g.window > boundary {
		g.window -= g.window % boundary
	}
	g.alignment = roundUp(min(g.window, finestDomain), boundary)
	if traits.StripeSize > 0 {
		g.stripe, g.targets = traits.StripeSize, max(traits.StripeCount, 1)
		g.window = min(g.window, g.stripe)
		g.wanted = cmp.Or(g.wanted, g.targets*max(hints.PerStripe, 1))
	}
	return g
}

var (
	unlimited     = []int64{never}
	onePerNode    = []int64{1}
	severalOnNode = []int64{cachedAggregators}
)

func defaultPerNode(g geometry) []int64 {
	switch {
	case g.wanted > 0:
		return unlimited
	case g.cached:
		return severalOnNode
	}
	return onePerNode
}

// pickAggregators takes each node's first rank, then each node's second, and so on.
func pickAggregators(nodes []int, perNode []int64, g geometry) []int {
	wanted := cmp.Or(g.wanted, len(nodes))
	var ranks []int
	seen := make([]int64, slices.Max(nodes)+1)
	for level := int64(0); len(ranks) < wanted; level++ {
		before := len(ranks)
		clear(seen)
		for rank, node := range nodes {
			if seen[node] == level && level < perNode[min(node, len(perNode)-1)] && len(ranks) < wanted {
				ranks = append(ranks, rank)
			}
			seen[node]++
		}
		if len(ranks) == before {
			break
		}
	}
	if len(ranks) == 0 {
		return []int{0}
	}
	// Each storage target then has its own writers.
	for n := len(ranks); g.targets > 0 && g.targets%n != 0 && n%g.targets != 0; n-- {
		ranks = ranks[:n-1]
	}
	slices.Sort(ranks)
	return ranks
}
