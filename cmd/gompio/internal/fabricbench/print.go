package fabricbench

import (
	"fmt"
	"strings"
)

// String returns the report as a table with a closing verdict.
func (r *Report) String() string {
	var text strings.Builder
	if r.Pairs != nil {
		r.printPairs(&text)
	} else {
		r.printSizes(&text)
	}
	return text.String()
}

func (r *Report) printSizes(text *strings.Builder) {
	fmt.Fprintf(text, "# provider %s, between ranks %d and %d of %d\n", r.Provider, r.Between[0], r.Between[1], r.Ranks)
	fmt.Fprintf(text, "# %8s %14s %16s\n", "bytes", "latency (us)", "bandwidth (MB/s)")
	var cliffs []string
	for _, size := range r.Sizes {
		fmt.Fprintf(text, "%10d %14.2f %16.2f", size.Bytes, size.Microseconds, size.MBPerSecond)
		if size.Cliff != "" {
			fmt.Fprintf(text, "  cliff: %s", size.Cliff)
			cliffs = append(cliffs, fmt.Sprintf("# cliff between %d and %d bytes\n", size.Bytes/2, size.Bytes))
		}
		text.WriteByte('\n')
	}
	printVerdict(text, cliffs, "# no cliff\n")
}

func (r *Report) printPairs(text *strings.Builder) {
	fmt.Fprintf(text, "# provider %s, all pairs of %d ranks\n", r.Provider, r.Ranks)
	fmt.Fprintf(text, "# %4s %6s %8s %14s %16s\n", "rank", "rank", "link", "latency (us)", "bandwidth (MB/s)")
	var slow []string
	for _, pair := range r.Pairs {
		kind := "network"
		if pair.SameNode {
			kind = "node"
		}
		fmt.Fprintf(text, "%6d %6d %8s %14.2f %16.2f\n", pair.Ranks[0], pair.Ranks[1], kind, pair.Microseconds, pair.MBPerSecond)
		if pair.Slow != "" {
			slow = append(slow, fmt.Sprintf("# slow link between rank %d (%s) and rank %d (%s): %s\n",
				pair.Ranks[0], pair.Hosts[0], pair.Ranks[1], pair.Hosts[1], pair.Slow))
		}
	}
	printVerdict(text, slow, "# no slow link\n")
}

func printVerdict(text *strings.Builder, findings []string, none string) {
	if len(findings) == 0 {
		text.WriteString(none)
	}
	text.WriteString(strings.Join(findings, ""))
}
