// Package trace holds what a run of a scenario observed, and its text form.
package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Window is how many leading bytes of a buffer or a file a trace shows, and Tail how many
// trailing bytes it also shows of a longer file.
const (
	Window = 64 << 10
	Tail   = 64
)

// Values that are not numbers.
const (
	Success   = "SUCCESS"
	Undefined = "undefined"
	Absent    = "absent"
)

// A Result is what one call gave on one rank, by field. Bytes are in hexadecimal. The field
// "error" holds a class without "MPI_", and is missing on success.
type Result map[string]string

// Get is a field's value, with success spelt out.
func (r Result) Get(field string) string {
	if field == "error" {
		return cmp.Or(r[field], Success)
	}
	return r[field]
}

// Int writes a number as a field's value.
func Int(n int64) string { return strconv.FormatInt(n, 10) }

// A Key names one call: its step in the scenario, and its rank.
type Key struct{ Step, Rank int }

// An Ending says how a run that did not finish ended.
type Ending string

// The endings.
const (
	Finished Ending = ""
	Hang     Ending = "hang"
	Crash    Ending = "crash"
	Skipped  Ending = "skip"
)

// A Trace is one run of one scenario. A call that never returned has no result.
type Trace struct {
	Results map[Key]Result
	Ending  Ending
	Detail  string // why it ended so; not part of the text form
	Retried bool   // an earlier run crashed or hung; nor is this
}

// New gives an empty trace.
func New() *Trace { return &Trace{Results: map[Key]Result{}} }

func (r Result) String() string {
	var text strings.Builder
	for _, field := range slices.Sorted(maps.Keys(r)) {
		text.WriteString(" " + field + "=" + r[field])
	}
	return text.String()
}

// String gives lines of "RANK STEPS field=value...". STEPS lists, as numbers and ranges, all of
// the rank's steps that gave that result, which keeps loops and plain successes short.
func (t *Trace) String() string {
	type line struct {
		rank   int
		result string
	}
	var order []line
	steps := map[line][]int{}
	for _, key := range slices.SortedFunc(maps.Keys(t.Results), func(a, b Key) int {
		return cmp.Or(a.Rank-b.Rank, a.Step-b.Step)
	}) {
		l := line{key.Rank, t.Results[key].String()}
		if steps[l] == nil {
			order = append(order, l)
		}
		steps[l] = append(steps[l], key.Step)
	}
	var text strings.Builder
	for _, l := range order {
		fmt.Fprintf(&text, "%d %s%s\n", l.rank, ranges(steps[l]), l.result)
	}
	if t.Ending != Finished {
		text.WriteString(string(t.Ending) + "\n")
	}
	return text.String()
}

func ranges(steps []int) string {
	var parts []string
	for len(steps) > 0 {
		n := 1
		for n < len(steps) && steps[n] == steps[0]+n {
			n++
		}
		part := strconv.Itoa(steps[0])
		if n > 1 {
			part += "-" + strconv.Itoa(steps[n-1])
		}
		parts, steps = append(parts, part), steps[n:]
	}
	return strings.Join(parts, ",")
}

// Add reads lines of the text form into t.
func (t *Trace) Add(text string) error {
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) == 1 && slices.Contains([]Ending{Hang, Crash, Skipped}, Ending(words[0])) {
			t.Ending = Ending(words[0])
		} else if len(words) > 0 && (len(words) < 2 || !t.addResult(words)) {
			return fmt.Errorf("%.60q is not a line of a trace", line)
		}
	}
	return nil
}

func (t *Trace) addResult(words []string) bool {
	result := Result{}
	for _, word := range words[2:] {
		field, value, ok := strings.Cut(word, "=")
		if !ok {
			return false
		}
		result[field] = value
	}
	rank, err := strconv.Atoi(words[0])
	if err != nil {
		return false
	}
	for part := range strings.SplitSeq(words[1], ",") {
		from, to, _ := strings.Cut(part, "-")
		first, badFirst := strconv.ParseUint(from, 10, 16)
		last, badLast := strconv.ParseUint(cmp.Or(to, from), 10, 16)
		if badFirst != nil || badLast != nil {
			return false
		}
		for step := first; step <= last; step++ {
			t.Results[Key{int(step), rank}] = result
		}
	}
	return true
}
