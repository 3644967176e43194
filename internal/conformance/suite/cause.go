package suite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// A Severity is what a failure costs a program.
type Severity string

// The severities.
const (
	WrongData  Severity = "lost or wrong data"
	Hang       Severity = "hang or crash"
	WrongCount Severity = "wrong count or position"
	WrongError Severity = "wrong error class"
)

// compare puts the worse first.
func (s Severity) compare(other Severity) int {
	order := []Severity{WrongData, Hang, WrongCount, WrongError, ""}
	return slices.Index(order, s) - slices.Index(order, other)
}

func severity(op *scenario.Op, field string) Severity {
	switch {
	case field == "outcome":
		return Hang
	case field == "error":
		return WrongError
	case op.Verb == "inspect" || field == "data" || field == "intact":
		return WrongData
	}
	return WrongCount
}

// cause words a first failure so that those with one likely cause read alike: what failed, how,
// and in which situation.
func (c *Case) cause(f Finding, rule model.Rule) string {
	symptom := "gives the wrong " + strings.NewReplacer("elements", "count", "_", " ").Replace(f.Field)
	verb := c.op(f.Key).Verb
	switch {
	case f.Field == "outcome":
		symptom = map[string]string{string(trace.Hang): "hangs", string(trace.Crash): "crashes"}[f.Got]
	case f.Field == "error" && f.Want == trace.Success:
		symptom = "fails"
	case f.Field == "error":
		symptom = "gives the wrong error class"
	case f.Field == "intact":
		symptom = "changes its buffer"
	case rule == model.Consistent:
		symptom = "gives stale data"
	case verb == "inspect":
		symptom = "is left with the wrong " + strings.Replace(f.Field, "tail", "data", 1)
	}
	situation := rule.Situation
	if situation == "" {
		situation = c.circumstance(f.Key, f.Field)
	}
	if slices.Contains(eitherDirection, situation) && severity(c.op(f.Key), f.Field) == WrongData {
		return "reads or writes move the wrong data " + situation
	}
	switch subject := c.subject(f.Key); {
	case verb == "get_position_shared" && f.Field == "offset" && rule.Situation == "":
		return "the shared pointer is wrong"
	case strings.HasPrefix(verb, "get_position") && f.Field == "offset":
		return strings.TrimSpace("a file pointer is wrong " + situation)
	case situation == "" || situation == "with "+subject:
		return subject + " " + symptom
	default:
		return subject + " " + symptom + " " + situation
	}
}

// Situation is the same for calls that would probably hang for one reason.
func (c *Case) Situation(key trace.Key) string {
	return c.subject(key) + " " + c.circumstance(key, "outcome")
}

func (c *Case) subject(key trace.Key) string {
	switch op := c.op(key).Subject(); {
	case op.Access != nil && op.Access.Write:
		return "a write"
	case op.Access != nil:
		return "a read"
	case op.Verb == "inspect":
		return "the file"
	case op.Verb == "type":
		return "a query"
	default:
		return op.Verb
	}
}

// A suspect is a call that may be at fault, with the statements then in force on its handle.
type suspect struct {
	*scenario.Op
	open, view *scenario.Op
	otherOpens bool
	rank       int
}

const (
	inExternal32    = "in external32"
	largeOffsets    = "with very large offsets or counts"
	displacedBuffer = "with a buffer that starts before its address"
)

// eitherDirection has the circumstances for which reads and writes mostly share their code.
var eitherDirection = []string{inExternal32, largeOffsets, displacedBuffer}

