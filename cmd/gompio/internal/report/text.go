package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const lineWidth, barWidth = 100, 30

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%v, %s (%v)\n", r.Command, r.Created.Format("2006-01-02 15:04:05 MST"), r.Profile)
	wrap(&b, "", r.Summary())
	for _, note := range r.Notes {
		wrap(&b, "Note: ", note)
	}
	b.WriteString("\nWhere the time went (mean of the ranks)\n")
	for _, s := range r.Shares() {
		bar := strings.Repeat("#", min(max(int(s.Percent*barWidth/100+0.5), 0), barWidth))
		fmt.Fprintln(&b, strings.TrimRight(fmt.Sprintf("  %-18s %9v %5v  %s", s.Label, s.Time, s.Percent, bar), " "))
	}
	for _, f := range r.Costliest() {
		fmt.Fprintf(&b, "\n%v\n", f.Name)
		for _, key := range slices.Sorted(maps.Keys(f.Hints)) {
			fmt.Fprintf(&b, "  hint %v=%v\n", key, f.Hints[key])
		}
		for _, c := range f.Calls {
			fmt.Fprintf(&b, "  %-18v %9v %5v  %s", c.Name, c.InCalls, percent(c.InCalls, r.InCalls), plural(c.Count, "call"))
			if c.Moved() > 0 {
				fmt.Fprintf(&b, ", %v", c.Moved())
			}
			b.WriteString("\n")
		}
	}
	if r.Unlisted() > 0 {
		fmt.Fprintf(&b, "\n--json lists %s.\n", plural(r.Unlisted(), "more file"))
	}
	if len(r.Findings) == 0 {
		b.WriteString("\nNo findings.\n")
	}
	for i, f := range r.Findings {
		fmt.Fprintf(&b, "\n%d. %s: about %v to gain\n", i+1, f.ID, f.Gain)
		wrap(&b, "   Evidence: ", f.Evidence)
		wrap(&b, "   Change:   ", f.Change)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// wrap breaks text into lines, which hang from a label.
func wrap(b *strings.Builder, label, text string) {
	line := label
	for i, word := range strings.Split(text, " ") {
		if i > 0 && len(line)+len(word) > lineWidth {
			b.WriteString(strings.TrimRight(line, " ") + "\n")
			line = strings.Repeat(" ", len(label))
		}
		line += word + " "
	}
	b.WriteString(strings.TrimRight(line, " ") + "\n")
}
