package crun

import (
	"cmp"
	"time"

	"github.com/gompio/gompio/internal/conformance/scenario"
)

const (
	longestWait, shortestWait = 20 * time.Second, 2 * time.Second
	margin                    = 10 // over the longest pause
	benefitOfDoubt            = 2  // hangs of one kind that get the longest wait and a second try
)

// Patience says how long a job may make no progress. A library that hangs tends to do so in
// dozens of scenarios, so the wait shrinks for the kind of call that has. Other calls keep the
// whole wait, since a sync on a busy disk can be far slower than all before it.
type patience struct {
	fixed        time.Duration // the user's choice, or zero
	hangs        map[string]int
	longestPause time.Duration // after which a job did go on
}

func (p *patience) longest() time.Duration { return cmp.Or(p.fixed, longestWait) }

// with gives the wait for a call, which is nil if the job is in none.
func (p *patience) with(op *scenario.Op) time.Duration {
	if p.fixed == 0 && p.keepsHanging(op) {
		return min(longestWait, max(shortestWait, margin*p.longestPause))
	}
	return p.longest()
}

func (p *patience) keepsHanging(op *scenario.Op) bool { return p.hangs[kindOf(op)] >= benefitOfDoubt }

func (p *patience) hung(op *scenario.Op) { p.hangs[kindOf(op)]++ }

func kindOf(op *scenario.Op) string {
	switch {
	case op == nil:
		return ""
	case op.Started != nil:
		return kindOf(op.Started)
	case op.Access == nil:
		return op.Verb
	case op.Access.Write:
		return "write"
	}
	return "read"
}
