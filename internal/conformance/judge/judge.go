// Package judge compares a trace with the model's prediction and with ROMIO's recording.
package judge

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// A Case is a scenario with its witnesses.
type Case struct {
	*scenario.Scenario
	Prediction *model.Prediction
	// ROMIO is the recorded run, or nil.
	ROMIO *trace.Trace
}

// A Runner runs cases on some system, in any order, and hands over each trace as it ends.
// It stops early, with no error, when each returns false.
type Runner func(ctx context.Context, cases []*Case, each func(*Case, *trace.Trace) bool) error

// A Status is a scenario's verdict.
type Status string

// The verdicts.
const (
	Pass Status = "PASS"
	Fail Status = "FAIL"
	Skip Status = "SKIP"
)

// A Finding is one value that is not the expected one.
type Finding struct {
	Line  int    `json:"line"`
	Rank  int    `json:"rank"`
	Call  string `json:"call"`
	Field string `json:"field"`
	Got   string `json:"got"`
	Want  string `json:"want"`
	Rule  string `json:"rule,omitempty"`
	// Key is the call's place in the trace.
	Key trace.Key `json:"-"`
}

// A Result is the verdict on one run of a scenario.
type Result struct {
	Name   string `json:"name"`
	File   string `json:"file"`
	Status Status `json:"status"`
	// Rule is the scenario's own statement of what it checks.
	Rule string `json:"rule,omitempty"`
	// Detail says why the scenario was skipped, or how it hung or crashed.
	Detail string `json:"detail,omitempty"`
	// Retried says that a job crashed or hung in this scenario after running others, and it was run again.
	Retried bool `json:"retried,omitempty"`
	// Failures break the standard. Differences are from ROMIO, in what the standard leaves open.
	Failures    []Finding `json:"failures,omitempty"`
	Differences []Finding `json:"differences,omitempty"`
}

// maxFindings bounds a list of findings; later ones mostly follow from the first.
const maxFindings = 3

// fields are in the order in which a wrong one explains the others.
var fields = []string{"error", "offset", "size", "lb", "extent", "count", "elements", "data", "tail", "intact",
	"amode", "flag", "disp", "datarep", "etype_size", "filetype_size", "filetype_extent"}

// Judge gives the verdict on a run. Values up to the level binding must be the model's.
func (c *Case) Judge(run *trace.Trace, binding model.Level) Result {
	r := Result{Name: c.Name, File: c.File, Status: Pass, Rule: c.Rule, Detail: run.Detail, Retried: run.Retried}
	if run.Ending == trace.Skipped {
		r.Status = Skip
		return r
	}
	for i, step := range c.Steps {
		for rank, op := range step.Ops {
			key := trace.Key{Step: i, Rank: rank}
			if got, returned := run.Results[key]; op != nil && returned {
				c.compare(&r, key, got, binding)
			}
		}
	}
	if key, stuck := c.StuckAt(run); stuck {
		f := c.finding(key, "outcome")
		f.Got, f.Want, f.Rule = string(cmp.Or(run.Ending, trace.Crash)), "a return", "a legal call returns"
		if key.Step < c.Prediction.Erroneous || binding > model.Required {
			r.Failures = append(r.Failures, f)
		} else if c.ROMIO == nil || c.ROMIO.Ending != run.Ending {
			r.Differences = append(r.Differences, f)
		}
	}
	if len(r.Failures) > 0 {
		r.Status = Fail
	}
	return r
}

// StuckAt finds the earliest call that did not return, or the last call if the run broke after it.
func (c *Case) StuckAt(run *trace.Trace) (key trace.Key, stuck bool) {
	for i, step := range c.Steps {
		for rank, op := range step.Ops {
			if op == nil {
				continue
			}
			key = trace.Key{Step: i, Rank: rank}
			if _, returned := run.Results[key]; !returned {
				return key, true
			}
		}
	}
	return key, run.Ending != trace.Finished
}

func (c *Case) finding(key trace.Key, field string) Finding {
	step := c.Steps[key.Step]
	op := step.Ops[key.Rank]
	call := op.Text
	if op.Started != nil {
		call += " (" + op.Started.Text + ")"
	}
	return Finding{Line: step.Line, Rank: key.Rank, Call: fmt.Sprintf("%.200s", call), Field: field, Key: key}
}

func (c *Case) compare(r *Result, key trace.Key, got trace.Result, binding model.Level) {
	floor := model.Required
	if key.Step >= c.Prediction.Erroneous {
		floor = model.Conventional
	}
	for _, field := range fields {
		want, expected := c.Prediction.Calls[key][field]
		if !expected {
			continue
		}
		note := func(list *[]Finding, reference string, counts func(model.Level) bool) bool {
			gotText, wantText, differs := differ(got.Get(field), reference, want, counts)
			if differs && len(*list) < maxFindings {
				f := c.finding(key, field)
				f.Got, f.Want, f.Rule = gotText, wantText, want.Rule
				*list = append(*list, f)
			}
			return differs
		}
		wrong := note(&r.Failures, want.Text, func(l model.Level) bool { return max(l, floor) <= binding })
		if reference, known := c.romio(key, field, want); !wrong && known {
			note(&r.Differences, reference, func(l model.Level) bool {
				return max(l, floor) > binding && (want.Levels == nil || l < model.Unspecified)
			})
		}
		if wrong || field == "error" && got.Get(field) != want.Text {
			return // the other fields would only repeat it
		}
	}
}

// romio is ROMIO's value: as recorded, or else as the model knows its conventions.
func (c *Case) romio(key trace.Key, field string, want model.Value) (value string, known bool) {
	if c.ROMIO == nil {
		return want.Text, want.Level < model.Unspecified
	}
	recorded, returned := c.ROMIO.Results[key]
	return recorded.Get(field), returned && recorded.Get(field) != ""
}

// differ compares the parts of a value whose level counts, and words the difference.
func differ(got, reference string, want model.Value, counts func(model.Level) bool) (gotText, wantText string, differs bool) {
	if got == reference {
		return "", "", false
	}
	if want.Levels == nil {
		return cmp.Or(got, "nothing"), reference, counts(want.Level)
	}
	gotBytes, _ := hex.DecodeString(got) // text that is not hexadecimal counts as missing bytes
	wantBytes, _ := hex.DecodeString(reference)
	for i, level := range want.Levels[:min(len(want.Levels), len(wantBytes))] {
		if counts(level) && (i >= len(gotBytes) || gotBytes[i] != wantBytes[i]) {
			from := i &^ 7
			if len(wantBytes) <= excerptBytes {
				from = 0
			}
			return excerpt(gotBytes, from), excerpt(wantBytes, from), true
		}
	}
	return "", "", false
}

const excerptBytes = 24

func excerpt(data []byte, from int) string {
	part := data[min(from, len(data)):min(from+excerptBytes, len(data))]
	text := fmt.Sprintf("[% x]", part)
	if !slices.ContainsFunc(part, func(b byte) bool { return (b < ' ' || b > '~') && b != scenario.Unwritten }) {
		text = fmt.Sprintf("%+q", part)
	}
	if from > 0 {
		text += fmt.Sprintf(" from byte %d", from)
	}
	return text
}
