package crun

import "time"

// A stall is how long a job has gone without finishing a call.
type stall struct {
	// idle counts ticks, so that it stands still while this process is stopped or starved.
	idle time.Duration
	// spun counts the ticks in which every rank used the processor. It stands still while any rank
	// waits for a disk or for a core, so it tells a hang from a slow machine far sooner.
	spun time.Duration
}

var (
	longestTimeout  = stall{idle: 30 * time.Second, spun: 10 * time.Second}
	shortestTimeout = stall{idle: 2 * time.Second, spun: 200 * time.Millisecond}
)

// margin is how many times the longest stall that ended a timeout must be.
const margin = 5

// timeouts say when a stall is a hang. A library that hangs tends to do so in dozens of scenarios.
// So once a call has hung for the longest timeout, calls in the same situation get a short one,
// on the clock that ran out. Others keep the longest, since a sync can be far slower than all before it.
type timeouts struct {
	fixed   time.Duration    // the user's choice, or zero
	longest stall            // after which a job did go on
	hung    map[string]stall // by situation
}

func (t *timeouts) ended(s stall) {
	t.longest = stall{max(t.longest.idle, s.idle), max(t.longest.spun, s.spun)}
}

func (t *timeouts) known(situation string) bool {
	_, known := t.hung[situation]
	return known
}

func (t *timeouts) record(situation string, s stall) {
	t.hung[situation] = stall{max(t.hung[situation].idle, s.idle), max(t.hung[situation].spun, s.spun)}
}

// expired reports a hang. A scenario that would then get a second try need not spin for as long.
func (t *timeouts) expired(situation string, s stall, firstTry bool) bool {
	if t.fixed > 0 {
		return s.idle > t.fixed
	}
	if firstTry && s.spun > max(shortestTimeout.idle, margin*t.longest.spun) {
		return true
	}
	over := func(now, hung, longest, least, most time.Duration) bool {
		return now > most || hung > most && now > max(least, margin*longest)
	}
	hung := t.hung[situation]
	return over(s.idle, hung.idle, t.longest.idle, shortestTimeout.idle, longestTimeout.idle) ||
		over(s.spun, hung.spun, t.longest.spun, shortestTimeout.spun, longestTimeout.spun)
}
