package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/profile"
)

// A file gathers the records that the ranks have of one name.
type file struct {
	name, driver Text
	// ranks is the size of the largest communicator that opened it.
	ranks   int
	remote  bool
	hosts   map[string]bool
	hints   map[string]string
	records map[int]*profile.File
	entries entries
}

// An entry is one rank's calls of one kind on one file.
type entry struct {
	*profile.Calls
	rank int
	file *file
	call string
}

type entries []entry

// gather returns the job's files, the costliest first.
func gather(job *profile.Job) (files []*file) {
	byName := map[string]*file{}
	for _, rank := range job.Ranks {
		for _, record := range rank.Files {
			f := byName[record.Name]
			if f == nil {
				f = &file{name: Text(record.Name), hosts: map[string]bool{}, hints: map[string]string{}, records: map[int]*profile.File{}}
				byName[record.Name], files = f, append(files, f)
			}
			f.ranks, f.remote, f.driver = max(f.ranks, record.Ranks), f.remote || record.Remote, cmp.Or(f.driver, Text(record.Driver))
			maps.Copy(f.hints, record.Hints)
			f.records[rank.Rank], f.hosts[rank.Host] = record, true
			for _, call := range slices.Sorted(maps.Keys(record.Calls)) {
				f.entries = append(f.entries, entry{record.Calls[call], rank.Rank, f, call})
			}
		}
	}
	cost := map[*file]Seconds{}
	for _, f := range files {
		cost[f] = f.entries.total(entry.time)
	}
	slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(cost[b], cost[a]) })
	return files
}

func (e entry) reads() bool       { return strings.Contains(e.call, "read") }
func (e entry) writes() bool      { return strings.Contains(e.call, "write") }
func (e entry) transfers() bool   { return e.reads() || e.writes() }
func (e entry) independent() bool { return e.transfers() && !e.collective() }
func (e entry) collective() bool {
	return e.transfers() && (strings.Contains(e.call, "_all") || strings.Contains(e.call, "_ordered"))
}

func (e entry) time() Seconds { return seconds(e.Time.Total()) }

// lateTime is the wait for ranks that came late. That is no fault of the call, so ownTime leaves it out.
func (e entry) lateTime() (late Seconds) {
	for _, d := range e.Late {
		late += seconds(d)
	}
	return late
}

func (e entry) ownTime() Seconds { return max(e.time()-e.lateTime(), 0) }

func named(calls ...string) func(entry) bool {
	return func(e entry) bool { return slices.Contains(calls, e.call) }
}

func (es entries) where(keep func(entry) bool) (kept entries) {
	for _, e := range es {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

func (es entries) sum() *profile.Calls {
	sum := new(profile.Calls)
	for _, e := range es {
		sum.Add(e.Calls)
	}
	return sum
}

func (es entries) total(value func(entry) Seconds) (total Seconds) {
	for _, e := range es {
		total += value(e)
	}
	return total
}

func byRank[T number](es entries, value func(entry) T) map[int]T {
	sums := map[int]T{}
	for _, e := range es {
		sums[e.rank] += value(e)
	}
	return sums
}

// greatest returns the lowest of the ranks with the greatest value.
func greatest[T number](values map[int]T) (rank int, most T) {
	rank = -1
	for r, value := range values {
		if rank < 0 || value > most || value == most && r < rank {
			rank, most = r, value
		}
	}
	return rank, most
}

// worst adds up a value for each rank, and returns the greatest sum.
func worst[T number](es entries, value func(entry) T) T {
	_, most := greatest(byRank(es, value))
	return most
}

func (e entry) count() Count { return Count(e.Count) }
func (e entry) bytes() Bytes { return Bytes(e.Bytes) }

// files and calls return the names that occur, in order.
func (es entries) files() []Text { return distinct(es, func(e entry) Text { return e.file.name }) }
func (es entries) calls() []Text { return distinct(es, func(e entry) Text { return Text(e.call) }) }

func distinct(es entries, name func(entry) Text) (names []Text) {
	seen := map[Text]bool{}
	for _, e := range es {
		if n := name(e); !seen[n] {
			seen[n], names = true, append(names, n)
		}
	}
	return names
}
