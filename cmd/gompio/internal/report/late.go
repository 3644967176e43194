package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gompio/gompio/internal/profile"
)

// Ranks that share cores are all late now and then. So waits count only if they add up to
// leastWaits without the longest, or to leastWait with it.
const leastWaits, leastWait Seconds = 0.1, 0.4

const goOnAdvice = "Or let the others go on, with nonblocking calls such as MPI_File_iwrite_all."

func (r *Report) lateRank() Finding { return cmp.Or(r.oneRankLate(), r.ranksLateInTurn()) }

// timeAlone is I/O that a rank does before it joins the others. If that makes it late, it is a matter of imbalance.
func (e entry) timeAlone() Seconds {
	switch {
	case e.independent():
		return e.time()
	case e.reads() && e.TwoPhase < e.Count: // A read that needs no exchange comes before the agreement.
		return seconds(e.Time[profile.IO])
	}
	return 0
}

// median counts absent values as zeros, up to n in all.
func median(values map[int]Seconds, n int) Seconds {
	sorted := slices.Sorted(maps.Values(values))
	if i := (n-1)/2 - (n - len(sorted)); i >= 0 && i < len(sorted) {
		return sorted[i]
	}
	return 0
}

func (r *Report) oneRankLate() Finding {
	const leastShare, lead = 0.25, 3
	late, longest := map[int]Seconds{}, map[int]Seconds{}
	for _, e := range r.entries {
		for rank, d := range e.Late {
			late[rank] += Seconds(ratio(seconds(d), max(min(e.file.ranks, len(e.file.records))-1, 1)))
			longest[rank] = max(longest[rank], seconds(min(d, e.LongestLate)))
		}
	}
	delete(late, profile.OtherRanks)
	rank, waited := greatest(late)
	usual, alone := median(late, r.Size), byRank(r.entries, entry.timeAlone)
	gain := waited - usual - max(alone[rank]-median(alone, len(r.Ranks)), 0)
	if gain-longest[rank] < leastWaits && gain < leastWait || waited < lead*usual || gain < min(leastShare*r.InCalls, 1) {
		return Finding{}
	}
	es := r.entries.where(func(e entry) bool { return seconds(e.Late[rank]) >= waited/100 })
	return Finding{
		Gain: gain,
		Evidence: fmt.Sprintf("On average the others waited %v for rank %d to come to collective calls: %s on %s.",
			waited, rank, list(es.calls()), list(es.files())),
		Change: fmt.Sprintf("Look at what rank %d does before these calls, and share that work out. %s", rank, goOnAdvice),
	}
}

// ranksLateInTurn has no rank that stands out. So the waits must be longer than a scheduler's, and much of the job.
func (r *Report) ranksLateInTurn() Finding {
	const leastInACall, leastShare = 0.01, 0.25
	es := r.entries.where(func(e entry) bool { return e.lateTime() >= leastInACall*Seconds(max(e.Count, 1)) })
	waited := Seconds(ratio(es.total(entry.lateTime), len(r.Ranks)))
	gain, sum := waited-worst(r.entries, entry.timeAlone), es.sum()
	if gain-seconds(sum.LongestLate) < leastWaits || gain < leastShare*r.Elapsed {
		return Finding{}
	}
	return Finding{
		Gain: gain,
		Evidence: fmt.Sprintf("On average a rank waited %v for the last to come to collective calls, and that was not always the same one: %s on %s.",
			waited, list(es.calls()), list(es.files())),
		Change: "Give the ranks equal work between these calls, in each step and not only in all. " + goOnAdvice,
	}
}