// circumstances set a call apart from the plainest one. A failure is put down to the first that
// any suspect has, so the rarest paths through a library come first.
var circumstances = []struct {
	text  string
	holds func(s suspect) bool
}{
	{inExternal32, func(s suspect) bool { return strings.EqualFold(s.view.Datarep, "external32") }},
	{"in the internal representation", func(s suspect) bool { return strings.EqualFold(s.view.Datarep, "internal") }},
	{largeOffsets, func(s suspect) bool { return s.Number >= 1<<30 || s.Memory.Size >= 1<<31 }},
	{displacedBuffer, func(s suspect) bool { return s.Memory.Origin != 0 }},
	{"with several opens of the file", func(s suspect) bool { return s.otherOpens }},
	{"with preallocate", func(s suspect) bool { return s.Verb == "preallocate" }},
	{"with set_size", func(s suspect) bool { return s.Verb == "set_size" }},
	{"in sequential mode", func(s suspect) bool { return slices.Contains(s.open.Modes, "sequential") }},
	{"in append mode", func(s suspect) bool { return slices.Contains(s.open.Modes, "append") }},
	{"with the shared pointer", func(s suspect) bool {
		return strings.HasSuffix(s.Verb, "_shared") || s.Access != nil && s.Access.Pointer == scenario.Shared
	}},
	{"with a nonblocking access", func(s suspect) bool { return s.Access != nil && s.Access.Timing == scenario.Nonblocking }},
	{"with a view that repeats bytes", func(s suspect) bool { return s.view.Type != nil && s.view.Type.Map.Overlaps(1) }},
	{"with holes in the view", func(s suspect) bool { return hasHoles(s.view.Type) }},
	{"with holes in the buffer", func(s suspect) bool { return s.Access != nil && hasHoles(s.Type) }},
	{"with a collective access", func(s suspect) bool { return s.Access != nil && s.Access.Collective }},
	{"with several ranks", func(s suspect) bool { return s.rank > 0 }},
}

func hasHoles(t *scenario.Type) bool { return t != nil && t.Map.Size != t.Map.Extent() }

func (c *Case) circumstance(key trace.Key, field string) string {
	if field == "outcome" && c.Prediction.Calls[key]["count"].Rule == model.ShortRead {
		return model.ShortRead.Situation
	}
	suspects := c.suspects(key)
	for _, circumstance := range circumstances {
		// Where a buffer starts has no bearing on a position.
		if slices.ContainsFunc(suspects, circumstance.holds) && (circumstance.text != displacedBuffer || field != "offset") {
			return circumstance.text
		}
	}
	return ""
}

// suspects gives a call itself. Unless that is an access, it also gives the earlier calls whose
// effect it may show: changes to the file, and for a call on a handle reads as well.
func (c *Case) suspects(failed trace.Key) (found []suspect) {
	var opens, views [scenario.MaxRanks][scenario.MaxHandles]*scenario.Op
	none, last := &scenario.Op{}, c.op(failed).Subject()
	for key, op := range c.Ops() {
		open, view := &opens[key.Rank][op.Handle], &views[key.Rank][op.Handle]
		switch op.Verb {
		case "file":
			found = nil
		case "open":
			*open, *view = op, nil
		case "set_view":
			*view = op
		}
		others := slices.ContainsFunc(opens[key.Rank][:], func(other *scenario.Op) bool { return other != nil && other != *open })
		this := suspect{op.Subject(), cmp.Or(*open, none), cmp.Or(*view, none), others, key.Rank}
		switch {
		case key == failed && last.Access != nil:
			return []suspect{this}
		case key == failed:
			return append(found, this)
		case op.Access != nil && (op.Access.Write || last.Verb != "inspect"):
			found = append(found, this)
		case op.Verb == "set_size" || op.Verb == "preallocate": // the last one sets the size
			found = append(slices.DeleteFunc(found, func(s suspect) bool { return s.Access == nil }), this)
		case op.Verb == "close":
			*open, *view = nil, nil
		}
	}
	return found
}

// A Cause is a group of failures that are probably one bug.
type Cause struct {
	Title     string   `json:"title"`
	Severity  Severity `json:"severity"`
	Scenarios []string `json:"scenarios"`
	// Repro is the command that prints the example as a C program.
	Repro   string `json:"repro"`
	example Result // the shortest of the worst
}

// Group fills in the causes, worst first. Command is what comes before a name in a repro command.
func (r *Report) Group(command string) {
	byTitle := map[string][]Result{}
	for _, result := range r.Results {
		if result.Status == Fail {
			byTitle[result.Cause] = append(byTitle[result.Cause], result)
		}
	}
	for title, results := range byTitle {
		example := slices.MinFunc(results, func(a, b Result) int { return cmp.Or(a.Severity.compare(b.Severity), a.length-b.length) })
		cause := Cause{Title: title, Severity: example.Severity, Repro: command + " " + example.Name, example: example}
		for _, result := range results {
			cause.Scenarios = append(cause.Scenarios, result.Name)
		}
		r.Causes = append(r.Causes, cause)
	}
	slices.SortFunc(r.Causes, func(a, b Cause) int {
		return cmp.Or(a.Severity.compare(b.Severity), len(b.Scenarios)-len(a.Scenarios), strings.Compare(a.Title, b.Title))
	})
}
