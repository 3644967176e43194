// Package scenario reads scenario files into the calls that each rank makes.
// docs/conformance.md describes the format.
package scenario

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"strings"

	"github.com/gompio/gompio/internal/conformance/plaintype"
	"github.com/gompio/gompio/internal/conformance/trace"
	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

// Header is the first line of a scenario file, and Extension the end of its name.
const (
	Header    = "gompio-scenarios 1"
	Extension = ".scenario"
)

// Limits of the format.
const (
	MaxFileBytes = 1 << 20
	MaxLineBytes = 64 << 10
	MaxRanks     = 16
	MaxSteps     = 20000   // in one scenario, loops unrolled
	MaxScenarios = 5000    // in one file
	MaxNesting   = 8       // of loops, and of braces
	MaxData      = 1 << 20 // bytes in one write or initial file
	MaxMemory    = 4 << 30 // bytes that one read's buffer spans
	MaxHandles   = 4
	MaxRequests  = 16
	maxWork      = 1 << 26 // bytes of text, data and type maps that one file expands to
)

// A Scenario is a fixed sequence of steps on one file.
type Scenario struct {
	Name, Rule string
	File       string
	Line       int
	Ranks      int
	// Race says that a fault shows only when the timing is right.
	Race  bool
	Steps []Step
}

// A Step is one statement. Ops has an entry for each rank, nil for a rank that sits it out.
type Step struct {
	Line int
	Ops  []*Op
}

// An Op is one rank's part in a step.
type Op struct {
	// Verb is the statement's first word, and Text all of it with variables filled in.
	Verb, Text string
	Handle     int
	// Number is the offset, size, displacement, peer or flag.
	Number int64
	Whence string // set, cur or end
	// Type is the memory type, the filetype, or the type asked about.
	Type, Etype *Type
	Datarep     string
	Modes       []string
	Self        bool // open on the rank's own communicator
	Hints       map[string]string
	// Data is the initial file (nil if absent), or what a write's buffer starts with.
	Data *Data

	Access *Access
	Count  int64
	Memory Memory
	// Request numbers an access that a later wait completes, from 1. That wait has Started.
	Request int
	Started *Op

	// Expect is what the scenario's author says the call gives.
	Expect trace.Result
}

// A Type is a datatype as written, and as it lies in memory.
type Type struct {
	*typeexpr.Type
	Map *plaintype.Map
}

// Memory is the extent of an access's buffer, with guard bytes at its end.
type Memory struct {
	Size   int64
	Origin int64 // where displacement 0 is
}

// Unwritten fills a buffer before its data goes in.
const Unwritten = 0xee

// Filled is how much of an access's buffer is prepared. Beyond what a trace shows, a read's stays untouched.
func (op *Op) Filled() int64 {
	if op.Access.Write {
		return op.Memory.Size
	}
	return min(op.Memory.Size, trace.Window)
}

// Fill prepares an access's buffer.
func (op *Op) Fill(memory []byte) {
	for i := range op.Filled() {
		memory[i] = Unwritten
	}
	if op.Data != nil {
		copy(memory, op.Data.Bytes)
	}
}

// Subject is the access that a wait completes, or else the op itself.
func (op *Op) Subject() *Op { return cmp.Or(op.Started, op) }

// AllHints gives the op's hints, over those for every open if it is one.
func (op *Op) AllHints(everyOpen map[string]string) map[string]string {
	hints := map[string]string{}
	if op.Verb == "open" {
		maps.Copy(hints, everyOpen)
	}
	maps.Copy(hints, op.Hints)
	return hints
}

// Ops gives every rank's calls, step by step.
func (s *Scenario) Ops() iter.Seq2[trace.Key, *Op] {
	return func(yield func(trace.Key, *Op) bool) {
		for i, step := range s.Steps {
			for rank, op := range step.Ops {
				if op != nil && !yield(trace.Key{Step: i, Rank: rank}, op) {
					return
				}
			}
		}
	}
}

// FollowsFixture reports whether a step is the barrier after rank 0 has set the file without MPI.
// There each rank drops what its client has cached, or the library would get the blame for it.
func (s *Scenario) FollowsFixture(step int) bool {
	if s.Steps[step].Ops[0] != barrier {
		return false
	}
	before := s.Steps[step-1].Ops[0]
	return before != nil && (before.Verb == "truncate" || before.Verb == "file" && before.Data != nil)
}

// A Pointer says where an access starts.
type Pointer int

// The kinds of positioning.
const (
	Individual Pointer = iota
	Explicit
	Shared
)

// A Timing says when an access completes.
type Timing int

// The kinds of synchronism.
const (
	Blocking Timing = iota
	Nonblocking
	Split
)

// An Access is one of MPI's data access calls.
type Access struct {
	Write, Collective bool
	Pointer           Pointer
	Timing            Timing
}

// Accesses holds the data access calls by their names less "MPI_File_".
var Accesses = func() map[string]*Access {
	all := map[string]*Access{}
	for suffix, access := range map[string]Access{
		"": {}, "_at": {Pointer: Explicit}, "_shared": {Pointer: Shared},
		"_all": {Collective: true}, "_at_all": {Collective: true, Pointer: Explicit}, "_ordered": {Collective: true, Pointer: Shared},
	} {
		for _, direction := range []string{"read", "write"} {
			add := func(name string, timing Timing) {
				all[name] = &Access{direction == "write", access.Collective, access.Pointer, timing}
			}
			add(direction+suffix, Blocking)
			if suffix != "_ordered" {
				add("i"+direction+suffix, Nonblocking)
			}
			if access.Collective {
				add(direction+suffix+"_begin", Split)
			}
		}
	}
	return all
}()

// Modes are the access modes, in the order in which a trace lists them.
var Modes = []string{"rdonly", "wronly", "rdwr", "create", "excl", "delete_on_close", "unique_open", "sequential", "append"}

// Digest changes whenever the scenario's calls do, which shows a recording to be stale.
func (s *Scenario) Digest() string {
	hash := sha256.New()
	for _, step := range s.Steps {
		for _, op := range step.Ops {
			if op != nil {
				fmt.Fprint(hash, op.Handle, strings.Fields(op.Text))
			}
			fmt.Fprintln(hash)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:6])
}

// An Error is a fault at one line of a scenario file.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Errorf makes an error that names a line of the scenario.
func (s *Scenario) Errorf(line int, format string, args ...any) error {
	return &Error{s.File, line, fmt.Errorf("%s: %w", s.Name, fmt.Errorf(format, args...))}
}
