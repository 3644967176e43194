package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/profile"
)

// A Finding is a fault that costs the job time. The gains of several may overlap.
type Finding struct {
	ID       string  `json:"id"`
	Gain     Seconds `json:"gain_seconds"`
	Evidence string  `json:"evidence"`
	Change   string  `json:"change"`
}

const kib, mib = 1 << 10, 1 << 20

// The rules go by counts where they can, since a busy machine stretches every time.
// A rule that finds nothing returns no gain.
var rules = []struct {
	id   string
	find func(*Report) Finding
}{
	{"small-requests", (*Report).smallRequests},
	{"use-collectives", (*Report).useCollectives},
	{"sync-time", (*Report).syncTime},
	{"late-rank", (*Report).lateRank},
	{"imbalance", (*Report).imbalance},
	{"many-opens", (*Report).manyOpens},
	{"harmful-hint", (*Report).harmfulHint},
}

func (r *Report) find() []Finding {
	const leastGain, leastShare = 0.001, 0.01
	findings := []Finding{}
	for _, rule := range rules {
		if f := rule.find(r); f.Gain >= max(leastGain, leastShare*r.Elapsed) {
			f.ID = rule.id
			findings = append(findings, f)
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Gain, a.Gain) })
	return findings
}

// matters reports whether a gain is large in itself, or beside the time of some calls.
func matters(gain Seconds, es entries) bool { return gain >= min(0.1, worst(es, entry.ownTime)/10) }

// tooMany reports whether so many small requests are a fault. Fewer are, if they take most of some calls' time.
func tooMany(requests int64, gain Seconds, es entries) bool {
	return requests >= 1000 && matters(gain, es) || requests >= 100 && gain >= max(0.1, worst(es, entry.ownTime)/2)
}

// requestBytes is what could be moved in the fixed time of one request.
func (f *file) requestBytes() float64 {
	if f.remote {
		return 256 * kib
	}
	return 8 * kib
}

// overhead is the share of a request's time that a much larger one would save.
func (f *file) overhead(size float64) Seconds {
	return Seconds(f.requestBytes() / (f.requestBytes() + max(size, 0)))
}

// small reports whether that share is over a fifth.
func (f *file) small(size float64) bool { return size < 4*f.requestBytes() }

func (e entry) smallCalls() (calls profile.Calls, gain Seconds) {
	for _, b := range e.Sizes {
		if b.From > 0 && e.file.small(float64(b.From)) {
			calls.Count, calls.Sizes = calls.Count+b.Count, append(calls.Sizes, b)
			gain += seconds(b.Time) * e.file.overhead(float64(b.From))
		}
	}
	return calls, gain * Seconds(ratio(e.ownTime(), e.time()))
}

func (r *Report) smallRequests() Finding {
	const fewestOnARank = 100
	transfers, small := r.entries.where(entry.transfers), new(profile.Calls)
	count := func(e entry) int64 { calls, _ := e.smallCalls(); return calls.Count }
	es := transfers.where(func(e entry) bool { return count(e) > 0 })
	for _, e := range es {
		calls, _ := e.smallCalls()
		small.Add(&calls)
	}
	gain := worst(es, func(e entry) Seconds { _, gain := e.smallCalls(); return gain })
	if worst(es, count) < fewestOnARank || !tooMany(small.Count, gain, transfers) {
		return Finding{}
	}
	commonest := slices.MaxFunc(small.Sizes, func(a, b profile.Bucket) int { return cmp.Compare(a.Count, b.Count) })
	return Finding{
		Gain: gain,
		Evidence: fmt.Sprintf("%v of the %v reads and writes moved less than %v each, most often %v to %v: %s on %s.",
			Count(small.Count), Count(transfers.sum().Count), Bytes(2*small.Sizes[len(small.Sizes)-1].From),
			Bytes(commonest.From), Bytes(2*commonest.From), list(es.calls()), list(es.files())),
		Change: "Gather the data and move 1 MiB or more in a call. A datatype or a view lets one call name many pieces.",
	}
}

// interleaved reports whether most bytes of a direction lie in stretches that several ranks share.
func (f *file) interleaved(write bool) bool {
	direction, step := 0, int64(1)
	if write {
		direction = 1
	}
	for _, record := range f.records {
		step = max(step, record.Map.Step)
	}
	var all, largest [profile.Steps]int64
	for _, record := range f.records {
		var mine [profile.Steps]int64
		for k, amount := range record.Map.Rows[direction] {
			mine[int64(k)*record.Map.Step/step] += amount
		}
		for k, amount := range mine {
			all[k], largest[k] = all[k]+amount, max(largest[k], amount)
		}
	}
	var total, alone int64
	for k := range all {
		total, alone = total+all[k], alone+largest[k]
	}
	// Ranks may share a file that each opened by itself.
	return (f.ranks > 1 || f.name != profile.OtherFiles) && ratio(total-alone, total) >= 0.25
}

// scattered returns the calls whose small pieces lie between those of other ranks.
func (f *file) scattered() (es entries) {
	interleaved := map[bool]bool{false: f.interleaved(false), true: f.interleaved(true)}
	return f.entries.where(func(e entry) bool {
		// A local read takes the pieces of one call from the page cache as fast as an exchange would.
		inCalls := e.Pieces >= 4*e.Count && ratio(e.Span, e.Bytes) >= 1.4 && (e.writes() || f.remote)
		acrossCalls := e.independent() && 8*e.Jumps > e.Pieces && 2*e.Jumps > e.Count && !strings.Contains(e.call, "_shared")
		return e.transfers() && interleaved[e.writes()] && (inCalls || acrossCalls) && f.small(ratio(e.Bytes, e.Pieces))
	})
}

