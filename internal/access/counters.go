package access

import (
	"sync/atomic"
	"time"
)

// Counters add up the work of one rank on one open file.
type Counters struct {
	BytesRead, BytesWritten       atomic.Int64
	FileBytes                     atomic.Int64
	Reads, Writes, Locks          atomic.Int64
	Sieves, Mappings              atomic.Int64
	TwoPhaseCalls, BypassedCalls  atomic.Int64
	Rounds, MetadataBytes         atomic.Int64
	ExchangeTime, IOTime, Waiting Stopwatch
	SyncTime, OpenCloseTime       Stopwatch
	// Timed says that even the shortest steps are worth two readings of the clock.
	Timed bool
}

// Start reads the clock before a step that is long, or if all are timed. Otherwise it returns 0.
func (c *Counters) Start(long bool) Instant {
	if long || c.Timed {
		return Now()
	}
	return 0
}

// A Stopwatch accumulates time from any goroutine.
type Stopwatch struct{ total atomic.Int64 }

// An Instant is a reading of the monotonic clock alone, which costs half of time.Now.
type Instant time.Duration

var epoch = time.Now()

// Now reads the clock.
func Now() Instant { return Instant(time.Since(epoch)) }

// InstantOf returns the Instant of a time that this process has read.
func InstantOf(t time.Time) Instant { return Instant(t.Sub(epoch)) }

// UnixNano returns the time by the wall clock, as that stood when the process started.
func (i Instant) UnixNano() int64 { return epoch.UnixNano() + int64(i) }

// AddSince adds the time since start, unless that is 0.
func (s *Stopwatch) AddSince(start Instant) {
	if start != 0 {
		s.total.Add(int64(Now() - start))
	}
}

// Total is all the time added so far.
func (s *Stopwatch) Total() time.Duration { return time.Duration(s.total.Load()) }
