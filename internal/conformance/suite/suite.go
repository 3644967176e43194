// Package suite loads scenarios with the model's predictions and ROMIO's recordings, judges runs of
// them, and reports the verdicts.
package suite

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/scenario"
)

// A Folder holds scenario files, and perhaps a recording. Label starts its files' names in messages.
type Folder struct {
	fs.FS
	Label string
}

// ErrNoMatch and ErrAllSkipped keep a run that checks nothing from passing.
var (
	ErrNoMatch    = errors.New("no scenario matches")
	ErrAllSkipped = errors.New("every scenario was skipped, so nothing was checked")
)

// Load reads the scenarios that Select chooses.
func Load(folders []Folder, patterns, skip []string) ([]*Case, error) {
	var all []*Case
	seen := map[string]*scenario.Scenario{}
	for _, folder := range folders {
		scenarios, err := folder.scenarios()
		if err != nil {
			return nil, err
		}
		recording, err := parseFile(folder, RecordingFile, ReadRecording)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, s := range scenarios {
			if earlier := seen[s.Name]; earlier != nil {
				return nil, s.Errorf(s.Line, "the name is taken by %s:%d", earlier.File, earlier.Line)
			}
			seen[s.Name], all = s, append(all, &Case{Scenario: s, ROMIO: recording.traces[key(s)]})
		}
	}
	cases, err := Select(all, patterns, skip)
	for i := 0; i < len(cases) && err == nil; i++ {
		cases[i].Prediction, err = model.Predict(cases[i].Scenario)
	}
	return cases, err
}

// Select gives the cases that match any pattern, or all if there is no pattern, less those that
// match skip. A pattern that matches nothing is an error.
func Select(all []*Case, patterns, skip []string) ([]*Case, error) {
	for _, pattern := range patterns {
		if matches := Matcher(pattern); !slices.ContainsFunc(all, func(c *Case) bool { return matches(c.Name) }) {
			return nil, fmt.Errorf("%w %q", ErrNoMatch, pattern)
		}
	}
	wanted, unwanted := Matcher(patterns...), Matcher(skip...)
	cases := slices.DeleteFunc(slices.Clone(all), func(c *Case) bool { return len(patterns) > 0 && !wanted(c.Name) || unwanted(c.Name) })
	if len(cases) == 0 {
		return nil, errors.New("every scenario is excluded")
	}
	return cases, nil
}

// Read gives the one scenario that the text of a file defines.
func Read(file, text string) (*Case, error) {
	scenarios, err := scenario.Parse(file, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	if len(scenarios) != 1 {
		return nil, fmt.Errorf("%s has %d scenarios, not one", file, len(scenarios))
	}
	prediction, err := model.Predict(scenarios[0])
	return &Case{Scenario: scenarios[0], Prediction: prediction}, err
}

// Matcher reports whether a name matches any pattern. A pattern matches a whole name or its
// leading folders, and * in it stands for any text.
func Matcher(patterns ...string) func(name string) bool {
	if len(patterns) == 0 {
		return func(string) bool { return false }
	}
	var alternatives []string
	for _, pattern := range patterns {
		literal := regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSuffix(pattern, "/"), "?"))
		alternatives = append(alternatives, strings.ReplaceAll(literal, `\*`, ".*"))
	}
	return regexp.MustCompile("^(" + strings.Join(alternatives, "|") + ")(/|$)").MatchString
}

func (f Folder) scenarios() (all []*scenario.Scenario, _ error) {
	err := fs.WalkDir(f, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("reading the folder of scenarios %s: %w", f.Label, err)
		}
		if entry.IsDir() || !strings.EqualFold(path.Ext(name), scenario.Extension) || entry.Name()[0] == '.' {
			return nil
		}
		scenarios, err := parseFile(f, name, scenario.Parse)
		all = append(all, scenarios...)
		return err
	})
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s has no scenarios in files named *%s", f.Label, scenario.Extension)
	}
	return all, err
}

func parseFile[T []*scenario.Scenario | Recording](f Folder, name string, parse func(string, io.Reader) (T, error)) (parsed T, _ error) {
	file, err := f.Open(name)
	if err != nil {
		return parsed, err
	}
	defer file.Close()
	return parse(path.Join(f.Label, name), file)
}
