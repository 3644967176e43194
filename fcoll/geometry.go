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
	// smallestCut keeps a small access from being cut into many domains or requests.
	smallestCut = 1 << 20

	defaultQueueDepth = 2
	maxQueueDepth     = 16
	// windowBudget bounds an aggregator's windows together, though it may always have three.
	windowBudget = 48 << 20
)

// Geometry is what the aggregators and domains of a file follow from.
type Geometry struct {
	// Window is the most bytes that an aggregator serves in a round. Stripe is 0 if the file has none.
	Window, Stripe int64

	alignment      int64
	smallestDomain int64 // for which another aggregator joins in
	smallestWindow int64 // to which that of a small access may shrink
	queueDepth     int   // windows of one aggregator in I/O at once
	wanted         int   // aggregators; 0 for as many as the nodes allow
	perNode        int64 // unless a hint says otherwise
	targets        int   // the stripe count, or 0 if it is 1
	writers        int   // the most aggregators that write to those targets
}

// GeometryFor lays the hints over what the driver prefers.
func GeometryFor(traits *driver.Traits, hints *access.Aggregation) Geometry {
	g := Geometry{Stripe: traits.StripeSize, wanted: hints.Aggregators, perNode: cachedAggregators, queueDepth: 1}
	cached, natural := access.Cached(traits), int64(cachedWindow)
	if !cached {
		natural, g.perNode = remoteWindow, 1
		g.queueDepth = min(cmp.Or(traits.QueueDepth, defaultQueueDepth), maxQueueDepth)
	}
	g.Window = cmp.Or(hints.Window, traits.Window, natural)
	boundary := cmp.Or(hints.Alignment, traits.Alignment, 1)
	if cached && hints.Alignment == 0 && g.Window < boundary {
		boundary = 1 // A page cache does not mind, and a hint has asked for a fine cut.
	}
	if g.Stripe > 0 {
		boundary = roundUp(boundary, g.Stripe)
	}
	if g.Window > boundary {
		g.Window -= g.Window % boundary
	}
	g.alignment, g.smallestWindow = roundUp(min(g.Window, smallestCut), boundary), g.Window
	if g.smallestDomain = g.alignment; g.wanted == 0 {
		g.smallestDomain = max(g.alignment, traits.SmallestDomain)
	}
	if !cached && hints.Window == 0 {
		g.smallestWindow = max(smallestCut, access.RequestBytes(traits))
	}
	if g.Stripe > 0 && traits.StripeCount > 1 {
		g.targets = traits.StripeCount
		g.writers = cmp.Or(g.wanted, g.targets*max(hints.PerStripe, 1))
	}
	if g.wanted > 0 || g.targets > 0 {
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
	seen, wanted := make([]int64, slices.Max(nodes)+1), cmp.Or(g.wanted, len(nodes))
	var ranks []int
	for level := int64(0); len(ranks) < wanted; level++ {
		before := len(ranks)
		clear(seen)
		for rank, node := range nodes {
			if seen[node] == level && level < perNode[min(node, len(perNode)-1)] && len(ranks) < wanted {
				ranks = append(ranks, rank)
			}
			seen[node]++
		}
		if len(ranks) == before || g.targets > 0 && len(ranks) >= g.writers {
			break
		}
	}
	if len(ranks) == 0 {
		return []int{0}
	}
	// Readers do not contend for locks, so a narrow stripe leaves no node without one.
	ranks = ranks[:max(g.writersAmong(len(ranks)), min(len(ranks), len(seen)))]
	slices.Sort(ranks)
	return ranks
}

// writersAmong returns how many of n aggregators write. Their number divides the stripe count or
// is a multiple of it, so that each storage target has writers of its own.
func (g Geometry) writersAmong(n int) int {
	if g.targets == 0 {
		return n
	}
	n = min(n, g.writers)
	for g.targets%n != 0 && n%g.targets != 0 {
		n--
	}
	return n
}

// windowFor cuts a small domain finer, so that its requests overlap each other and the exchange.
func (g Geometry) windowFor(domain int64) int64 {
	window := g.Window
	for window/2 >= g.smallestWindow && window > domain/int64(2*g.queueDepth) && window%(2*pageSize) == 0 {
		window /= 2
	}
	return window
}
