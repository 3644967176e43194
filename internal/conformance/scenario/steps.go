package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

// A builder turns the statements of one scenario into steps.
type builder struct {
	*parser
	*Scenario
	handle   int
	open     [MaxHandles]bool
	requests [MaxRanks][MaxRequests]request
	writes   int64
}

// A request is an access that has been started under a name.
type request struct {
	name string
	op   *Op
}

func (b *builder) block(lines []line, variables map[string]row) error {
	for _, l := range lines {
		var err error
		switch b.number = l.number; l.keyword {
		case "for":
			err = b.iterate(l, variables, b.Ranks, func(inner map[string]row) error { return b.block(l.body, inner) })
		case "rule":
			b.Rule = strings.TrimSpace(b.Rule + " " + strings.Join(strings.Fields(l.rest), " "))
			err = b.spend(len(b.Rule))
		case "vary":
			err = errors.New("vary lines must come first in a scenario")
		default:
			var text string
			if text, err = substitute(l.text, variables); err == nil {
				err = b.statement(text)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) statement(text string) error {
	switch keyword, rest := firstWord(text); keyword {
	case "race":
		b.Race = true
		return bare(keyword, rest)
	case "ranks":
		if len(b.Steps) > 0 {
			return errors.New("ranks must come before the first call")
		}
		return setting(&b.Ranks, keyword, rest, 1, MaxRanks)
	case "handle":
		return setting(&b.handle, keyword, rest, 0, MaxHandles-1)
	}
	ops, err := b.ops(text)
	if err != nil {
		return err
	}
	return b.add(ops)
}

// bare checks a statement that takes no arguments.
func bare(keyword, rest string) error {
	if rest != "" {
		return fmt.Errorf("unexpected %.40q after %s", rest, keyword)
	}
	return nil
}

func setting(target *int, name, text string, least, most int64) error {
	n, err := integer(text, typeexpr.Vars{})
	if err == nil && (n < least || n > most) {
		err = fmt.Errorf("%s is %d, and must be from %d to %d", name, n, least, most)
	}
	if err == nil {
		*target = int(n)
	}
	return err
}

// ops reads a statement once for each rank that it names.
func (b *builder) ops(text string) (_ []*Op, err error) {
	first, last := int64(0), int64(b.Ranks-1)
	if keyword, rest := firstWord(text); strings.HasSuffix(keyword, ":") {
		if first, last, err = interval(strings.TrimSuffix(keyword, ":"), b.Ranks); err != nil {
			return nil, err
		}
		if text = rest; first < 0 || last >= int64(b.Ranks) {
			return nil, fmt.Errorf("%s names a rank outside 0..%d", keyword, b.Ranks-1)
		}
		if text == "" {
			return nil, fmt.Errorf("no call follows %s on its line", keyword)
		}
	}
	ops := make([]*Op, b.Ranks)
	for rank := first; rank <= last; rank++ {
		mine, err := choose(text, int(rank), 0)
		if err != nil {
			return nil, err
		}
		if found := words(mine); len(found) > 0 {
			if ops[rank], err = b.op(found, int(rank)); err != nil {
				return nil, err
			}
		}
	}
	return ops, nil
}

// Collective reports whether every rank has to make the call.
func (op *Op) Collective() bool {
	if op.Started != nil {
		return op.Started.Access.Timing == Split
	}
	return op.Access != nil && op.Access.Collective || verbs[op.Verb].collective
}

// add appends a step, with the barriers that make its outcome independent of timing.
func (b *builder) add(ops []*Op) error {
	i := slices.IndexFunc(ops, func(op *Op) bool { return op != nil })
	if i < 0 {
		return nil
	}
	op := ops[i]
	for _, other := range ops {
		if other == nil && op.Collective() {
			return fmt.Errorf("%s is collective, so every rank must call it", op.Verb)
		}
		if other != nil && other.Verb != op.Verb {
			return fmt.Errorf("one line cannot have both %s and %s", op.Verb, other.Verb)
		}
	}
	alone := verbs[op.Verb].alone
	if alone {
		ops = append([]*Op{op}, make([]*Op, b.Ranks-1)...)
	}
	apart := alone || op.Verb == "get_position_shared" || op.Access != nil && op.Access.Pointer == Shared && !op.Collective()
	if apart && len(b.Steps) > 0 {
		b.barrier()
	}
	b.Steps = append(b.Steps, Step{Line: b.number, Ops: ops})
	if apart || op.Verb == "close" {
		b.barrier()
	}
	b.track(op)
	if len(b.Steps) > MaxSteps {
		return fmt.Errorf("the scenario has more than %d steps", MaxSteps)
	}
	return nil
}

func (b *builder) track(op *Op) {
	switch {
	case op.Verb == "open" && op.Expect["error"] == "":
		b.open[op.Handle] = true
	case op.Verb == "close":
		b.open[op.Handle] = false
	case op.Access != nil && op.Access.Write:
		b.writes++
	}
}

var barrier = &Op{Verb: "barrier", Text: "barrier"}

func (b *builder) barrier() {
	if b.Ranks > 1 && b.Steps[len(b.Steps)-1].Ops[0] != barrier {
		b.Steps = append(b.Steps, Step{Line: b.number, Ops: slices.Repeat([]*Op{barrier}, b.Ranks)})
	}
}

// finish closes what is still open and looks at the final bytes.
func (b *builder) finish() error {
	if len(b.Steps) == 0 {
		return fmt.Errorf("scenario %s makes no calls", b.Name)
	}
	for _, pending := range b.requests[:b.Ranks] {
		for _, r := range pending {
			if r.op != nil {
				return fmt.Errorf("nothing waits for &%s", r.name)
			}
		}
	}
	for b.handle = range MaxHandles {
		if b.open[b.handle] {
			if err := b.statement("close"); err != nil {
				return err
			}
		}
	}
	for _, step := range slices.Backward(b.Steps) {
		if op := step.Ops[0]; op != nil && op.Verb == "inspect" {
			return nil
		} else if op != barrier {
			break
		}
	}
	return b.statement("inspect")
}
