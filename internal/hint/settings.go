package hint

import (
	"cmp"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/diag"
)

// unset is the value of a hint that nobody gave.
const unset = math.MinInt64 + 1

// Settings are the hints of one open file. They can be compared and copied.
type Settings struct {
	Driver string
	values [keys]int64
	hosts  string // cb_config_list, if it names hosts
}

// Defaults returns Settings with no hint given.
func Defaults() (s Settings) {
	for i := range s.values {
		s.values[i] = unset
	}
	return s
}

// A pair is one hint as it was given.
type pair struct {
	key, value string
	place      string // the file and line, as the start of a message
}

func newPair(key, value, place string) pair {
	return pair{strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value), place}
}

// byKey is the order in which one source's hints are set. Where two keys set one thing, ROMIO's
// own and the more specific come later, and so win.
func byKey(a, b pair) int { return strings.Compare(a.key, b.key) }

func pairsOf(hints map[string]string) (pairs []pair) {
	for key, value := range hints {
		pairs = append(pairs, newPair(key, value, ""))
	}
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Or(byKey(a, b), strings.Compare(a.value, b.value)) })
	return pairs
}

// AtOpen returns the program's hints, laid over those of the hint file. The rest is as for Apply.
func AtOpen(hints map[string]string) (s Settings, warnings []string, err error) {
	s = Defaults()
	pairs, warnings := filePairs()
	more, err := s.apply(slices.Concat(pairs, pairsOf(hints)))
	return s, append(warnings, more...), err
}

// Apply lays hints over s, and returns a warning for each that it ignores. It returns an error
// only for an unknown algorithm, since one that is forced must never be swapped for another.
func (s *Settings) Apply(hints map[string]string) (warnings []string, err error) {
	return s.apply(pairsOf(hints))
}

func (s *Settings) apply(pairs []pair) (warnings []string, err error) {
	promised := s.values[noIndependent]
	s.values[noIndependent] = unset
	for _, p := range pairs {
		warning, failure := s.set(p.key, p.value)
		if warning == "" && p.value == "" && p.place != "" {
			warning = fmt.Sprintf("hint %.64q is ignored: it has no value", p.key)
		}
		if warning != "" {
			warnings = append(warnings, p.place+warning)
		}
		if failure != nil && err == nil {
			err = fmt.Errorf("%s%w", p.place, failure)
		}
	}
	s.reconcile(promised)
	return warnings, err
}

// reconcile follows ROMIO: romio_no_indep_rw=true beats a romio_cb_read or romio_cb_write that is
// given with it, and ends when a later call disables either.
func (s *Settings) reconcile(promised int64) {
	const enable, disable = int64(access.Enable), int64(access.Disable)
	switch given := s.values[noIndependent]; {
	case given == 1:
		s.values[cbRead], s.values[cbWrite] = enable, enable
	case given == unset && s.values[cbRead] != disable && s.values[cbWrite] != disable:
		s.values[noIndependent] = promised
	}
}

func (s *Settings) set(name, text string) (warning string, err error) {
	ignored := func(wanted *kind) string {
		return fmt.Sprintf("hint %s=%.64q is ignored: it takes %s", name, text, wanted.values)
	}
	switch name {
	case driverKey:
		s.Driver = strings.ToLower(text)
		return "", nil
	case bufferingKey:
		on, ok := parseSwitch(text)
		if !ok {
			return ignored(onOff), nil
		}
		s.values[cbRead] = int64(access.Disable) * (1 - on)
		s.values[cbWrite] = s.values[cbRead]
		return "", nil
	}
	k, known := lookup(name)
	if !known {
		return nearMiss(name), nil
	}
	value, ok := table[k].kind.parse(text)
	switch {
	case !ok && k == algorithm:
		return "", fmt.Errorf("no algorithm %.64q; %s takes %s", text, name, algorithms.values)
	case !ok:
		return ignored(table[k].kind), nil
	case k == cbConfigList && value == namedHosts:
		s.hosts = text
	}
	s.values[k] = value
	return "", nil
}

func lookup(name string) (key, bool) {
	if k := slices.IndexFunc(table[:], func(e entry) bool { return e.key == name }); k >= 0 {
		return key(k), true
	}
	k, known := aliases[name]
	return k, known
}

const (
	// slips is how many edits away from a key a misspelling of it may be.
	slips      = 2
	longestKey = 255
)

