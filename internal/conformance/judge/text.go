package judge

import (
	"fmt"
	"strings"
)

// String gives the verdict's line, and under a failure the call, got, want and the rule.
func (r Result) String() string {
	line := fmt.Sprintf("%s %s", r.Status, r.Name)
	switch {
	case r.Status == Fail:
		return line + "\n" + r.Explain()
	case r.Status == Skip:
		return fmt.Sprintf("%s (%s)", line, r.Detail)
	case len(r.Differences) > 0:
		line += fmt.Sprintf(" (left open by the standard, and unlike ROMIO: %s)", r.Differences[0].brief())
	}
	if r.Retried {
		line += " (on a second try; a job that had run other scenarios crashed or hung here)"
	}
	return line
}

func (f Finding) brief() string {
	verb, _, _ := strings.Cut(f.Call, " ")
	if f.Field == "data" || f.Field == "tail" {
		return "the bytes that " + verb + " sees"
	}
	return fmt.Sprintf("%s gives %s %s, ROMIO %s", verb, f.Field, f.Got, f.Want)
}

// Explain gives the indented lines that describe a failure.
func (r Result) Explain() string {
	var lines []string
	for i, f := range r.Failures {
		lines = append(lines,
			fmt.Sprintf("%s:%d: rank %d: %s", r.File, f.Line, f.Rank, f.Call),
			fmt.Sprintf("  %s: got %s, want %s", f.Field, f.Got, f.Want))
		if i == 0 || f.Rule != r.Failures[i-1].Rule {
			lines = append(lines, "  rule: "+f.Rule)
		}
	}
	if r.Rule != "" {
		lines = append(lines, "scenario: "+r.Rule)
	}
	if r.Detail != "" {
		lines = append(lines, strings.Split(r.Detail, "\n")...)
	}
	return "    " + strings.Join(lines, "\n    ")
}