// mergingGain estimates what an exchange would save on scattered calls.
func (e entry) mergingGain() Seconds {
	share := max(1-ratio(e.Bytes, e.Span), ratio(e.Count, e.Pieces))
	return e.ownTime() * Seconds(min(share, 1)) * e.file.overhead(ratio(e.Bytes, e.Pieces))
}

func (r *Report) useCollectives() Finding {
	var es entries
	for _, f := range r.files {
		es = append(es, f.scattered().where(entry.independent)...)
	}
	sum, gain := es.sum(), worst(es, entry.mergingGain)
	if !tooMany(sum.Pieces, gain, r.entries.where(entry.transfers)) {
		return Finding{}
	}
	return Finding{
		Gain: gain,
		Evidence: fmt.Sprintf("%s moved %v pieces of about %v, which lie between those of other ranks: %s on %s.",
			plural(sum.Count, "independent call"), Count(sum.Pieces), Bytes(sum.Bytes/sum.Pieces), list(es.calls()), list(es.files())),
		Change: "Describe each rank's pieces with a view, and move them in one collective call, such as MPI_File_write_all. " +
			"The ranks then merge them into large requests.",
	}
}

func (r *Report) syncTime() Finding {
	// Sync-barrier-sync takes two for each open, and one at the end is what makes a file durable.
	const fewest, fewestReopened, longRare, requestsPerSync = 5, 10, 2, 64
	syncs := r.entries.where(named("sync"))
	count, written := worst(syncs, entry.count), worst(r.entries.where(entry.writes), entry.bytes)
	often := syncs.where(func(e entry) bool {
		opens := cmp.Or(e.file.records[e.rank].Calls["open"], new(profile.Calls)).Count
		return e.Count >= fewest && e.Count > 2*opens || e.Count >= fewestReopened && e.file.name != profile.OtherFiles
	})
	evidence := func(es entries) string {
		return fmt.Sprintf("A rank spent %v in %s on %s.", worst(es, entry.ownTime), plural(worst(es, entry.count), "sync"), list(es.files()))
	}
	gain := worst(often, func(e entry) Seconds { return e.ownTime() * Seconds(1-ratio(1, e.Count)) })
	if all := worst(syncs, entry.ownTime); all >= max(longRare, r.Elapsed/2, 2*gain) {
		return Finding{Gain: all, Evidence: evidence(syncs), Change: "Sync only the files that must survive a crash. " +
			"Closing a file is enough to show its data to later opens."}
	}
	if matters(gain, r.entries) && len(often) > 0 {
		return Finding{Gain: gain, Evidence: evidence(often), Change: "Call MPI_File_sync once, when the data must be durable, " +
			"and not after each write. Each sync waits for the storage."}
	}
	gain = worst(syncs, entry.ownTime) * Seconds(1-ratio(1, count))
	if count < 2*fewestReopened || ratio(written, count) >= requestsPerSync*syncs[0].file.requestBytes() || !matters(gain, r.entries) {
		return Finding{}
	}
	return Finding{Gain: gain, Evidence: evidence(syncs), Change: "Put the small files into one, and sync that once. Each sync waits for the storage."}
}

func (r *Report) imbalance() Finding {
	const lead, leastExcess = 2, 4 * mib
	transfers, ranks := r.entries.where(entry.transfers), len(r.Ranks)
	if ranks == 1 && !r.Partial && r.job.Stride == 1 {
		ranks = r.Size // One rank does it all.
	}
	rank, most := greatest(byRank(transfers, entry.bytes))
	others, mine := Bytes(ratio(r.Moved()-most, ranks-1)), func(e entry) bool { return e.rank == rank }
	es := transfers.where(mine)
	gain := es.total(entry.ownTime) * Seconds(1-ratio(ratio(r.Moved(), ranks), most))
	if ranks < 2 || most < lead*others || most-others < leastExcess || !matters(gain, r.entries.where(mine)) {
		return Finding{}
	}
	return Finding{
		Gain: gain,
		Evidence: fmt.Sprintf("Rank %d moved %v in %v, and the others %v on average: %s on %s.",
			rank, most, es.total(entry.ownTime), others, list(es.calls()), list(es.files())),
		Change: "Give the ranks equal shares. Have each read and write its own part, and do not gather the data on one.",
	}
}

func (r *Report) manyOpens() Finding {
	// An open is worth its cost if it serves the bytes of so many requests. The less it serves, the fewer are too many.
	const fewest, fewestAgain, requestsPerOpen, fewestTiny, requestsIfTiny, leastShare = 128, 30, 256, 24, 16, 0.15
	rank, opens := greatest(byRank(r.entries.where(named("open")), entry.count))
	mine := r.entries.where(func(e entry) bool { return e.rank == rank })
	es := mine.where(named("open", "close"))
	spent, bytes := es.total(entry.ownTime), ratio(mine.sum().Bytes, opens)
	many := opens >= fewest || worst(mine.where(named("open")), func(e entry) Count { return e.count() - 1 }) >= fewestAgain
	servesUnder := func(requests float64) bool { return bytes < requests*es[0].file.requestBytes() }
	wasted := many && servesUnder(requestsPerOpen) || opens >= fewestTiny && servesUnder(requestsIfTiny)
	// Closes that flush are not the fault, so a long time alone proves nothing.
	if !wasted || spent < min(leastShare*mine.total(entry.ownTime), 0.1) {
		return Finding{}
	}
	return Finding{
		Gain: spent * Seconds(1-ratio(1, opens)),
		Evidence: fmt.Sprintf("Rank %d spent %v on %v opens and their closes, and moved %v for each: %s.",
			rank, spent, opens, Bytes(bytes), list(es.files())),
		Change: "Open a file once and keep it open. Put many small files into one, at different offsets.",
	}
}
