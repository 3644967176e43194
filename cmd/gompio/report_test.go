package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type reported struct {
	Findings []struct{ ID string }
	Partial  bool
	Ranks    []struct{ Rank int }
	Files    []struct {
		Calls []struct {
			Name  string
			Count int
		}
	}
}

func reportAsJSON(t *testing.T, arguments string) (r reported) {
	require.NoError(t, json.Unmarshal([]byte(outputOf(t, "report --json "+arguments)), &r))
	return r
}

func TestReportOnAJobOfProcesses(t *testing.T) {
	folder, page := t.TempDir(), filepath.Join(t.TempDir(), "page.html")
	empty := invoke(t, "report "+strconv.Quote(folder))
	assert.Equal(t, couldNotRun, empty.status)
	assert.Contains(t, empty.stderr, "holds no profile")

	t.Setenv("GOMPIO_PROFILE", folder)
	outputOf(t, "bench io -n 2 "+strconv.Quote(t.TempDir())+" shared")
	r := reportAsJSON(t, "--html "+strconv.Quote(page)+" "+strconv.Quote(folder))
	assert.False(t, r.Partial)
	assert.Len(t, r.Ranks, 2)
	assert.Contains(t, r.Findings, struct{ ID string }{"small-requests"})
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(html), "write_shared")
	assert.Contains(t, outputOf(t, "report "+strconv.Quote(folder)), "small-requests: about")
}
