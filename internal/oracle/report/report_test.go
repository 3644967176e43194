package report

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/oracle/judge"
)

func sample(statuses map[string]judge.Status) *Report {
	r := New("some <MPI>", "its I/O")
	for name, status := range statuses {
		result := judge.Result{Name: name, Status: status}
		if status == judge.Fail {
			result.Failures = []judge.Finding{{Call: `write "]]></failure>"`, Field: "count", Got: "1", Want: "2"}}
		}
		r.Add(result)
	}
	return r
}

func TestABaselineHidesOnlyItsOwnFailures(t *testing.T) {
	var text bytes.Buffer
	require.NoError(t, sample(map[string]judge.Status{"old": judge.Fail, "fixed": judge.Fail, "broken": judge.Pass}).WriteJSON(&text))
	name := filepath.Join(t.TempDir(), "old.json")
	require.NoError(t, os.WriteFile(name, text.Bytes(), 0o644))
	baseline, err := Load(name)
	require.NoError(t, err)
	now := sample(map[string]judge.Status{"old": judge.Fail, "fixed": judge.Pass, "broken": judge.Fail, "added": judge.Fail})
	assert.ElementsMatch(t, []string{"broken", "added"}, now.NewFailures(baseline))
	assert.Equal(t, "1 passed, 3 failed", now.Summary())

	require.NoError(t, os.WriteFile(name, []byte(`{"other": true}`), 0o644))
	_, err = Load(name)
	assert.ErrorContains(t, err, "version 0")
}

func TestJUnitKeepsTextAsText(t *testing.T) {
	var text bytes.Buffer
	require.NoError(t, sample(map[string]judge.Status{"a/b": judge.Fail}).WriteJUnit(&text))
	var suite junitSuite
	require.NoError(t, xml.Unmarshal(text.Bytes(), &suite))
	assert.Equal(t, 1, suite.Failures)
	assert.Equal(t, `write "]]></failure>": count: got 1, want 2`, suite.Cases[0].Failure.Message)
}
