package mpiio

import (
	"cmp"
	"context"
	"log/slog"
	"math"

	"github.com/gompio/gompio/fcoll"
	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/diag"
)

// collectiveStage is how much converted data a rank brings to one pass of the exchange.
const collectiveStage = 16 << 20

// runTogether carries out the first operations of a batch: as many as every rank has queued.
// It returns their number. A rank with an invalid argument still comes, so that the others learn of it.
func (f *File) runTogether(ctx context.Context, ops batch) int {
	first := ops[0]
	if first.call.is(sharedPointer) {
		if err := f.placeInOrder(ctx, first); err != nil {
			first.err = err
			return 1
		}
	}
	ops, all, err := f.agreeOnBatch(ctx, ops)
	if err != nil {
		if first.err == nil {
			first.moved = 0 // What it read early is not the call's result.
		}
		first.err = err
		return 1
	}
	if err = f.moveTogether(ctx, ops, &all); err == nil || len(ops) == 1 {
		first.err = err
		return len(ops)
	}
	// Only by themselves do the requests each get their own error and count.
	for i, op := range ops {
		op.moved, op.err, op.early = 0, nil, false
		f.runTogether(ctx, ops[i:i+1])
	}
	return len(ops)
}

// agreeOnBatch opens the calls that all ranks have, and returns them with the summary of what is left to move.
func (f *File) agreeOnBatch(ctx context.Context, ops batch) (batch, access.Summary, error) {
	for {
		h := f.newHeader(ops[0].call)
		if ops[0].err == nil {
			ops, h.summary = f.readEarly(ctx, ops)
		}
		h.requests = exactly(int64(len(ops)))
		h.set(staged, ops[0].convert != nil)
		h.set(readEarly, ops[0].early)
		err := f.openCall(ctx, &h, ops[0].err, nil)
		if err != nil || !h.requests.differs() && !h.has(readEarly|wroteAlone) {
			if h.has(staged) && ops[0].convert == nil {
				ops[0].convert = copying(ops[0].transfer.Write)
			}
			return ops, h.summary, err
		}
		ops = ops[:h.requests.least]
	}
}

// readEarly does the reads that will need no exchange before the agreement, so that this rank comes
// as an idle one. If all do, one agreement serves for both the start and the outcome. It returns
// the operations that can be offered together, and the summary of those that are still to be done.
func (f *File) readEarly(ctx context.Context, ops batch) (batch, access.Summary) {
	mine := f.summarize(ops)
	if !f.readsAlone(ops[0], &mine) {
		for _, op := range ops {
			op.early = false
		}
		return ops, mine
	}
	if !ops[0].early && f.worthJoining(ops, mine) && f.moveJoinedAlone(ctx, ops) {
		for _, op := range ops {
			op.early, op.earlyAt = true, f.writesSeen
		}
	}
	for i, op := range ops {
		if !op.early || op.earlyAt != f.writesSeen {
			op.moved, op.err = f.runAlone(ctx, op)
			op.early, op.earlyAt = true, f.writesSeen
		}
		if op.err != nil {
			return ops[:max(i, 1)], access.Idle
		}
	}
	return ops, access.Idle
}

// readsAlone reports whether a read would need no exchange if all ranks' were like this one's.
func (f *File) readsAlone(op *operation, mine *access.Summary) bool {
	// Under ROMIO a collective read sees what others wrote before it. So an early read is done again
	// if anyone has written, and is not tried while they keep writing.
	if op.transfer.Write || op.atomic || mine.Ranks == 0 || f.writing {
		return false
	}
	if choice, _ := op.hints.Collective(false); choice != access.Automatic {
		return choice == access.Disable && f.profile == nil // A profile wants to know what that costs.
	}
	n := int64(f.costs.Ranks)
	if mine.Spans > math.MaxInt64/2/n {
		return false
	}
	all := access.Summary{Ranks: n, Bytes: n * mine.Bytes, Pieces: n * mine.Pieces, Spans: n * mine.Spans, Hi: max(mine.Spans, n*mine.Bytes)}
	if all != f.lastRead {
		f.lastRead, f.lastReadAlone = all, f.plan(false, &all).Method != access.TwoPhase
	}
	return f.lastReadAlone
}

// moveTogether moves what the ranks have agreed on, and closes the calls.
func (f *File) moveTogether(ctx context.Context, ops batch, all *access.Summary) error {
	first := ops[0]
	if all.Ranks == 0 {
		f.counters.BypassedCalls.Add(int64(len(ops)))
		f.explainPath(first.call, "independent", "no rank has anything left to exchange")
		return nil
	}
	twoPhase, err := f.choosePath(first, all)
	if err != nil {
		return describe(first.call, f.name, -1, err)
	}
	if !twoPhase {
		f.counters.BypassedCalls.Add(int64(len(ops)))
		for _, op := range ops {
			if !op.early && err == nil {
				op.moved, err = f.runAlone(ctx, op)
			}
		}
		return f.agreeOnError(ctx, first.call, err)
	}
	f.counters.TwoPhaseCalls.Add(int64(len(ops)))
	for _, op := range ops {
		op.twoPhase = true
	}
	switch {
	case first.convert != nil:
		return f.exchangeStaged(ctx, first)
	case first.early:
		_, err = f.exchange(ctx, first.call, &access.Transfer{}, all)
	case len(ops) == 1:
		first.moved, err = f.exchange(ctx, first.call, &first.transfer, all)
	default:
		err = ops.moveJoined(func(t *access.Transfer) (int64, error) { return f.exchange(ctx, first.call, t, all) })
	}
	return err
}

