package mpiio

import (
	"cmp"
	"context"
	"log/slog"
	"math"

	"github.com/gompio/gompio/fcoll"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/diag"
)

// collectiveStage is how much converted data a rank brings to one pass of the exchange.
const collectiveStage = 16 << 20

// runTogether carries out a collective access, and returns how many file bytes this rank moved.
// A rank with an invalid argument still comes, so that the others learn of it.
func (f *File) runTogether(ctx context.Context, op *operation, invalid error) (int64, error) {
	if op.call.is(sharedPointer) {
		var err error
		if invalid, err = f.placeInOrder(ctx, op, invalid); err != nil {
			return 0, err
		}
	}
	if invalid != nil || !f.readsAhead(op) {
		return f.agreeAndMove(ctx, op, invalid)
	}
	moved, err := f.runAlone(ctx, op)
	length := op.transfer.Length
	op.transfer.Length = 0
	_, err = f.agreeAndMove(ctx, op, err)
	op.transfer.Length = length
	return moved, err
}

// readsAhead reports whether a rank does its part of a collective read before the agreement, and
// then comes as an idle rank. If all do, one agreement serves for both the start and the outcome.
// On a read-only file there is no other rank's write to wait for.
func (f *File) readsAhead(op *operation) bool {
	choice, _ := op.hints.Collective(false)
	return f.mode.has(ReadOnly) && choice != access.Enable && f.lane.engine.Trifling(&op.transfer)
}

func (f *File) agreeAndMove(ctx context.Context, op *operation, objection error) (int64, error) {
	b := f.newBallot(op.call)
	if objection == nil {
		b.setSummary(fcoll.Describe(&op.transfer))
	}
	if err := f.convene(ctx, &b, objection, nil); err != nil {
		return 0, err
	}
	all := b.summary()
	if all.Ranks == 0 {
		f.counters.BypassedCalls.Add(1)
		return 0, nil
	}
	switch twoPhase, err := f.choosePath(op, &all); {
	case err != nil:
		return 0, describe(op.call, f.name, -1, err)
	case !twoPhase:
		f.counters.BypassedCalls.Add(1)
		moved, err := f.runAlone(ctx, op)
		return moved, f.conclude(ctx, op.call, err)
	}
	f.counters.TwoPhaseCalls.Add(1)
	if op.convert != nil {
		return f.exchangeStaged(ctx, op)
	}
	return f.exchange(ctx, op.call, &op.transfer, &all)
}

// placeInOrder gives each rank of an ordered access the place after that of the rank before.
func (f *File) placeInOrder(ctx context.Context, op *operation, invalid error) (misplaced, err error) {
	b := f.newBallot(op.call)
	b.words[bytesWord] = op.etypes
	if err := f.convene(ctx, &b, invalid, nil); err != nil {
		return nil, err
	}
	before, err := f.collectives().ExscanOfLast(ctx, op.etypes)
	if err != nil {
		return nil, f.lost(op.call, err)
	}
	start, total := f.shared.agreedPosition(&b), b.words[bytesWord]
	if total < 0 || start > math.MaxInt64-total {
		return ErrArg.errorf("the shared pointer overflows 64 bits"), nil
	}
	f.shared.moveTo(start+total, &b)
	return op.placeAt(start + before), nil
}

// choosePath reports whether an access goes through the aggregators. All ranks choose alike.
func (f *File) choosePath(op *operation, all *access.Summary) (twoPhase bool, err error) {
	choice, binding := op.hints.Collective(op.transfer.Write)
	obstacle := fcoll.Obstacle(all)
	if op.atomic {
		obstacle = "atomic mode locks each rank's access as a whole"
	}
	var reason string
	switch {
	case choice == access.Disable:
		reason = "a hint asks for it"
	case obstacle != "" && binding:
		return false, ErrUnsupportedOperation.errorf("gompio_algorithm is two_phase, but %s; independent would work", obstacle)
	case obstacle != "":
		if reason = obstacle; choice == access.Enable && f.rank == 0 {
			f.warn("collective buffering is enabled but cannot be used: " + obstacle)
		}
	case choice == access.Enable:
		twoPhase, reason = true, "a hint asks for it"
	default:
		twoPhase, reason = f.lane.engine.Pays(op.transfer.Write, all)
	}
	if f.verbose && f.rank == 0 {
		f.explainPath(op.call, twoPhase, reason)
	}
	return twoPhase, nil
}

func (f *File) explainPath(c call, twoPhase bool, reason string) {
	algorithm := "independent"
	if twoPhase {
		algorithm = "two_phase"
	}
	if choice := c.String() + algorithm + reason; choice != f.explained {
		f.explained = choice
		diag.Explain("algorithm chosen", slog.String("file", f.name), slog.String("call", c.String()),
			slog.String("algorithm", algorithm), slog.String("reason", reason))
	}
}

// exchange runs the two-phase loop and agrees on its outcome.
func (f *File) exchange(ctx context.Context, c call, t *access.Transfer, all *access.Summary) (int64, error) {
	result, err := f.lane.engine.Run(ctx, f.collectives(), f.bytes, t, all, &f.counters)
	if err != nil {
		return 0, f.lost(c, err)
	}
	// Until the ranks agree, no written byte is known to be in the file.
	reached := []int64{^result.Reached}
	err = f.conclude(ctx, c, result.Err, reached...)
	switch {
	case t.Write && ClassOf(err) == ErrProcAborted:
		return 0, err
	case t.Write:
		result.Reached = ^reached[0]
	}
	if result.Reached == nowhere {
		return t.Length, err
	}
	return t.Before(result.Reached), err
}

// exchangeStaged runs the loop once for each stage of converted data, until no rank has more.
func (f *File) exchangeStaged(ctx context.Context, op *operation) (int64, error) {
	s := newStage(op, collectiveStage)
	defer s.release()
	var failure error
	for {
		part, err := s.next(ctx)
		b := f.newBallot(op.call)
		b.setSummary(fcoll.Describe(&part))
		if err := f.vote(ctx, &b, cmp.Or(failure, err), nil); err != nil {
			return s.moved, err
		}
		all := b.summary()
		if all.Ranks == 0 {
			return s.moved, nil
		}
		n, err := f.exchange(ctx, op.call, &part, &all)
		if failure = s.commit(ctx, n); err != nil {
			return s.moved, err
		}
	}
}
