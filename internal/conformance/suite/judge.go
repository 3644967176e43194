package suite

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

// A Case is a scenario with what the model and ROMIO make of it.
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
	// Section is where the standard has the rule, with the standard's version.
	Section string `json:"section,omitempty"`
	// Key is the call's place in the trace.
	Key trace.Key `json:"-"`
}

// A Result is the verdict on one run of a scenario.
type Result struct {
	Name   string `json:"name"`
	File   string `json:"file"`
	Status Status `json:"status"`
	// Severity is the worst that a failed scenario came to, and Cause what probably began it.
	Severity Severity `json:"severity,omitempty"`
	Cause    string   `json:"cause,omitempty"`
	// Rule is the scenario's own statement of what it checks.
	Rule string `json:"rule,omitempty"`
	// Detail says why the scenario was skipped, or how it hung or crashed.
	Detail string `json:"detail,omitempty"`
	// Retried says that a job crashed or hung in this scenario after running others, and it was run again.
	Retried bool `json:"retried,omitempty"`
	// Failures break the standard. Differences are from ROMIO, in what the standard leaves open.
	Failures    []Finding `json:"failures,omitempty"`
	Differences []Finding `json:"differences,omitempty"`

	worst  Finding // the failure that set the severity
	length int     // about that of its repro, which spells out the calls and the final bytes
}

// maxFindings bounds a list of findings; later ones mostly follow from the first.
const maxFindings = 3

// fields are in the order in which a wrong one explains the others.
var fields = []string{"error", "offset", "size", "lb", "extent", "count", "elements", "data", "tail", "intact",
	"amode", "flag", "disp", "datarep", "etype_size", "filetype_size", "filetype_extent"}

// Judge gives the verdict on a run. Values up to the level binding must be the model's.
func (c *Case) Judge(run *trace.Trace, binding model.Level) Result {
	r := Result{Name: c.Name, File: c.File, Status: Pass, Rule: c.Rule, Detail: run.Detail, Retried: run.Retried}
	r.length = len(c.Prediction.Calls) + int(min(c.Prediction.PeakSize, trace.Window))/64
	if run.Ending == trace.Skipped {
		r.Status = Skip
		return r
	}
	for key := range c.Ops() {
		if got, returned := run.Results[key]; returned {
			c.compare(&r, key, got, binding)
		}
	}
	if key, stuck := c.StuckAt(run); stuck {
		f := c.finding(key, "outcome", model.Returns, difference{got: string(cmp.Or(run.Ending, trace.Crash)), want: "a return"})
		if key.Step < c.Prediction.Erroneous || binding > model.Required {
			c.fail(&r, f, model.Returns)
		} else if c.ROMIO == nil || c.ROMIO.Ending != run.Ending {
			r.Differences = append(r.Differences, f)
		}
	}
	return r
}

// fail adds a failure. The list keeps the first ones, and the one that sets the severity. What
// follows a reported error is no worse than that error, since a program would have stopped.
func (c *Case) fail(r *Result, f Finding, rule model.Rule) {
	if r.Status != Fail {
		r.Status, r.Cause = Fail, c.cause(f, rule)
	}
	if s := severity(c.op(f.Key), f.Field); s.compare(r.Severity) < 0 && r.Severity != WrongError {
		r.Severity, r.worst, r.Failures = s, f, r.Failures[:min(len(r.Failures), maxFindings-1)]
	}
	if len(r.Failures) < maxFindings {
		r.Failures = append(r.Failures, f)
	}
}

// StuckAt finds the earliest call that did not return, or the last call if the run broke after it.
func (c *Case) StuckAt(run *trace.Trace) (key trace.Key, stuck bool) {
	for key = range c.Ops() {
		if _, returned := run.Results[key]; !returned {
			return key, true
		}
	}
	return key, run.Ending != trace.Finished
}

func (c *Case) op(key trace.Key) *scenario.Op { return c.Steps[key.Step].Ops[key.Rank] }

func (c *Case) finding(key trace.Key, field string, rule model.Rule, d difference) Finding {
	op := c.op(key)
	text := op.Text
	if op.Started != nil {
		text += " (" + op.Started.Text + ")"
	}
	return Finding{Line: c.Steps[key.Step].Line, Rank: key.Rank, Call: fmt.Sprintf("%.200s", text), Field: field,
		Got: d.got, Want: d.want, Rule: rule.Text, Section: model.Standard + ", section " + rule.Section, Key: key}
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
		if d, wrong := differ(got.Get(field), want.Text, want, func(l model.Level) bool { return max(l, floor) <= binding }); wrong {
			if d.stale {
				want.Rule = model.Consistent
			}
			c.fail(r, c.finding(key, field, want.Rule, d), want.Rule)
			return // the other fields would only repeat it
		}
		reference, known := c.romio(key, field, want)
		open := func(l model.Level) bool {
			return max(l, floor) > binding && (want.Levels == nil || l < model.Unspecified)
		}
		if d, unlike := differ(got.Get(field), reference, want, open); known && unlike && len(r.Differences) < maxFindings {
			r.Differences = append(r.Differences, c.finding(key, field, want.Rule, d))
		}
		if field == "error" && got.Get(field) != want.Text {
			return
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

// A difference is worded for the report. It is stale if every wrong byte is as it was before another rank wrote it.
type difference struct {
	got, want string
	stale     bool
}

// differ compares the parts of a value whose level counts.
func differ(got, reference string, want model.Value, counts func(model.Level) bool) (d difference, differs bool) {
	if got == reference {
		return d, false
	}
	if want.Levels == nil {
		return difference{got: cmp.Or(got, "nothing"), want: reference}, counts(want.Level)
	}
	gotBytes, _ := hex.DecodeString(got) // text that is not hexadecimal counts as missing bytes
	wantBytes, _ := hex.DecodeString(reference)
	for i, level := range want.Levels[:min(len(want.Levels), len(wantBytes))] {
		if !counts(level) || i < len(gotBytes) && gotBytes[i] == wantBytes[i] {
			continue
		}
		if !differs {
			from := i &^ 7
			if len(wantBytes) <= excerptBytes {
				from = 0
			}
			d, differs = difference{excerpt(gotBytes, from), fmt.Sprintf("%s (byte %d is the first to differ)", excerpt(wantBytes, from), i), true}, true
		}
		d.stale = d.stale && i < min(len(gotBytes), len(want.Stale)) && gotBytes[i] == want.Stale[i]
	}
	return d, differs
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
