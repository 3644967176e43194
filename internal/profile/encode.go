package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// coarsestSteps is how few steps a Series is left with before files lose their names.
const coarsestSteps = 16

// encode returns the rank's record in less than size bytes. It gives up detail to fit, but no totals.
func (l *rankLog) encode(size int) ([]byte, error) {
	for {
		line, err := json.Marshal(&l.rank)
		if err != nil || len(line) < size-len(lineEnd) {
			return line, err
		}
		if !l.coarsenTo(coarsestSteps) && !l.foldFiles() && !l.coarsenTo(1) && !l.dropDetail() && !l.foldCalls() {
			return nil, fmt.Errorf("a rank's record takes %d bytes, and there is room for %d", len(line), size)
		}
	}
}

// coarsenTo halves each Series that has more than so many steps, and reports whether one did.
func (l *rankLog) coarsenTo(limit int) (changed bool) {
	for _, f := range l.rank.Files {
		if f.Map.longest() > limit {
			f.Map.coarsen()
			changed = true
		}
	}
	if !changed && l.rank.Timeline.longest() > limit {
		l.rank.Timeline.coarsen()
		changed = true
	}
	return changed
}

// foldFiles moves the cheaper half of the named files into OtherFiles, and reports whether there were any.
func (l *rankLog) foldFiles() bool {
	other := cmp.Or(l.byName[OtherFiles], &File{Name: OtherFiles, Calls: map[string]*Calls{}})
	named := slices.DeleteFunc(slices.Clone(l.rank.Files), func(f *File) bool { return f == other })
	if len(named) == 0 {
		return false
	}
	slices.SortFunc(named, func(a, b *File) int { return cmp.Compare(b.Total().Time.Total(), a.Total().Time.Total()) })
	kept := len(named) / 2
	for _, f := range named[kept:] {
		other.Ranks, other.Remote, other.Driver = max(other.Ranks, f.Ranks), other.Remote || f.Remote, f.Driver
		for name, c := range f.Calls {
			other.calls(name).Add(c)
		}
		delete(l.byName, f.Name)
	}
	l.rank.Files, l.byName[OtherFiles], l.lastFile = append(named[:kept], other), other, nil
	return true
}

// dropDetail forgets the sizes, the hints, the files of pending calls and the ranks waited for, and reports whether there were any.
func (l *rankLog) dropDetail() (changed bool) {
	for i, p := range l.rank.Pending {
		changed, l.rank.Pending[i].File = changed || p.File != OtherFiles, OtherFiles
	}
	for _, f := range l.rank.Files {
		changed, f.Hints = changed || f.Hints != nil, nil
		for _, c := range f.Calls {
			changed = changed || c.Sizes != nil || c.Late != nil || c.Slow != nil
			c.Sizes, c.Late, c.Slow = nil, nil, nil
		}
	}
	return changed
}

// foldCalls moves the cheapest kind of call into OtherCalls, and reports whether there was one.
func (l *rankLog) foldCalls() bool {
	f := l.file(OtherFiles)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(f.Calls)), func(name string) bool { return name == OtherCalls })
	if len(names) == 0 {
		return false
	}
	name := slices.MinFunc(names, func(a, b string) int { return cmp.Compare(f.Calls[a].Time.Total(), f.Calls[b].Time.Total()) })
	f.calls(OtherCalls).Add(f.Calls[name])
	delete(f.Calls, name)
	l.lastFile = nil
	return true
}
