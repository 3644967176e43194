package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// String returns the tables. With a Place it returns only that, which would otherwise be buried.
func (all *Inventory) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "gompio %s, %s, %s\n", all.Release, all.Go, all.Platform)
	section := func(title string, rows [][]string) {
		fmt.Fprintf(&text, "\n%s\n", title)
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		for _, row := range rows {
			fmt.Fprintln(table, "  "+strings.Join(row, "\t"))
		}
		_ = table.Flush() // A strings.Builder cannot fail.
	}
	if p := all.Place; p != nil {
		section(fmt.Sprintf("Files at %q", p.Path), p.rows())
		section("Hints in effect for one rank", p.hintRows())
		return text.String()
	}
	section("Providers (force one with GOMPIO_PROVIDER=NAME)", all.providerRows())
	section("Capabilities", all.capabilityRows())
	section("Drivers (force one with NAME:PATH or the hint gompio_driver; see one at work with gompio info PATH)", all.driverRows())
	section("Collective algorithms (chosen for each call; force one with the hint gompio_algorithm)", all.algorithmRows())
	section("Hints", all.hintRows())
	return text.String()
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

func (all *Inventory) providerRows() (rows [][]string) {
	for _, p := range all.Providers {
		if p.Available {
			rows = append(rows, []string{p.Name, "available", p.Description})
		} else {
			rows = append(rows, []string{p.Name, "unavailable", p.Description}, []string{"", "", p.Reason})
		}
	}
	return rows
}

func (all *Inventory) capabilityRows() [][]string {
	rows := [][]string{{""}, {"several nodes"}, {"shared windows"}, {"background calls"}, {"atomic counters"}, {"notices a dead rank"}}
	for _, p := range all.Providers {
		if c := p.Capabilities; c != nil {
			rows[0] = append(rows[0], p.Name)
			for i, has := range []bool{c.MultiNode, c.SharedMemory, c.Concurrent, c.Counters, c.FailureDetection} {
				rows[i+1] = append(rows[i+1], yesNo(has))
			}
		}
	}
	return rows
}

func (all *Inventory) driverRows() (rows [][]string) {
	for _, d := range all.Drivers {
		chosen := "by name"
		if d.Detected {
			chosen = "detected"
		} else if d.Name == "ufs" {
			chosen = "default"
		}
		rows = append(rows, []string{d.Name, chosen, d.Description})
	}
	return rows
}

func (all *Inventory) algorithmRows() (rows [][]string) {
	for _, a := range all.Algorithms {
		rows = append(rows, []string{a.Name, a.Description})
		if a.Unless != "" {
			rows = append(rows, []string{"", "unavailable when " + a.Unless})
		}
	}
	return rows
}

func (all *Inventory) hintRows() (rows [][]string) {
	for _, h := range all.Hints {
		rows = append(rows, []string{h.Key, fmt.Sprintf("%s (%s)", h.Meaning, h.Values)})
	}
	return rows
}

func (p *Place) rows() [][]string {
	locks := map[string]string{
		"none":   "none, so writes are never sieved: " + p.NoLocksReason,
		"costly": "a round trip each; only atomic mode and sieved writes take them",
		"cheap":  "cheap; only atomic mode and sieved writes take them",
	}[p.Locking]
	cost, domains := "a local page cache's", "even blocks, meeting on multiples of "+humanize.IBytes(uint64(p.Alignment))
	if p.LatencyMicroseconds > 0 || p.BytesPerSecond > 0 {
		cost = fmt.Sprintf("%d us for a request, %s/s", p.LatencyMicroseconds, humanize.IBytes(uint64(p.BytesPerSecond)))
	}
	if p.StripeSize > 0 {
		domains = fmt.Sprintf("stripe-cyclic, over %d stripes of %s", p.StripeCount, humanize.IBytes(uint64(p.StripeSize)))
	}
	return [][]string{
		{"driver", p.Driver}, {"range locks", locks}, {"clients cache apart", yesNo(p.Remote)},
		{"vectored requests", yesNo(p.Vectored)}, {"assumed cost", cost}, {"file domains", domains},
	}
}

func (p *Place) hintRows() (rows [][]string) {
	for _, key := range slices.Sorted(maps.Keys(p.Hints)) {
		rows = append(rows, []string{key, p.Hints[key]})
	}
	return rows
}
