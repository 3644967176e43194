package suite

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// RecordingFile is the name of a folder's recording of ROMIO.
const RecordingFile = "romio.recording"

const recordingHeader = "gompio-recording 1"

// A Recording is what a real MPI library gave for some scenarios, right or wrong.
type Recording struct {
	Library string
	keys    []string // a scenario's name and digest, so that a run counts only while its calls are unchanged
	traces  map[string]*trace.Trace
}

func key(s *scenario.Scenario) string { return s.Name + " " + s.Digest() }

// Add appends a run.
func (r *Recording) Add(s *scenario.Scenario, run *trace.Trace) { r.add(key(s), run) }

func (r *Recording) add(key string, run *trace.Trace) {
	if r.traces == nil {
		r.traces = map[string]*trace.Trace{}
	}
	r.keys, r.traces[key] = append(r.keys, key), run
}

// String is the content of a recording's file.
func (r *Recording) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\nlibrary %s\n", recordingHeader, r.Library)
	for _, key := range r.keys {
		fmt.Fprintf(&text, "\nscenario %s\n%s", key, r.traces[key])
	}
	return text.String()
}

// ReadRecording reads a recording's file.
func ReadRecording(file string, content io.Reader) (r Recording, _ error) {
	lines := bufio.NewScanner(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, 4*trace.Window)
	lines.Scan()
	if err := scenario.CheckHeader(lines.Text(), recordingHeader); err != nil {
		return r, fmt.Errorf("%s:1: %w", file, err)
	}
	run := trace.New()
	for number := 2; lines.Scan(); number++ {
		switch keyword, rest, _ := strings.Cut(lines.Text(), " "); keyword {
		case "library":
			r.Library = rest
		case "scenario":
			run = trace.New()
			r.add(rest, run)
		default:
			if err := run.Add(lines.Text()); err != nil {
				return r, fmt.Errorf("%s:%d: %w", file, number, err)
			}
		}
	}
	if err := lines.Err(); err != nil {
		return r, fmt.Errorf("%s: %w", file, err)
	}
	return r, nil
}
