// Package model predicts what the MPI standard requires of a scenario, one byte at a time.
// It shares no code with the engine. It refuses a scenario whose outcome depends on timing.
package model

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// A Level says how firmly a value is fixed.
type Level byte

const (
	// Required values follow from the standard.
	Required Level = iota
	// Conventional values are left open by the standard; the model gives ROMIO's choice.
	Conventional
	// Unspecified values may be anything.
	Unspecified
)

// A Value is the prediction for one field of a result.
type Value struct {
	Text  string
	Level Level
	// Levels has an entry for each byte of a field that holds bytes.
	Levels []Level
	// Stale has, for a read, the bytes as they were before other ranks' last writes.
	Stale []byte
	Rule  Rule
}

// An Expectation is the prediction for one call, by field. It always has "error".
type Expectation map[string]Value

// A Prediction is all that the model says about a scenario.
type Prediction struct {
	Calls map[trace.Key]Expectation
	// Erroneous is the first step that the standard calls erroneous, from which on it
	// requires nothing, or else the number of steps.
	Erroneous int
	// PeakSize is the largest size that the file reaches.
	PeakSize int64
}

// A state is that of the file and of all ranks.
type state struct {
	*Prediction
	step, ranks int
	file        file
	handles     [scenario.MaxHandles][]*handle // by rank; nil when closed
	order       ordering
	pending     map[*scenario.Op]Expectation
	messages    map[[2]int]int // sends less receives, by source and destination
	moved       int64
}

// maxMoved bounds the time and memory that the model needs for one scenario.
const maxMoved = 16 << 20

// spend counts bytes that are read, written or inspected.
func (w *state) spend(bytes int64) error {
	if w.moved += bytes; w.moved > maxMoved {
		return fmt.Errorf("the scenario reads, writes and inspects more than %d MiB", maxMoved>>20)
	}
	return nil
}

// Predict runs a scenario on the model, and checks it against the values written in it.
func Predict(s *scenario.Scenario) (*Prediction, error) {
	w := &state{
		Prediction: &Prediction{Calls: map[trace.Key]Expectation{}, Erroneous: len(s.Steps)},
		ranks:      s.Ranks, pending: map[*scenario.Op]Expectation{}, messages: map[[2]int]int{},
	}
	for i, step := range s.Steps {
		w.step = i
		if err := w.run(step.Ops); err != nil {
			return nil, s.Errorf(step.Line, "%w", err)
		}
		w.PeakSize = max(w.PeakSize, w.file.size)
	}
	for pair, unmatched := range w.messages {
		if unmatched != 0 {
			return nil, s.Errorf(s.Line, "the sends from rank %d and the receives of rank %d do not match", pair[0], pair[1])
		}
	}
	return w.Prediction, nil
}

func (w *state) run(ops []*scenario.Op) error {
	class := ""
	for rank, op := range ops {
		if op == nil {
			continue
		}
		expectation, err := evaluation{w, op, ops, rank}.predict()
		if err == nil {
			err = agree(op.Expect, expectation)
		}
		if got := expectation["error"].Text; err == nil && op.Collective() && class != "" && got != class {
			err = errors.New("a collective call must fail on all ranks or on none")
		}
		if err != nil {
			return fmt.Errorf("rank %d, %.80s: %w", rank, op.Text, err)
		}
		for field, value := range expectation {
			if value.Rule.Section == "" {
				value.Rule.Section = section(op)
				expectation[field] = value
			}
		}
		class = expectation["error"].Text
		w.Calls[trace.Key{Step: w.step, Rank: rank}] = expectation
	}
	return nil
}

func agree(written trace.Result, predicted Expectation) error {
	for field, want := range written {
		value, ok := predicted[field]
		if !ok {
			return fmt.Errorf("the scenario expects %s, but the call gives none (%s)", field, predicted["error"].Text)
		}
		if value.Levels != nil && !strings.HasPrefix(value.Text, want) || value.Levels == nil && value.Text != want {
			return fmt.Errorf("the scenario expects %s=%.80s, but the model gives %.80s: %s", field, want, value.Text, value.Rule.Text)
		}
	}
	return nil
}

// An evaluation predicts one rank's part in a step.
type evaluation struct {
	*state
	op   *scenario.Op
	all  []*scenario.Op
	rank int
}

// last reports whether this rank completes a collective step, and so applies its effect.
func (c evaluation) last() bool { return c.rank == c.ranks-1 }

func success() Expectation {
	return outcome(trace.Success, succeeds)
}

func (e Expectation) with(field string, n int64, level Level, rule Rule) Expectation {
	e[field] = Value{Text: trace.Int(n), Level: level, Rule: rule}
	return e
}

func outcome(class string, rule Rule) Expectation {
	return Expectation{"error": {Text: class, Rule: rule}}
}

// erroneous is the outcome of a call that the standard forbids.
func (c evaluation) erroneous(class, why string) (Expectation, error) {
	c.Erroneous = min(c.Erroneous, c.step)
	return Expectation{"error": {Text: class, Level: Conventional, Rule: Rule{Text: why}}}, nil
}

func (c evaluation) predict() (Expectation, error) {
	switch op := c.op; op.Verb {
	case "file", "truncate", "inspect", "delete":
		return c.unopened()
	case "open":
		return c.open()
	case "barrier":
		c.barrier()
	case "send":
		c.messages[[2]int{c.rank, int(op.Number)}]++
		return success(), c.notSelf()
	case "recv":
		c.messages[[2]int{int(op.Number), c.rank}]--
		return success(), c.notSelf()
	case "type":
		m := op.Type.Map
		return success().with("size", m.Size, Required, bounds).with("lb", m.Lower, Required, bounds).with("extent", m.Extent(), Required, bounds), nil
	default:
		if c.handles[op.Handle] == nil {
			return nil, errors.New("the file is not open; if its open is meant to fail, end that line with => and the error class")
		}
		return c.opened(c.handles[op.Handle][c.rank])
	}
	return success(), nil
}

func (c evaluation) notSelf() error {
	if int(c.op.Number) == c.rank {
		return errors.New("a rank cannot wait for itself")
	}
	return nil
}

func (c evaluation) barrier() {
	for number, handles := range c.handles {
		if handles != nil && handles[0].atomic {
			c.order.settle(number, c.file.size)
		}
	}
	c.order.forgetReads()
}

// alike checks that all ranks pass the same value to a collective call.
func alike[T comparable](c evaluation, what string, value func(*scenario.Op) T) error {
	if value(c.op) != value(c.all[0]) {
		return fmt.Errorf("all ranks must pass the same %s", what)
	}
	return nil
}
