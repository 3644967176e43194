package mpiio

import (
	"cmp"
	"maps"
	"time"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/hint"
	"github.com/gompio/gompio/internal/profile"
)

// notableWait is the wait for another rank from which a profile notes who that was.
const notableWait = 10 * time.Microsecond

// A span is a call that is being profiled: the file's counters as they stood at its start.
type span struct {
	start            access.Instant
	times            profile.Times
	requests, rounds int64
}

// spanNames gives the recorder names that stay in place. A blocking access has none until it is prepared.
var spanNames, unnamed = func() (names [callClose + 1]string) {
	for c := range callClose + 1 {
		names[c] = c.String()
	}
	return names
}(), ""

func (a *agreement) beginSpan() span { return a.enter(&unnamed) }

func (a *agreement) enter(call *string) span {
	s := a.reading()
	a.profile.Enter(&a.name, call, time.Duration(s.start-a.origin))
	return s
}

func (a *agreement) reading() span {
	c := &a.counters
	return span{access.Now(), profile.Times{
		profile.IO: c.IOTime.Total(), profile.Sync: c.SyncTime.Total(), profile.OpenClose: c.OpenCloseTime.Total(),
		profile.Exchange: c.ExchangeTime.Total(), profile.Wait: c.Waiting.Total(),
	}, c.Reads.Load() + c.Writes.Load(), c.Rounds.Load()}
}

// event divides the time since a span began. Work beside the caller's, such as I/O that overlaps an
// exchange, may exceed that time: the phases then shrink in proportion, and waiting first.
func (a *agreement) event(s *span, c call) profile.Event {
	now := a.reading()
	a.profile.Leave()
	e := profile.Event{Call: c.String(), Start: time.Duration(s.start - a.origin), Requests: now.requests - s.requests, Rounds: now.rounds - s.rounds}
	for phase := range e.Time {
		e.Time[phase] = now.times[phase] - s.times[phase]
	}
	elapsed := time.Duration(now.start - s.start)
	e.Time[profile.Wait] -= min(max(e.Time.Total()-elapsed, 0), e.Time[profile.Wait])
	if total := e.Time.Total(); total > elapsed {
		for phase, d := range e.Time {
			e.Time[phase] = time.Duration(float64(d) * float64(elapsed) / float64(total))
		}
	}
	rest := profile.Copy
	if c == callOpen || c == callClose {
		rest = profile.OpenClose
	}
	e.Time[rest] += elapsed - e.Time.Total()
	return e
}

// profileCall returns the function that ends the span of a call which moves no data.
func (a *agreement) profileCall(c call) func() { return a.endOf(a.enter(&spanNames[c]), c) }

// profileOpen is profileCall for the open. The time since start, if that is given, counts as waiting.
func (a *agreement) profileOpen(start time.Time) func() {
	a.origin = access.InstantOf(a.profile.Origin())
	a.profile.Opening()
	s := a.enter(&spanNames[callOpen])
	if !start.IsZero() {
		a.arrived = access.InstantOf(start)
		s.times[profile.Wait] -= time.Duration(s.start - a.arrived)
		s.start = a.arrived
	}
	return a.endOf(s, callOpen)
}

func (a *agreement) endOf(s span, c call) func() {
	return func() {
		e := a.event(&s, c)
		e.Counted = true
		a.profile.Record(a.name, &e)
	}
}

// profileWait returns the function that adds the time from now on to a nonblocking operation.
func (f *File) profileWait(r *Request) func() {
	s := f.enter(&spanNames[r.op.call])
	return func() {
		e := f.event(&s, r.op.call)
		e.Transfers, e.Bytes = true, r.length
		f.profile.Record(f.name, &e)
	}
}

// profileAccess counts an operation that has run, with the time of its span if it has one.
func (f *File) profileAccess(s *span, op *operation) {
	e := profile.Event{Call: op.call.String()}
	if s != nil {
		e = f.event(s, op.call)
	}
	all := op.transfer.Summary(0, op.moved)
	e.Counted, e.Transfers, e.Write, e.TwoPhase, e.Overruled = true, true, op.call.is(writes), op.twoPhase, op.overruled
	e.Bytes, e.Pieces, e.Lo, e.Hi = op.moved, all.Pieces, all.Lo, all.Hi
	f.profile.Record(f.name, &e)
}

// An arrival is when a rank of the job came to an allreduce, by its wall clock. The latest counts.
type arrival struct{ at, rank int64 }

func (a *arrival) combine(other arrival) {
	if other.at > a.at || other.at == a.at && other.rank > a.rank {
		*a = other
	}
}

// arrive returns the zero arrival unless there is a profile.
func (a *agreement) arrive() arrival {
	if a.profile == nil {
		return arrival{}
	}
	at := cmp.Or(a.arrived, access.Now())
	a.arrived = 0
	return arrival{at.UnixNano(), int64(a.profile.Rank())}
}

// profileDelay notes who kept this rank waiting at the start of a call, or at its end.
func (a *agreement) profileDelay(c call, mine, last arrival, start bool) {
	if mine.at == 0 || last.at-mine.at < int64(notableWait) || a.background {
		return
	}
	// Another node's clock may be ahead, but nobody was later than this rank has waited.
	delay := profile.Delay{Rank: int(last.rank), Time: time.Duration(min(last.at, access.Now().UnixNano()) - mine.at)}
	if start {
		a.profile.Record(a.name, &profile.Event{Call: c.String(), Late: delay})
	} else {
		a.profile.Record(a.name, &profile.Event{Call: c.String(), Slow: delay})
	}
}

// profileSettings describes the file under the hints in force.
func (f *File) profileSettings() {
	s, defaults := f.state(), hint.Defaults()
	var given map[string]string
	if *s.hints != defaults {
		usual := defaults.Report()
		given = s.hints.Report()
		maps.DeleteFunc(given, func(key, value string) bool { return usual[key] == value })
		maps.Copy(given, s.hints.ForDriver())
	}
	f.profile.Describe(profile.Opening{
		Name: f.name, Driver: f.target.driver.Name(), Ranks: f.costs.Ranks, Aggregators: len(s.aggregators),
		Remote: !f.costs.Cached, Hints: given,
	})
}
