package conformance_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/internal/conformance/crun"
	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
)

func builtIn(t *testing.T, patterns ...string) []*suite.Case {
	all, err := conformance.BuiltIn()
	require.NoError(t, err)
	cases, err := suite.Select(all, patterns, nil)
	require.NoError(t, err)
	return cases
}

// A deviation is one way in which ROMIO departs from the model, with the scenarios that show it.
type deviation struct {
	name, rule string
	symptoms   []*symptom
}

type symptom struct {
	level   model.Level
	fields  []string
	pattern string
	matches func(name string) bool
}

func deviations(t *testing.T) (all []*deviation) {
	text, err := fs.ReadFile(conformance.Scenarios(), "romio.deviations")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		switch keyword, rest, _ := strings.Cut(strings.TrimSpace(line), " "); keyword {
		case "deviation":
			all = append(all, &deviation{name: rest})
		case "rule":
			all[len(all)-1].rule += rest
		case "wrong", "differs":
			d, words := all[len(all)-1], strings.Fields(rest)
			level := map[string]model.Level{"wrong": model.Required, "differs": model.Conventional}[keyword]
			for _, pattern := range words[1:] {
				d.symptoms = append(d.symptoms, &symptom{level, strings.Split(words[0], ","), pattern, suite.Matcher(pattern)})
			}
		}
	}
	return all
}

// explain finds the listed symptom that is a run's first departure from the model, and fails the
// test if there is a departure and no such symptom.
func explain(t *testing.T, listed []*deviation, c *suite.Case, run *trace.Trace) *symptom {
	for _, level := range []model.Level{model.Required, model.Conventional} {
		result := c.Judge(run, level)
		if result.Status == suite.Pass {
			continue
		}
		for _, d := range listed {
			for _, s := range d.symptoms {
				if s.level == level && s.matches(c.Name) && result.Status == suite.Fail && slices.Contains(s.fields, result.Failures[0].Field) {
					return s
				}
			}
		}
		t.Errorf("not in romio.deviations:\n%v", result)
		break
	}
	return nil
}

func TestTheSuiteIsLargeAndCoversEveryAccessCall(t *testing.T) {
	assert.Len(t, builtIn(t, "core"), 43)
	assert.GreaterOrEqual(t, len(builtIn(t)), 300)
	ranks := map[string]map[int]bool{}
	for _, c := range builtIn(t) {
		for _, step := range c.Steps {
			if op := step.Ops[0]; op != nil && op.Access != nil {
				if ranks[op.Verb] == nil {
					ranks[op.Verb] = map[int]bool{}
				}
				ranks[op.Verb][c.Ranks] = true
			}
		}
	}
	assert.Len(t, ranks, 28, "the 34 calls, less the 6 that end a split collective")
	for call, counts := range ranks {
		assert.Len(t, counts, 4, call)
	}
}

func TestROMIODiffersFromTheModelOnlyAsListed(t *testing.T) {
	listed, shown := deviations(t), map[*symptom]bool{}
	for _, c := range builtIn(t) {
		require.NotNil(t, c.ROMIO, "%s is new or has changed; record ROMIO again", c.Name)
		shown[explain(t, listed, c, c.ROMIO)] = true
	}
	for _, d := range listed {
		assert.NotEmpty(t, d.rule, d.name)
		for _, s := range d.symptoms {
			racy := slices.ContainsFunc(builtIn(t, s.pattern), func(c *suite.Case) bool { return c.Race })
			assert.True(t, shown[s] || racy, "%s: the recording shows no %s in %s", d.name, s.fields, s.pattern)
		}
	}
}

func TestROMIOsFailuresReadAsAShortList(t *testing.T) {
	var report suite.Report
	for _, c := range builtIn(t) {
		report.Add(c.Judge(c.ROMIO, model.Required))
	}
	report.Group("repro")
	assert.Greater(t, report.Failed, 85)
	assert.Less(t, len(report.Causes), 16)
	assert.Equal(t, suite.WrongData, report.Causes[0].Severity)
	assert.Equal(t, suite.WrongError, report.Causes[len(report.Causes)-1].Severity)
	assert.Contains(t, report.CauseList(), "and then inspect: size: got 10, want 12\n         repro core/append_deferred_open\n")
	assert.Contains(t, report.CauseList(), "wrong count or position\n   61  a read gives the wrong count at the end of the file\n")
}

func TestEveryRuleCitesItsSection(t *testing.T) {
	rules := map[model.Rule]bool{}
	for _, c := range builtIn(t) {
		assert.Regexp(t, `^$|\(MPI 3.1, section [\d.]+\)\.$`, c.Rule, c.Name)
		for _, expectation := range c.Prediction.Calls {
			for _, value := range expectation {
				rules[value.Rule] = true
			}
		}
	}
	for rule := range rules {
		assert.Regexp(t, `^\d+(\.\d+)+ \w`, rule.Section+" "+rule.Text)
	}
}

func TestTheMedianReproIsUnder60Lines(t *testing.T) {
	t.Parallel()
	var lengths []int
	for _, c := range builtIn(t) {
		lengths = append(lengths, strings.Count(crun.Repro(c, nil), "\n"))
	}
	slices.Sort(lengths)
	t.Logf("from %d to %d lines, with a median of %d", lengths[0], lengths[len(lengths)-1], lengths[len(lengths)/2])
	assert.Less(t, lengths[len(lengths)/2], 60)
}