// placeInOrder gives each rank of an ordered access the place after that of the rank before.
func (f *File) placeInOrder(ctx context.Context, op *operation) error {
	h := f.newHeader(op.call)
	h.etypes = op.etypes
	if err := f.openCall(ctx, &h, op.err, nil); err != nil {
		return err
	}
	before, err := group.SumBelow(ctx, f.group, op.etypes, func(h *header) int64 { return h.etypes })
	if err != nil {
		return f.lost(op.call, err)
	}
	start := f.shared.agreedPosition(&h)
	if h.etypes < 0 || start > math.MaxInt64-h.etypes {
		op.err = ErrArg.errorf("the shared pointer overflows 64 bits")
		return nil
	}
	f.shared.moveTo(start+h.etypes, &h)
	op.err = op.placeAt(start + before)
	return nil
}

// plan uses nothing that differs between ranks.
func (f *File) plan(write bool, all *access.Summary) access.Plan {
	engine := f.private.engine
	r := access.Request{Summary: *all, Write: write, Aggregators: len(engine.Aggregators()), Window: engine.Window(), SmallestDomain: engine.SmallestDomain()}
	if r.Sieving.Buffer = r.Window; write {
		r.Sieving.Choice = f.bytes.Sieving(true).Choice
	}
	return f.costs.Plan(&r)
}

// choosePath reports whether an access goes through the aggregators. All ranks choose alike.
func (f *File) choosePath(op *operation, all *access.Summary) (twoPhase bool, err error) {
	choice, binding := op.hints.Collective(op.transfer.Write)
	obstacle := fcoll.Obstacle(all)
	if op.atomic {
		obstacle = "atomic mode locks each rank's access as a whole"
	}
	reason := "a hint asks for it"
	switch {
	case choice == access.Disable:
	case obstacle != "" && binding:
		return false, ErrUnsupportedOperation.errorf("gompio_algorithm is two_phase, but %s; independent would work", obstacle)
	case obstacle != "":
		if reason = obstacle; choice == access.Enable && f.rank == 0 {
			f.warn("collective buffering is enabled but cannot be used: " + obstacle)
		}
	case choice == access.Enable:
		twoPhase = true
	default:
		plan := f.plan(op.transfer.Write, all)
		if twoPhase = plan.Method == access.TwoPhase; f.verbose {
			reason = plan.Reason()
		}
	}
	if choice != access.Automatic && obstacle == "" && f.profile != nil {
		plan := f.plan(op.transfer.Write, all)
		op.overruled = plan.Loss(twoPhase)
	}
	f.explainPath(op.call, [...]string{"independent", "two_phase"}[bit(twoPhase)], reason)
	return twoPhase, nil
}

func (f *File) explainPath(c call, algorithm, reason string) {
	if !f.verbose || f.rank != 0 {
		return
	}
	if choice := c.String() + algorithm + reason; choice != f.explained {
		f.explained = choice
		diag.Explain("algorithm chosen", slog.String("file", f.name), slog.String("call", c.String()),
			slog.String("algorithm", algorithm), slog.String("reason", reason))
	}
}

// exchange runs the two-phase loop and agrees on its outcome.
func (f *File) exchange(ctx context.Context, c call, t *access.Transfer, all *access.Summary) (int64, error) {
	result, err := f.private.engine.Run(ctx, f.group, f.bytes, t, all, &f.counters)
	if err != nil {
		return 0, f.lost(c, err)
	}
	// Until the ranks agree, no written byte is known to be in the file.
	reached, err := f.agreeOnValue(ctx, c, result.Err, exactly(result.Reached))
	switch {
	case t.Write && ClassOf(err) == ErrProcAborted:
		return 0, err
	case t.Write:
		result.Reached = reached.least
	}
	if result.Reached == math.MaxInt64 {
		return t.Length, err
	}
	return t.Before(result.Reached), err
}

// exchangeStaged runs the loop once for each stage of converted data, until no rank has more.
func (f *File) exchangeStaged(ctx context.Context, op *operation) error {
	s := newStage(op, collectiveStage)
	defer s.release()
	if s.stopped = op.early; !op.early {
		defer func() { op.moved = s.moved }()
	}
	var failure error
	for {
		part, err := s.next(ctx)
		h := f.newHeader(op.call)
		h.summary = f.bytes.Summary(&part, 0, part.Length)
		if err := f.agree(ctx, &h, cmp.Or(failure, err), nil); err != nil || h.summary.Ranks == 0 {
			return err
		}
		n, err := f.exchange(ctx, op.call, &part, &h.summary)
		if failure = s.commit(ctx, n); err != nil {
			return err
		}
	}
}