// nearMiss returns a warning if an unknown key was probably meant for this engine.
func nearMiss(name string) string {
	if slices.Contains(inert, name) || strings.HasPrefix(name, "nc_") || len(name) > longestKey {
		return ""
	}
	best, distance := "", slips+1
	for _, known := range Definitions() {
		d := levenshtein.ComputeDistance(name, known.Key)
		if known.Key == "romio_"+name || name == "romio_"+known.Key || known.Key == "gompio_"+name {
			d = 1
		}
		if d < distance {
			best, distance = known.Key, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("hint %q is ignored: did you mean %s?", name, best)
	case strings.HasPrefix(name, "gompio_"):
		return fmt.Sprintf("hint %q is ignored: there is no such key", name)
	}
	return ""
}

// get returns a hint's value, or 0 if it is not set.
func (s *Settings) get(k key) int64 {
	if s.values[k] == unset {
		return 0
	}
	return s.values[k]
}

// Common returns the values on which all ranks must agree, for SetCommon.
func (s *Settings) Common() []int64 { return slices.Clone(s.values[:]) }

// SetCommon takes rank 0's values, and returns a warning for each of this rank's that they replace.
func (s *Settings) SetCommon(values []int64) (warnings []string) {
	for k, e := range table {
		if e.scope == perRank || s.values[k] == values[k] {
			continue
		}
		if s.values[k] != unset {
			warnings = append(warnings, fmt.Sprintf("hint %s differs between ranks: rank 0's counts", e.key))
		}
		s.values[k] = values[k]
	}
	return warnings
}

// Strict reports whether warnings are to be errors.
func (s *Settings) Strict() bool { return s.get(strict) != 0 || diag.Switch("GOMPIO_STRICT_HINTS") }

// Perm returns the permission of a new file.
func (s *Settings) Perm() fs.FileMode {
	if s.values[filePerm] == unset {
		return 0o666
	}
	return fs.FileMode(s.values[filePerm])
}

// Collective returns the choice of path for collective accesses, and whether a call must fail
// rather than take the other.
func (s *Settings) Collective(write bool) (choice access.Choice, binding bool) {
	if forced := access.Choice(s.get(algorithm)); forced != access.Automatic {
		return forced, true
	}
	if choice = access.Choice(s.get(cbRead)); write {
		choice = access.Choice(s.get(cbWrite))
	}
	return choice, false
}

// Sieving returns the hints for independent reads and writes.
func (s *Settings) Sieving() (read, write access.Sieving) {
	return access.Sieving{Choice: access.Choice(s.get(dsRead)), Buffer: s.get(readBuffer)},
		access.Sieving{Choice: access.Choice(s.get(dsWrite)), Buffer: s.get(writeBuffer)}
}

// Aggregation returns the hints for the two-phase path, less the limits of named hosts.
func (s *Settings) Aggregation() access.Aggregation {
	a := access.Aggregation{
		Window: s.get(cbBufferSize), Alignment: s.get(cbAlignment), Aggregators: int(s.get(cbNodes)),
		PerStripe: int(s.get(coRatio)), Private: access.Choice(s.get(sharedWindows)) == access.Disable,
	}
	if a.Alignment == 1 { // ROMIO's default, which leaves the file system's alignment in force
		a.Alignment = 0
	}
	if perNode := s.get(cbConfigList); perNode > 0 {
		a.PerNode = []int64{perNode}
	}
	return a
}

// NamesHosts reports whether each node has to look up its own number of aggregators.
func (s *Settings) NamesHosts() bool { return s.values[cbConfigList] == namedHosts }

// AggregatorsOn returns what cb_config_list allows a host.
func (s *Settings) AggregatorsOn(host string) (count int64) {
	list, _ := splitHostList(s.hosts)
	for _, entry := range list {
		if strings.EqualFold(entry.host, host) {
			return entry.count
		}
		if entry.host == "*" {
			count = entry.count
		}
	}
	return count
}

// ForDriver returns the hints that a driver's Open takes.
func (s *Settings) ForDriver() (hints map[string]string) {
	for k, e := range table {
		if e.scope == forDriver && s.values[k] != unset {
			if hints == nil {
				hints = map[string]string{}
			}
			hints[e.key] = e.kind.format(s.values[k])
		}
	}
	return hints
}

// Report returns the engine's hints as they stand. The driver reports its own.
func (s *Settings) Report() map[string]string {
	report := map[string]string{}
	for k, e := range table {
		if e.scope != forDriver && (s.values[k] != unset || e.kind == choice || key(k) == noIndependent) {
			report[e.key] = e.kind.format(s.get(key(k)))
		}
	}
	for k, write := range map[key]bool{cbRead: false, cbWrite: true} {
		effective, _ := s.Collective(write)
		report[table[k].key] = effective.String()
	}
	if s.NamesHosts() {
		report[table[cbConfigList].key] = s.hosts
	}
	if s.Driver != "" {
		report[driverKey] = s.Driver
	}
	return report
}
