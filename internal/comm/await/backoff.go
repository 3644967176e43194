package await

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"
)

const shortestSleep = 20 * time.Microsecond

// Backoff paces a loop that polls for something which cannot wake it. Make a new one for each wait.
type Backoff struct {
	// Yields is how many pauses only offer the core to others, before the sleeps begin.
	Yields int
	// Longest bounds a sleep.
	Longest time.Duration

	slept time.Duration
}

// Next returns the length of the next sleep. That is about an eighth of those so far, so a wait
// ends at most that much too late. Jitter keeps rivals out of step.
func (b *Backoff) Next() time.Duration {
	sleep := min(max(b.slept/8, shortestSleep), max(b.Longest, shortestSleep))
	sleep -= rand.N(sleep / 4)
	b.slept += sleep
	return sleep
}

// Pause yields or sleeps once.
func (b *Backoff) Pause() {
	if b.Yields > 0 {
		b.Yields--
		runtime.Gosched()
		yieldCore()
	} else if sleep := b.Next(); sleep < time.Millisecond { // An idle runtime's timers are no finer.
		futexWait(new(atomic.Uint32), 0, sleep)
	} else {
		time.Sleep(sleep)
	}
}

// The runtime opens its poller at the first timer, and ends the process if no descriptor is spare
// then. A program has the most to spare at its start.
func init() { time.AfterFunc(time.Hour, func() {}).Stop() }
