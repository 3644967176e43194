package mpiio

import (
	"hash/fnv"
	"math"
	"strings"

	"github.com/gompio/gompio/internal/access"
)

// A header is what each rank brings to the allreduce that opens a collective call, and afterwards
// what all of them brought. Every call uses the same one, so ranks in different calls still meet.
type header struct {
	// summary comes first, since it changes from call to call and shares the first cache line.
	summary access.Summary
	// least and greatest are the lowest ranks that made the least and the greatest call.
	least, greatest caller
	// failed is the lowest rank with an error, or noRank.
	failed int32
	// same is an argument that all ranks must give alike.
	same interval
	// requests is how many queued requests a rank offers to run together.
	requests interval
	// etypes adds up the lengths of an ordered access, and counter is the most that any rank has
	// seen the shared pointer's counter reach.
	etypes, counter int64
	// etypeSize is that of a new view.
	etypeSize interval
	// fileComm is the first that a rank has free at an open, and driver its preference for a driver.
	fileComm interval
	driver   int64
	// written adds up the digests of a [driver.CacheKeeper] at a close.
	written uint64
	// last is the rank that the others waited for, if there is a profile.
	last arrival

	flags headerFlags
}

// headerFlags are set if they are on any rank.
type headerFlags uint8

const (
	hintsChanged headerFlags = 1 << iota
	viewHasHoles
	statsWanted
	counterFileOpened
	// readEarly says that a rank has read before the agreement, and wroteAlone that one has
	// written independently since the last.
	readEarly
	wroteAlone
	// staged says that a rank's data goes through a stage, so that all must exchange it in parts.
	staged
)

const noRank = math.MaxInt32

type caller struct {
	call call
	rank int32
}

func newHeader(c call, rank int) header {
	me := caller{c, int32(rank)}
	return header{summary: access.Idle, least: me, greatest: me, failed: noRank}
}

func (h *header) combine(other *header) {
	h.summary.Add(&other.summary)
	if a, b := h.least, other.least; b.call.family() < a.call.family() || b.call.family() == a.call.family() && b.rank < a.rank {
		h.least = b
	}
	if a, b := h.greatest, other.greatest; b.call.family() > a.call.family() || b.call.family() == a.call.family() && b.rank < a.rank {
		h.greatest = b
	}
	h.failed = min(h.failed, other.failed)
	h.same.add(other.same)
	h.requests.add(other.requests)
	h.etypes, h.counter = h.etypes+other.etypes, max(h.counter, other.counter)
	h.etypeSize.add(other.etypeSize)
	h.fileComm.add(other.fileComm)
	h.written += other.written
	h.last.combine(other.last)
	h.driver, h.flags = max(h.driver, other.driver), h.flags|other.flags
}

func (h *header) set(flag headerFlags, on bool) {
	if on {
		h.flags |= flag
	}
}

func (h *header) has(flags headerFlags) bool { return h.flags&flags == flags }

// An interval is the least and the greatest value that the ranks gave.
type interval struct{ least, greatest int64 }

// noValue is what a rank with nothing to say gives.
var noValue = interval{math.MaxInt64, math.MinInt64}

func exactly(value int64) interval { return interval{value, value} }

func (i *interval) add(other interval) {
	i.least, i.greatest = min(i.least, other.least), max(i.greatest, other.greatest)
}

func (i interval) differs() bool { return i.least < i.greatest }

// digest stands for a name that matches in any letter case.
func digest(name string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(strings.ToLower(name)))
	return int64(hash.Sum64())
}

func bit(on bool) int64 {
	if on {
		return 1
	}
	return 0
}
