package picture

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/gompio/gompio/fcoll"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/hint"
)

// localDisk is what the ufs driver reports.
var localDisk = driver.Traits{Alignment: 4096}

// Domains says how a two-phase write of all the drawn bytes would be shared out.
type Domains struct {
	// Aggregators are ranks. Either stripes are dealt to them in turn, or each has a block.
	Aggregators []int   `json:"aggregators"`
	Blocks      []Range `json:"blocks,omitempty"`
	StripeSize  int64   `json:"stripe_size,omitempty"`
	Window      int64   `json:"window"`

	split fcoll.Domains
	reach Range
}

// nobody is the aggregator of bytes that lie in no domain.
const nobody = -1

// aggregatorAt returns the rank that serves the first byte of r that anyone serves.
func (d *Domains) aggregatorAt(r Range) int {
	if d == nil || r.clip(d.reach).size() == 0 {
		return nobody
	}
	return d.Aggregators[d.split.Owner(max(r.Start, d.reach.Start))]
}

func (p *Picture) splitDomains(request *Request) error {
	settings := hint.Defaults()
	warnings, err := settings.Apply(p.Ranks[0].hints)
	if err != nil {
		return err
	}
	p.Warnings = append(p.Warnings, warnings...)
	if settings.NamesHosts() {
		p.warn("cb_config_list names hosts, which the picture's nodes do not have; use *:COUNT")
	}
	traits, err := traitsFor(request, settings.ForDriver())
	if err != nil {
		return err
	}
	var reach Range
	var unordered bool
	nodes := make([]int, len(p.Ranks))
	for i, rank := range p.Ranks {
		reach, unordered, nodes[i] = reach.hull(rank.Reach), unordered || rank.unordered, i*request.Nodes/len(nodes)
	}
	if obstacle := fcoll.Obstacle(&access.Summary{Unordered: unordered, Hi: reach.End}); obstacle != "" {
		p.warn("there are no file domains, since %s", obstacle)
	} else if reach.Start >= 0 && reach.size() > 0 {
		hints := settings.Aggregation()
		geometry := fcoll.GeometryFor(&traits, &hints)
		p.Domains = newDomains(geometry, geometry.Aggregators(nodes, hints.PerNode), reach)
	}
	return nil
}

func traitsFor(request *Request, hints map[string]string) (driver.Traits, error) {
	// A hint that is absent counts as 0. Package hint has checked those that are there.
	hintedSize, _ := strconv.ParseInt(hints["striping_unit"], 10, 64)
	hintedCount, _ := strconv.ParseInt(hints["striping_factor"], 10, 64)
	size, count := cmp.Or(request.StripeSize, hintedSize), cmp.Or(request.StripeCount, hintedCount)
	switch {
	case size == 0 && count == 0:
		return localDisk, nil
	case size <= 0 || count <= 0:
		return localDisk, errors.New("a striped file needs both a stripe size and a positive stripe count")
	}
	return driver.Traits{StripeSize: size, StripeCount: int(count), Alignment: size, Window: size}, nil
}

func newDomains(geometry fcoll.Geometry, aggregators []int, reach Range) *Domains {
	split := geometry.Split(reach.Start, reach.End, len(aggregators), true)
	d := &Domains{Aggregators: aggregators[:split.Count()], Window: geometry.Window, split: split, reach: reach}
	if split.Cyclic() {
		d.StripeSize = geometry.Stripe
		return d
	}
	for i := range d.Aggregators {
		start, _ := split.Segment(i, 0)
		end, _ := split.Segment(i+1, 0)
		d.Blocks = append(d.Blocks, Range{start, end}.clip(reach))
	}
	return d
}
