// Package profile records where a job's time in MPI-IO went, and reads that record back.
//
// A profile is one JSON file with a line of fixed length for each rank. Ranks rewrite their own
// line from time to time, so the file is whole at any moment and they need not talk to each other.
package profile

import (
	"encoding/json"
	"time"
)

// Version is that of the format.
const Version = 1

// A Job is a profile's first line, and the ranks that have written theirs.
type Job struct {
	Version int    `json:"version"`
	Command string `json:"command"`
	// ID is the batch system's or the launcher's name for the job, if there is one.
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Size    int       `json:"size"`
	// Stride is 1 unless the job is so large that only its multiples are recorded.
	Stride int     `json:"stride"`
	Ranks  []*Rank `json:"ranks,omitempty"`
}

// A Rank is what one rank did. All durations are in nanoseconds.
type Rank struct {
	Rank int    `json:"rank"`
	Host string `json:"host"`
	// Partial says that the rank had not ended when it last wrote this.
	Partial bool `json:"partial"`
	// Started is the time of its first file call, and Elapsed runs from there to this record.
	Started time.Time     `json:"started"`
	Elapsed time.Duration `json:"elapsed"`
	// Timeline has a series for each phase, of nanoseconds in each step of time since Started.
	Timeline Series[ByPhase] `json:"timeline"`
	Files    []*File         `json:"files"`
	// Pending lists the calls that had not returned. Their time is in no other field.
	Pending []Pending `json:"pending,omitempty"`
}

// A Pending is a call under way, and how long it has been.
type Pending struct {
	File string `json:"file"`
	// Call is empty for a blocking read or write.
	Call string        `json:"call,omitempty"`
	Time time.Duration `json:"time"`
}

// OtherFiles stands for the names of all files that did not fit in a rank's record.
const OtherFiles = "(other files)"

// OtherCalls stands for the kinds of call that did not fit.
const OtherCalls = "other"

// OtherRanks stands for the ranks that were waited for least.
const OtherRanks = -1

// A File is what one rank did with one name, over all its opens.
type File struct {
	Name string `json:"name"`
	// Ranks is the size of the largest communicator that opened it. The next three are of the last open.
	Ranks       int               `json:"ranks"`
	Driver      string            `json:"driver"`
	Remote      bool              `json:"remote,omitempty"`
	Aggregators int               `json:"aggregators"`
	Hints       map[string]string `json:"hints,omitempty"` // those that any open was given
	// Calls is keyed by MPI's name less its prefix, such as write_at_all.
	Calls map[string]*Calls `json:"calls"`
	// Map has two series, of the bytes read and written in each step of the file.
	Map Series[ByDirection] `json:"map,omitzero"`
	// end is where the last access ended.
	end int64
}

// Calls adds up the calls of one kind. The time of a nonblocking call includes that of its waits.
type Calls struct {
	Count int64 `json:"count"`
	Bytes int64 `json:"bytes,omitempty"`
	// Pieces counts the runs of the file that the calls named, and Span adds up the distance from
	// each call's first byte to its last.
	Pieces int64 `json:"pieces,omitempty"`
	Span   int64 `json:"span,omitempty"`
	// Jumps counts the calls that did not start where the one before on the file had ended.
	Jumps int64 `json:"jumps,omitempty"`
	// Requests counts the rank's reads and writes in the driver, for others too, and Rounds those of the exchange.
	Requests int64 `json:"requests,omitempty"`
	Rounds   int64 `json:"rounds,omitempty"`
	// Sizes is in rising order.
	Sizes []Bucket `json:"sizes,omitempty"`
	// TwoPhase counts the calls that went through the exchange.
	TwoPhase int64 `json:"two_phase,omitempty"`
	// Overruled is the time that the plan expects its own method to have saved, where a hint forced another.
	Overruled time.Duration `json:"overruled,omitempty"`
	Time      Times         `json:"time"`
	// Late is the part of Time.Wait before a call could start, by the rank that arrived last, and
	// Slow the part before it could end, by the rank that finished last. Ranks are the job's.
	// Across nodes that order is as good as their clocks.
	Late map[int]time.Duration `json:"late,omitempty"`
	Slow map[int]time.Duration `json:"slow,omitempty"`
	// LongestLate is the longest single wait in Late.
	LongestLate time.Duration `json:"longest_late,omitempty"`
}

// A Bucket holds the calls of at least From bytes, and less than twice that. From is 0 or a power of two.
type Bucket struct {
	From  int64         `json:"from"`
	Count int64         `json:"count"`
	Time  time.Duration `json:"time"`
}

// A Phase is a way to spend time in a call.
type Phase int

// The phases. Copy is the engine's own work: packing, converting and planning.
const (
	IO Phase = iota
	Sync
	OpenClose
	Copy
	Exchange
	Wait
	Phases
)

func (p Phase) String() string { return phaseNames[p] }

// Times has an entry for each Phase. They add up to the time spent in the calls.
type Times [Phases]time.Duration

// Total returns the sum of the phases.
func (t *Times) Total() (total time.Duration) {
	for _, d := range t {
		total += d
	}
	return total
}

// Add adds other to t.
func (t *Times) Add(other *Times) {
	for phase, d := range other {
		t[phase] += d
	}
}

// MarshalJSON names the phases.
func (t Times) MarshalJSON() ([]byte, error) { return marshalNamed(phaseNames, t[:], isZero) }

// UnmarshalJSON is the inverse of MarshalJSON.
func (t *Times) UnmarshalJSON(text []byte) error { return unmarshalNamed(text, phaseNames, t[:]) }

// A Series spreads amounts over steps of equal width, which doubles as often as it must.
type Series[Rows ByPhase | ByDirection] struct {
	Step int64 `json:"step"`
	Rows Rows  `json:"rows"`
}

// ByPhase has a row for each Phase.
type ByPhase [Phases][]int64

// MarshalJSON names the rows.
func (r ByPhase) MarshalJSON() ([]byte, error) { return marshalNamed(phaseNames, r[:], isEmpty) }

// UnmarshalJSON is the inverse of MarshalJSON.
func (r *ByPhase) UnmarshalJSON(text []byte) error { return unmarshalNamed(text, phaseNames, r[:]) }

// ByDirection has a row for reads, and then one for writes.
type ByDirection [2][]int64

// MarshalJSON names the rows.
func (r ByDirection) MarshalJSON() ([]byte, error) {
	return marshalNamed(directionNames, r[:], isEmpty)
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (r *ByDirection) UnmarshalJSON(text []byte) error {
	return unmarshalNamed(text, directionNames, r[:])
}

var (
	phaseNames     = []string{"io", "sync", "open_close", "copy", "exchange", "wait"}
	directionNames = []string{"read", "written"}
)

func isZero(d time.Duration) bool { return d == 0 }
func isEmpty(row []int64) bool    { return len(row) == 0 }

func marshalNamed[T any](names []string, values []T, omit func(T) bool) ([]byte, error) {
	named := map[string]T{}
	for i, value := range values {
		if !omit(value) {
			named[names[i]] = value
		}
	}
	return json.Marshal(named)
}

func unmarshalNamed[T any](text []byte, names []string, values []T) error {
	var named map[string]T
	err := json.Unmarshal(text, &named)
	for i, name := range names {
		values[i] = named[name]
	}
	return err
}
