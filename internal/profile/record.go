package profile

import (
	"maps"
	"math/bits"
	"slices"
	"time"
)

const (
	// namedFiles is how many files a rank tells apart, and namedRanks how many ranks that it waited for.
	namedFiles = 64
	namedRanks = 8
)

// An Event is a call, or a part of one: its time, its request, or both.
type Event struct {
	Call string
	// Counted is false for a wait, and for the start of a request that is counted when it completes.
	Counted bool
	// Start is since the Recorder's origin.
	Start time.Duration
	Time  Times

	Transfers, Write, TwoPhase              bool
	Bytes, Pieces, Lo, Hi, Requests, Rounds int64
	Overruled                               time.Duration
	Late, Slow                              Delay
}

// A Delay is time spent waiting for one rank of the job.
type Delay struct {
	Rank int
	Time time.Duration
}

// An Opening describes a file as it was opened.
type Opening struct {
	Name, Driver       string
	Ranks, Aggregators int
	Remote             bool
	Hints              map[string]string
}

// Describe notes what the file is like, once it is open and whenever its hints change.
func (r *Recorder) Describe(o Opening) {
	r.log.mutex.Lock()
	defer r.log.mutex.Unlock()
	f := r.log.file(o.Name)
	f.Ranks, f.Driver, f.Remote, f.Aggregators = max(f.Ranks, o.Ranks), o.Driver, o.Remote, o.Aggregators
	if f.Hints == nil {
		f.Hints = o.Hints
	} else {
		maps.Copy(f.Hints, o.Hints)
	}
}

// file returns the record for a name. The last one is at hand, since calls come in runs.
func (l *rankLog) file(name string) *File {
	if l.lastFile != nil && name == l.lastName {
		return l.lastFile
	}
	l.lastName, l.lastCall = name, ""
	if l.byName[name] == nil && len(l.rank.Files) >= namedFiles {
		name = OtherFiles
	}
	if l.byName[name] == nil {
		l.byName[name] = &File{Name: name, Calls: map[string]*Calls{}}
		l.rank.Files = append(l.rank.Files, l.byName[name])
	}
	l.lastFile = l.byName[name]
	return l.lastFile
}

// Record adds an event on a file.
func (r *Recorder) Record(name string, e *Event) {
	r.log.mutex.Lock()
	defer r.log.mutex.Unlock()
	r.log.record(name, e)
}

func (l *rankLog) record(name string, e *Event) {
	f := l.file(name)
	if e.Call != l.lastCall {
		l.lastCall, l.lastCalls = e.Call, f.calls(e.Call)
	}
	c, total := l.lastCalls, e.Time.Total()
	c.Time.Add(&e.Time)
	c.Requests, c.Rounds, c.Overruled = c.Requests+e.Requests, c.Rounds+e.Rounds, c.Overruled+e.Overruled
	c.LongestLate = max(c.LongestLate, e.Late.Time)
	addDelay(&c.Late, e.Late)
	addDelay(&c.Slow, e.Slow)
	start := int64(max(e.Start, 0))
	for phase, d := range &e.Time {
		if d > 0 {
			l.rank.Timeline.add(phase, start, start+int64(total), int64(d))
		}
	}
	c.Count += count(e.Counted)
	if e.Transfers {
		c.addBucket(Bucket{int64(uint64(1) << bits.Len64(uint64(e.Bytes)) >> 1), count(e.Counted), total})
	}
	if e.Counted && e.Bytes > 0 {
		c.Bytes, c.Pieces, c.Span = c.Bytes+e.Bytes, c.Pieces+e.Pieces, c.Span+e.Hi-e.Lo
		c.TwoPhase, c.Jumps, f.end = c.TwoPhase+count(e.TwoPhase), c.Jumps+count(e.Lo != f.end), e.Hi
		f.Map.add(int(count(e.Write)), e.Lo, e.Hi, e.Bytes)
	}
}

func count(on bool) int64 {
	if on {
		return 1
	}
	return 0
}

func (f *File) calls(name string) *Calls {
	if f.Calls[name] == nil {
		f.Calls[name] = new(Calls)
	}
	return f.Calls[name]
}

func (c *Calls) addBucket(b Bucket) {
	i := 0
	for i < len(c.Sizes) && c.Sizes[i].From < b.From {
		i++
	}
	if i == len(c.Sizes) || c.Sizes[i].From != b.From {
		c.Sizes = slices.Insert(c.Sizes, i, Bucket{From: b.From})
	}
	c.Sizes[i].Count += b.Count
	c.Sizes[i].Time += b.Time
}

// addDelay keeps the ranks that cost the most. One that is new moves the cheapest into OtherRanks.
func addDelay(delays *map[int]time.Duration, d Delay) {
	if d.Time <= 0 {
		return
	}
	if *delays == nil {
		*delays = map[int]time.Duration{}
	}
	byRank := *delays
	if byRank[d.Rank] += d.Time; len(byRank) > namedRanks {
		cheapest := OtherRanks
		for rank, waited := range byRank {
			if rank != d.Rank && rank != OtherRanks && (cheapest == OtherRanks || waited < byRank[cheapest]) {
				cheapest = rank
			}
		}
		byRank[OtherRanks] += byRank[cheapest]
		delete(byRank, cheapest)
	}
}

// Add adds other to c.
func (c *Calls) Add(other *Calls) {
	c.Count, c.Bytes, c.Pieces, c.Span = c.Count+other.Count, c.Bytes+other.Bytes, c.Pieces+other.Pieces, c.Span+other.Span
	c.Requests, c.Rounds, c.TwoPhase = c.Requests+other.Requests, c.Rounds+other.Rounds, c.TwoPhase+other.TwoPhase
	c.Overruled, c.Jumps, c.LongestLate = c.Overruled+other.Overruled, c.Jumps+other.Jumps, max(c.LongestLate, other.LongestLate)
	c.Time.Add(&other.Time)
	for _, b := range other.Sizes {
		c.addBucket(b)
	}
	for rank, d := range other.Late {
		addDelay(&c.Late, Delay{rank, d})
	}
	for rank, d := range other.Slow {
		addDelay(&c.Slow, Delay{rank, d})
	}
}

// Total adds up all kinds of call.
func (f *File) Total() *Calls {
	total := new(Calls)
	for _, c := range f.Calls {
		total.Add(c)
	}
	return total
}
