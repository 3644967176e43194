package mpiio

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/profile"
)

// An agreement gives the ranks of one file the same view of a collective call: an allreduce of
// a header opens the call, and one of the outcome closes it. Errors are broadcast only if there are any.
type agreement struct {
	// group is in the mode of whoever runs the current collective.
	group    *group.Group
	rank     int
	name     string
	counters access.Counters
	// profile is nil unless one is wanted. Its times count from origin.
	profile *profile.Recorder
	origin  access.Instant
	// arrived is when the rank came to the next allreduce, if a binding has said so.
	arrived access.Instant
	// background says that a worker runs the current collective.
	background bool
	// lossReported says that a call has told the user that the group failed.
	lossReported atomic.Bool
}

// agree opens a collective call. It returns the same on every rank: that they are in different
// calls, or the lowest rank's invalid argument, or that their values of h.same differ, or nil.
// argument words this rank's value for the last case.
func (a *agreement) agree(ctx context.Context, h *header, invalid error, argument func() string) error {
	c, mine := h.least.call, h.same
	arrived := a.arrive()
	h.failed, h.last = a.rankIf(invalid != nil), arrived
	if err := allreduce(ctx, a, c, h, (*header).combine); err != nil {
		return err
	}
	a.profileDelay(c, arrived, h.last, true)
	switch first, second := h.least, h.greatest; {
	case first.call.family() != second.call.family():
		if first.rank > second.rank {
			first, second = second, first
		}
		return describe(c, a.name, -1, ErrNotSame.errorf(
			"rank %d called %v, but rank %d called %v", first.rank, first.call, second.rank, second.call))
	case h.failed != noRank:
		return a.broadcastError(ctx, c, h.failed, invalid)
	case h.same.differs():
		return a.disagreement(ctx, c, mine.greatest == h.same.greatest, argument())
	}
	return nil
}

// An outcome is what closes a collective call.
type outcome struct {
	// failed is the lowest rank with an error, or noRank.
	failed int32
	value  interval
	last   arrival
}

func (o *outcome) combine(other *outcome) {
	o.failed = min(o.failed, other.failed)
	o.value.add(other.value)
	o.last.combine(other.last)
}

// agreeOnError closes a collective call with the lowest failing rank's error, or nil.
func (a *agreement) agreeOnError(ctx context.Context, c call, mine error) error {
	_, err := a.agreeOnValue(ctx, c, mine, noValue)
	return err
}

// agreeOnValue is agreeOnError that also combines a value, even if the call failed.
func (a *agreement) agreeOnValue(ctx context.Context, c call, mine error, value interval) (interval, error) {
	arrived := a.arrive()
	o := outcome{a.rankIf(mine != nil), value, arrived}
	if err := allreduce(ctx, a, c, &o, (*outcome).combine); err != nil {
		return value, err
	}
	a.profileDelay(c, arrived, o.last, false)
	return o.value, a.broadcastError(ctx, c, o.failed, mine)
}

func (a *agreement) rankIf(on bool) int32 {
	if on {
		return int32(a.rank)
	}
	return noRank
}

func allreduce[T any](ctx context.Context, a *agreement, c call, value *T, combine func(into, from *T)) error {
	start := a.counters.Start(false)
	err := group.Combine(ctx, a.group, value, combine)
	a.counters.Waiting.AddSince(start)
	return a.lost(c, err)
}

// lost describes an error of the group itself, and leaves nil as it is.
func (a *agreement) lost(c call, err error) error {
	if err == nil {
		return nil
	}
	a.lossReported.Store(true)
	return groupFailure(c, a.name, a.rank, err)
}

// broadcastError gives every rank the error of the one that failed, if any did.
func (a *agreement) broadcastError(ctx context.Context, c call, failed int32, mine error) error {
	switch root := int(failed); root {
	case noRank:
		return nil
	case a.rank:
		err := describe(c, a.name, root, mine).(*Error) //nolint:errorlint // describe makes nothing else
		return cmp.Or[error](a.lost(c, a.group.Broadcast(ctx, root, err.report())), err)
	default:
		report := make([]byte, reportSize)
		if err := a.group.Broadcast(ctx, root, report); err != nil {
			return a.lost(c, err)
		}
		return errorFromReport(report, a.name, root)
	}
}

// disagreement quotes the lowest rank of each side.
func (a *agreement) disagreement(ctx context.Context, c call, side bool, argument string) error {
	ranks := [2]int32{a.rankIf(side), a.rankIf(!side)}
	lowest := func(into, from *[2]int32) { into[0], into[1] = min(into[0], from[0]), min(into[1], from[1]) }
	if err := allreduce(ctx, a, c, &ranks, lowest); err != nil {
		return err
	}
	ranks = [2]int32{min(ranks[0], ranks[1]), max(ranks[0], ranks[1])}
	var quotes [2]string
	for i, rank := range ranks {
		text := make([]byte, reportSize)
		copy(text, argument)
		if err := a.group.Broadcast(ctx, int(rank), text); err != nil {
			return a.lost(c, err)
		}
		quotes[i] = strings.TrimRight(string(text), "\x00")
	}
	return describe(c, a.name, -1, ErrNotSame.errorf(
		"rank %d gave %s, but rank %d gave %s", ranks[0], quotes[0], ranks[1], quotes[1]))
}
