package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + name)
	require.NoError(t, err)
	return string(text)
}

func TestViewPageIsCurrent(t *testing.T) {
	page := readDoc(t, "view.md")
	image := regexp.MustCompile(`gompio (view .*) > view.svg`).FindStringSubmatch(page)
	require.NotNil(t, image)
	assert.True(t, outputOf(t, image[1]) == readDoc(t, "view.svg"), "in docs, run: %s", image[0])

	console := regexp.MustCompile("\\$ gompio (.*)\n([^`]*)```").FindStringSubmatch(page)
	require.NotNil(t, console)
	assert.Equal(t, console[2], outputOf(t, console[1]))
}

func TestViewExamplesRun(t *testing.T) {
	command, _, err := rootCommand.Find([]string{"view"})
	require.NoError(t, err)
	examples := regexp.MustCompile("gompio (view [^`>\n]*'[^`>\n]*)").FindAllStringSubmatch(command.Example+"\n"+readDoc(t, "view.md"), -1)
	require.Greater(t, len(examples), strings.Count(command.Example, "\n"))
	for _, example := range examples {
		output := outputOf(t, example[1])
		assert.Contains(t, output, "true extent")
		assert.NotContains(t, output, "warning")
		assert.NotContains(t, output, "\x1b", "a pipe takes no colour")
	}
}

func TestViewAsJSON(t *testing.T) {
	var view struct {
		Ranks    []struct{ Size, Extent int64 }
		Overlaps struct{ Bytes int64 }
		Planes   []struct{ Rows []struct{ Offset int64 } }
	}
	require.NoError(t, json.Unmarshal([]byte(outputOf(t, "view --json -n 2 --repeat 1K --from 2^10 4*rank int vector(2,1,2,int)")), &view))
	assert.Equal(t, []struct{ Size, Extent int64 }{{8, 12}, {8, 12}}, view.Ranks)
	assert.EqualValues(t, 4*1023, view.Overlaps.Bytes)
	assert.EqualValues(t, 1024, view.Planes[0].Rows[0].Offset)
}
