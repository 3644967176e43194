package suite

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sample(statuses map[string]Status) *Report {
	r := NewReport("some <MPI>", "its I/O")
	for name, status := range statuses {
		result := Result{Name: name, Status: status}
		if status == Fail {
			result.Failures = []Finding{{Call: `write "]]></failure>"`, Field: "count", Got: "1", Want: "2"}}
		}
		r.Add(result)
	}
	return r
}

func TestABaselineHidesOnlyItsOwnFailures(t *testing.T) {
	var text bytes.Buffer
	require.NoError(t, sample(map[string]Status{"old": Fail, "fixed": Fail, "broken": Pass}).WriteJSON(&text))
	name := filepath.Join(t.TempDir(), "old.json")
	require.NoError(t, os.WriteFile(name, text.Bytes(), 0o644))
	baseline, err := LoadReport(name)
	require.NoError(t, err)
	now := sample(map[string]Status{"old": Fail, "fixed": Pass, "broken": Fail, "added": Fail})
	assert.ElementsMatch(t, []string{"broken", "added"}, now.NewFailures(baseline))
	assert.Equal(t, "1 passed, 3 failed", now.Summary())
}

func TestVersion1StaysReadableAndIsStillWritten(t *testing.T) {
	const name = "testdata/version1/report.json"
	r, err := LoadReport(name)
	require.NoError(t, err)
	assert.Equal(t, []string{"core/seek_end_holey_view"}, r.NewFailures(&Report{}))
	var text bytes.Buffer
	require.NoError(t, r.WriteJSON(&text))
	stored, err := os.ReadFile(name)
	require.NoError(t, err)
	assert.JSONEq(t, string(stored), text.String())
}

func TestOtherFilesAreNoBaseline(t *testing.T) {
	const good = `{"version": 1, "results": [{"name": "a", "status": "FAIL"}]}`
	for text, want := range map[string]string{
		`{"version": 2, "results": {}}`:            "version 2, not 1, and needs a newer gompio",
		`{"results": {}, "version": 2}`:            "needs a newer gompio",
		`{"version": 1, "ranks": []}`:              `needs a "version" and "results"`,
		`{"other": true}`:                          `needs a "version" and "results"`,
		good + good:                                "more text follows",
		good[:30]:                                  "unexpected EOF",
		strings.Replace(good, "FAIL", "broken", 1): `the status "broken"`,
	} {
		_, err := decode(strings.NewReader(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestJUnitKeepsTextAsText(t *testing.T) {
	var text bytes.Buffer
	require.NoError(t, sample(map[string]Status{"a/b": Fail}).WriteJUnit(&text))
	var suite junitSuite
	require.NoError(t, xml.Unmarshal(text.Bytes(), &suite))
	assert.Equal(t, 1, suite.Failures)
	assert.Equal(t, `write "]]></failure>": count: got 1, want 2`, suite.Cases[0].Failure.Message)
}
