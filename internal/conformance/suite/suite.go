// Package suite loads scenarios together with the model's predictions and ROMIO's recordings.
package suite

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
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

// Load reads the scenarios that match any pattern, or all if there is no pattern, less those
// that match skip. A pattern that matches nothing is an error.
func Load(folders []Folder, patterns, skip []string) ([]*Case, error) {
	var cases []*Case
	seen := map[string]*scenario.Scenario{}
	wanted, unwanted := Matcher(patterns...), Matcher(skip...)
	for _, folder := range folders {
		scenarios, err := folder.scenarios()
		if err != nil {
			return nil, err
		}
		recording, err := folder.recording()
		if err != nil {
			return nil, err
		}
		for _, s := range scenarios {
			if earlier := seen[s.Name]; earlier != nil {
				return nil, s.Errorf(s.Line, "the name is taken by %s:%d", earlier.File, earlier.Line)
			}
			if seen[s.Name] = s; len(patterns) > 0 && !wanted(s.Name) || unwanted(s.Name) {
				continue
			}
			c, err := NewCase(s)
			if err != nil {
				return nil, err
			}
			c.ROMIO = recording.Of(s)
			cases = append(cases, c)
		}
	}
	names := slices.Collect(maps.Keys(seen))
	for _, pattern := range patterns {
		if !slices.ContainsFunc(names, Matcher(pattern)) {
			return nil, fmt.Errorf("%w %q", ErrNoMatch, pattern)
		}
	}
	if len(cases) == 0 {
		return nil, errors.New("every scenario is excluded")
	}
	return cases, nil
}

// NewCase adds the model's prediction to a scenario.
func NewCase(s *scenario.Scenario) (*Case, error) {
	prediction, err := model.Predict(s)
	return &Case{Scenario: s, Prediction: prediction}, err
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
	return NewCase(scenarios[0])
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

func (f Folder) recording() (*Recording, error) {
	recording, err := parseFile(f, RecordingFile, ReadRecording)
	if errors.Is(err, fs.ErrNotExist) {
		return &Recording{}, nil
	}
	return recording, err
}

func parseFile[T any](f Folder, name string, parse func(string, io.Reader) (T, error)) (parsed T, _ error) {
	file, err := f.Open(name)
	if err != nil {
		return parsed, err
	}
	defer file.Close()
	return parse(path.Join(f.Label, name), file)
}
