// Package await is how a rank waits for another on its node: it spins while that is free, then
// yields, then sleeps.
package await

import (
	"runtime"
	"time"

	"github.com/gompio/gompio/internal/comm/backend"
)

const (
	spinTime = 20 * time.Microsecond
	// yieldTime covers the I/O of a window or two, since waking a sleeping core costs tens of microseconds.
	yieldTime = 2 * time.Millisecond
	// crowdedYieldTime is shorter because a yielding process keeps its core from taking over other work.
	crowdedYieldTime = 100 * time.Microsecond
	// crowdedYields is for goroutines, whose sleep costs little more than a yield.
	crowdedYields = 2
	spinsPerClock = 128
)

var epoch = time.Now()

// Policy is how the ranks of one node wait.
type Policy struct {
	crowded    bool // ranks outnumber cores
	goroutines bool // the ranks are in this process
	oneThread  bool // no other goroutine runs while this one does
}

// NewPolicy returns the policy for a node with so many ranks, which are goroutines or processes.
func NewPolicy(ranks int, goroutines bool) Policy {
	threads := runtime.GOMAXPROCS(0)
	cores := min(threads, runtime.NumCPU())
	if !goroutines {
		cores = jobCores()
	}
	return Policy{crowded: ranks > cores, goroutines: goroutines, oneThread: threads == 1}
}

// Pacer paces one wait.
type Pacer struct {
	policy   Policy
	mode     backend.Mode
	rounds   int
	since    time.Duration
	yielding bool
	spent    bool
}

// Start begins a wait.
func (p Policy) Start(mode backend.Mode) Pacer { return Pacer{policy: p, mode: mode} }

// Spinning reports whether the wait is still in its first microseconds.
func (p *Pacer) Spinning() bool { return !p.yielding }

// Pause lets a moment pass. It returns false once the caller should sleep instead.
func (p *Pacer) Pause() bool {
	if !p.yielding && !p.policy.crowded {
		if p.rounds++; p.rounds%spinsPerClock != 0 {
			return true
		}
	}
	return p.pauseByClock()
}

func (p *Pacer) pauseByClock() bool {
	if p.spent {
		return false
	}
	now := time.Since(epoch)
	if p.since == 0 {
		p.since = now
	}
	if !p.yielding {
		if !p.policy.crowded && now-p.since < spinTime {
			return true
		}
		p.yielding, p.rounds = true, 0
		p.policy.crowded = p.policy.crowded || p.mode != backend.Foreground
	}
	p.rounds++
	switch {
	case !p.policy.crowded:
		p.spent = now-p.since > yieldTime
	case p.policy.goroutines:
		p.spent = p.rounds >= crowdedYields
	default:
		p.spent = p.rounds >= crowdedYields && now-p.since > crowdedYieldTime
	}
	p.policy.yield()
	return true
}

func (p Policy) yield() {
	if p.goroutines || p.oneThread {
		runtime.Gosched()
	}
	if !p.goroutines {
		yieldCore()
	}
}
