package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gompio/gompio/internal/profile"
)

// A harm is what one hint did to some calls on a file.
type harm struct {
	key, effect string
	entries     entries
	gain        func(entry) Seconds
}

func (r *Report) harmfulHint() Finding {
	var all entries
	var hints, evidence []string
	gains := map[entry]Seconds{}
	for _, f := range r.files {
		if len(f.hints) == 0 {
			continue
		}
		for _, h := range slices.Concat(f.harms(true), f.harms(false), f.exchangeHarms()) {
			value, given := f.hints[h.key]
			if gain := worst(h.entries, h.gain); !given || gain <= 0 || !matters(gain, h.entries) {
				continue
			}
			for _, e := range h.entries {
				if _, seen := gains[e]; !seen {
					all = append(all, e)
				}
				gains[e] = max(gains[e], h.gain(e))
			}
			if !slices.Contains(hints, h.key) {
				hints = append(hints, h.key)
				evidence = append(evidence, fmt.Sprintf("%s=%v %s: %s on %v.", h.key, Text(value), h.effect, list(h.entries.calls()), f.name))
			}
		}
	}
	return Finding{
		Gain: worst(all, func(e entry) Seconds { return gains[e] }), Evidence: strings.Join(evidence, " "),
		Change: fmt.Sprintf("Remove %s from the program's MPI_Info, or from the file that ROMIO_HINTS names.", strings.Join(hints, " and ")),
	}
}

// harms returns what each hint would be to blame for in one direction, if it was given.
func (f *file) harms(write bool) []harm {
	const manySteps = 8
	path, sieving, buffer := "romio_cb_read", "romio_ds_read", "ind_rd_buffer_size"
	if write {
		path, sieving, buffer = "romio_cb_write", "romio_ds_write", "ind_wr_buffer_size"
	}
	choice := f.hints[path]
	if f.hints["gompio_algorithm"] != "" {
		path = "gompio_algorithm"
	} else if f.hints["romio_no_indep_rw"] == "true" {
		path = "romio_no_indep_rw"
	}
	size := func(key string) float64 {
		n, _ := strconv.ParseInt(f.hints[key], 10, 64) // The engine reports plain numbers.
		return float64(n)
	}
	inDirection := func(e entry) bool { return e.transfers() && e.writes() == write }
	exchanges := func(e entry) bool { return e.TwoPhase > 0 }
	es := f.entries.where(inDirection)
	alone := es.where(func(e entry) bool { return !exchanges(e) })
	unmerged := f.scattered().where(func(e entry) bool { return inDirection(e) && e.collective() && !exchanges(e) })
	cutUp := alone.where(func(e entry) bool { return e.Requests >= manySteps*e.Count && f.small(ratio(e.Bytes, e.Requests)) })
	cutUpGain := func(e entry) Seconds { return e.ownTime() * f.overhead(ratio(e.Bytes, e.Requests)) }
	cutUpEffect := fmt.Sprintf("made %v requests of %s", Count(cutUp.sum().Requests), plural(cutUp.sum().Count, "call"))
	overruled := func(e entry) Seconds { return min(seconds(e.Overruled), e.ownTime()) }

	var harms []harm
	switch choice {
	case "enable":
		harms = append(harms, harm{path, "forced an exchange that the data did not need", es.where(exchanges), overruled})
	case "disable":
		const effect = "kept the ranks from merging their pieces"
		harms = append(harms, harm{path, effect, unmerged, entry.mergingGain}, harm{path, effect, alone.where(entry.collective), overruled})
	}
	// A round of the exchange costs about four requests.
	if window := size("cb_buffer_size") / 4; f.small(window) {
		rounds := es.where(func(e entry) bool { return exchanges(e) && e.Rounds >= manySteps*e.TwoPhase })
		harms = append(harms, harm{"cb_buffer_size", fmt.Sprintf("cut the exchange into %v rounds", worst(rounds, func(e entry) Count { return Count(e.Rounds) })),
			rounds, func(e entry) Seconds { return e.ownTime() * f.overhead(window) }})
		if choice == "" {
			harms = append(harms, harm{"cb_buffer_size", "left no room to merge the ranks' pieces", unmerged, entry.mergingGain})
		}
	}
	if f.small(size(buffer)) {
		harms = append(harms, harm{buffer, cutUpEffect, cutUp, cutUpGain})
	}
	switch {
	case f.hints[sieving] == "disable" && !write:
		harms = append(harms, harm{sieving, cutUpEffect, cutUp.where(func(e entry) bool { return ratio(e.Span, e.Pieces) < f.requestBytes() }), cutUpGain})
	case f.hints[sieving] == "enable":
		// Sieving pays where a hole costs less than a request, but a local write has a mapping for that.
		wasteful := alone.where(func(e entry) bool { return write && !f.remote || ratio(e.Span-e.Bytes, e.Pieces) > f.requestBytes() })
		harms = append(harms, harm{sieving, "moved the holes between the pieces too", wasteful,
			func(e entry) Seconds { return e.ownTime() * Seconds(ratio(e.Span-e.Bytes, e.Span)) }})
	}
	return harms
}

// exchangeHarms is harms for the hints that say who takes part in an exchange, and how.
func (f *file) exchangeHarms() (harms []harm) {
	es := f.entries.where(func(e entry) bool { return e.TwoPhase > 0 })
	if len(es) == 0 {
		return nil
	}
	if f.hints["gompio_shared_windows"] == "disable" && len(f.hosts) < len(f.records) {
		harms = append(harms, harm{"gompio_shared_windows", "had the ranks of a node send messages to each other", es,
			func(e entry) Seconds { return min(seconds(e.Time[profile.Exchange]), e.ownTime()) / 2 }})
	}
	// Each host has its own link to a file server. On a local disk ranks read side by side, but write in turn.
	aggregators, useful := f.records[es[0].rank].Aggregators, len(f.hosts)
	if !f.remote {
		es, useful = es.where(entry.reads), f.ranks
	}
	if aggregators < 1 || 2*aggregators > useful {
		return harms
	}
	effect := fmt.Sprintf("left the I/O of %s on %s to %s", plural(f.ranks, "rank"), plural(len(f.hosts), "host"), plural(aggregators, "aggregator"))
	for _, key := range []string{"cb_nodes", "cb_config_list"} {
		harms = append(harms, harm{key, effect, es,
			func(e entry) Seconds { return seconds(e.Time[profile.IO]) * Seconds(1-ratio(aggregators, useful)) }})
	}
	return harms
}
