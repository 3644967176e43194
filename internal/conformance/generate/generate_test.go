package generate

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
)

func TestASeedGivesTheSameScenarios(t *testing.T) {
	assert.Equal(t, New(4, 9).Lines, New(4, 9).Lines)
	assert.NotEqual(t, New(4, 9).Lines, New(5, 9).Lines)
}

func TestScenariosLeanToTheEdges(t *testing.T) {
	const count = 400
	edges, verbs := map[string]int{}, map[string]bool{}
	for index := range count {
		d, found := New(1, index), map[string]bool{}
		for key, expectation := range d.Prediction.Calls {
			op := d.Steps[key.Step].Ops[key.Rank]
			verbs[op.Verb] = true
			for edge, here := range map[string]bool{
				"short read": expectation["count"].Rule == model.ShortRead,
				"append":     strings.Contains(op.Text, "append"),
				"seek end":   op.Whence == "end",
				"idle rank":  op.Access != nil && op.Access.Collective && op.Count == 0 && d.Ranks > 1,
				"holes":      op.Verb == "set_view" && op.Type.Map.Size < op.Type.Map.Extent(),
				"odd bounds": op.Verb == "set_view" && op.Type.Map.Lower != 0,
			} {
				if here && !found[edge] {
					found[edge] = true
					edges[edge]++
				}
			}
		}
	}
	assert.Len(t, edges, 6)
	for edge, scenarios := range edges {
		assert.Greater(t, scenarios, count/10, edge)
	}
	for call := range scenario.Accesses {
		assert.True(t, verbs[call], call)
	}
}

// countsTheRequest is a system that is right but for one bug: a collective read reports the count that it asked for.
func countsTheRequest(_ context.Context, cases []*suite.Case, each func(*suite.Case, *trace.Trace) bool) error {
	for _, c := range cases {
		run := trace.New()
		for key, expectation := range c.Prediction.Calls {
			result := trace.Result{}
			for field, value := range expectation {
				result[field] = value.Text
			}
			if op := c.Steps[key.Step].Ops[key.Rank]; op.Verb == "read_at_all" {
				result["count"] = trace.Int(op.Count)
			}
			run.Results[key] = result
		}
		if !each(c, run) {
			break
		}
	}
	return nil
}

func TestAFailureShrinksToItsCause(t *testing.T) {
	fuzzer := Fuzzer{Run: countsTheRequest, Batch: 16}
	var failures []*Failure
	require.NoError(t, fuzzer.Fuzz(t.Context(), 1, 60, func(d *Draft, result suite.Result) {
		if result.Status == suite.Fail {
			failures = append(failures, &Failure{d, result})
		}
	}))
	require.NotEmpty(t, failures)
	assert.Equal(t, "a read gives the wrong count at the end of the file", failures[0].Result.Cause)
	minimal, err := fuzzer.Shrink(t.Context(), failures[0])
	require.NoError(t, err)
	assert.LessOrEqual(t, len(minimal.Lines), 3, minimal.Text())
	assert.Regexp(t, `^read_at_all 0 1 \w+$`, minimal.Lines[len(minimal.Lines)-1])
}
