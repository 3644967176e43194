package suite

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// version changes only when an older gompio would misread a report. Fields may be added.
const version = 1

// A Report is one run of a suite. Its JSON form is also a baseline.
type Report struct {
	Version   int      `json:"version"`
	Library   string   `json:"library"`
	Component string   `json:"component"`
	Passed    int      `json:"passed"`
	Failed    int      `json:"failed"`
	Skipped   int      `json:"skipped"`
	Results   []Result `json:"results"`
	Causes    []Cause  `json:"causes,omitempty"`
}

// NewReport starts a report.
func NewReport(library, component string) *Report {
	return &Report{Version: version, Library: library, Component: component}
}

// Add counts one verdict.
func (r *Report) Add(result Result) {
	r.Results = append(r.Results, result)
	*r.count(result.Status)++
}

func (r *Report) count(status Status) *int {
	return map[Status]*int{Pass: &r.Passed, Fail: &r.Failed, Skip: &r.Skipped}[status]
}

// Heading says what was tested.
func (r *Report) Heading() string {
	return fmt.Sprintf("library: %s; I/O component: %s", r.Library, r.Component)
}

// Summary is the last line of the text form.
func (r *Report) Summary() string { return fmt.Sprintf("%d passed, %d failed", r.Passed, r.Failed) }

// NewFailures names the scenarios that fail here and did not fail in the baseline.
func (r *Report) NewFailures(baseline *Report) (names []string) {
	known := map[string]bool{}
	for _, result := range baseline.Results {
		known[result.Name] = result.Status == Fail
	}
	for _, result := range r.Results {
		if result.Status == Fail && !known[result.Name] {
			names = append(names, result.Name)
		}
	}
	return names
}

// LoadReport reads what WriteJSON wrote.
func LoadReport(name string) (*Report, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := decode(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("%s is not a report that this gompio's \"conform --json\" writes: %w", name, err)
	}
	return r, nil
}

func decode(text io.Reader) (*Report, error) {
	var whole json.RawMessage
	decoder := json.NewDecoder(text)
	if err := decoder.Decode(&whole); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more text follows the first JSON value")
	}
	var r Report
	err := json.Unmarshal(whole, &r) // fills in the version even if other fields have changed their types
	switch {
	case r.Version > version:
		return nil, fmt.Errorf("it has version %d, not %d, and needs a newer gompio", r.Version, version)
	case err != nil:
		return nil, err
	case r.Version != version || len(r.Results) == 0:
		return nil, errors.New(`it needs a "version" and "results"`)
	}
	for _, result := range r.Results {
		if result.Name == "" || r.count(result.Status) == nil {
			return nil, fmt.Errorf("a result has the name %.120q and the status %.20q; it needs a name, and PASS, FAIL or SKIP", result.Name, result.Status)
		}
	}
	return &r, nil
}

// WriteJSON writes the whole report.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes the report for a CI server.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: r.Heading(), Tests: len(r.Results), Failures: r.Failed, Skipped: r.Skipped}
	for _, result := range r.Results {
		folder, _, _ := strings.Cut(result.Name, "/")
		c := junitCase{Name: result.Name, Class: folder}
		switch result.Status {
		case Fail:
			f := result.Failures[0]
			c.Failure = &junitMessage{f.Call + ": " + f.values(), result.Explain()}
		case Skip:
			c.Skipped = &junitMessage{Message: result.Detail}
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(suite, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
