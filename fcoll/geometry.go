package fcoll

import (
	"cmp"
	"math"
	"slices"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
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

// Geometry is what the aggregators and domains of a file follow from.
type Geometry struct {
	// Window is the size of an aggregator's requests. Stripe is 0 for even blocks.
	Window, Stripe int64

	alignment int64
	wanted    int   // aggregators; 0 for as many as the nodes allow
	perNode   int64 // unless a hint says otherwise
	targets   int   // that the number of aggregators must divide, or be a multiple of
}

// GeometryFor lays the hints over what the driver prefers.
func GeometryFor(traits *driver.Traits, hints *access.Aggregation) Geometry {
	g, natural := Geometry{wanted: hints.Aggregators, perNode: 1}, int64(remoteWindow)
	if access.Cached(traits) {
		g.perNode, natural = cachedAggregators, cachedWindow
	}
	g.Window = cmp.Or(hints.Window, traits.Window, natural)
	boundary := cmp.Or(hints.Alignment, traits.Alignment, 1)
	if g.Window > boundary {
		g.Window -= g.Window % boundary
	} else if hints.Window != 0 && hints.Alignment == 0 {
		boundary = 1 // Windows that small cannot keep to it anyway.
	}
	g.alignment = roundUp(min(g.Window, finestDomain), boundary)
	if traits.StripeSize > 0 {
		g.Stripe, g.targets = traits.StripeSize, max(traits.StripeCount, 1)
		g.Window = min(g.Window, g.Stripe)
		g.wanted = cmp.Or(g.wanted, g.targets*max(hints.PerStripe, 1))
	}
	if g.wanted > 0 {
		g.perNode = math.MaxInt64
	}
	return g
}

// Aggregators returns their ranks in order, given each rank's node. It takes each node's first
// rank, then each node's second, and so on. perNode is as in [access.Aggregation].
func (g Geometry) Aggregators(nodes []int, perNode []int64) []int {
	if perNode == nil {
		perNode = []int64{g.perNode}
	}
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
