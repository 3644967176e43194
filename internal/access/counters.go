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
	Sieves                        atomic.Int64
	TwoPhaseCalls, BypassedCalls  atomic.Int64
	Rounds, MetadataBytes         atomic.Int64
	ExchangeTime, IOTime, Waiting Stopwatch
}

// A Stopwatch accumulates time from any goroutine.
type Stopwatch struct{ total atomic.Int64 }

// An Instant is a reading of the monotonic clock alone, which costs half of time.Now.
type Instant time.Duration

var epoch = time.Now()

// Now reads the clock.
func Now() Instant { return Instant(time.Since(epoch)) }

// AddSince adds the time since start.
func (s *Stopwatch) AddSince(start Instant) { s.total.Add(int64(Now() - start)) }

// Total is all the time added so far.
func (s *Stopwatch) Total() time.Duration { return time.Duration(s.total.Load()) }
