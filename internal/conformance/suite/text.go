package suite

import (
	"fmt"
	"slices"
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
		line += " (on a second try; a job that had run other scenarios crashed or stalled here)"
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
	lines := []string{fmt.Sprintf("%s: %s", r.Severity, r.Cause)}
	for i, f := range r.Failures {
		lines = append(lines, fmt.Sprintf("%s:%d: rank %d: %s", r.File, f.Line, f.Rank, f.Call), "  "+f.values())
		if i == 0 || f.Rule != r.Failures[i-1].Rule {
			lines = append(lines, "  rule: "+f.citedRule())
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

func (f Finding) values() string { return fmt.Sprintf("%s: got %s, want %s", f.Field, f.Got, f.Want) }

func (f Finding) citedRule() string { return fmt.Sprintf("%s (%s)", f.Rule, f.Section) }

// CauseList gives the causes under their severities, each with an example.
func (r *Report) CauseList() string {
	text := "\nFailures by likely cause, worst first:\n"
	for i, cause := range r.Causes {
		if i == 0 || cause.Severity != r.Causes[i-1].Severity {
			text += fmt.Sprintf("\n%s\n", cause.Severity)
		}
		first, worst := cause.example.Failures[0], cause.example.worst
		lines := []string{first.Call + ": " + first.values(), "rule: " + first.citedRule()}
		if worst != first {
			lines = append(lines, "and then "+worst.Call+": "+worst.values())
		}
		text += fmt.Sprintf("%5d  %s\n", len(cause.Scenarios), strings.Join(slices.Concat([]string{cause.Title}, lines, []string{cause.Repro}), "\n         "))
	}
	return text
}
