package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// coarsestSteps is how few steps a Series is left with before files lose their names.
const coarsestSteps = 16

// encode returns the rank's record in less than size bytes. It gives up detail to fit, but no totals.
func (r *Recorder) encode(size int) ([]byte, error) {
	for {
		line, err := json.Marshal(&r.rank)
		if err != nil || len(line) < size-len(lineEnd) {
			return line, err
		}
		if !r.coarsenTo(coarsestSteps) && !r.foldFiles() && !r.coarsenTo(1) && !r.dropDetail() {
			return nil, fmt.Errorf("a rank's record takes %d bytes, and there is room for %d", len(line), size)
		}
	}
}

// coarsenTo halves each Series that has more than so many steps, and reports whether one did.
func (r *Recorder) coarsenTo(limit int) (changed bool) {
	for _, f := range r.rank.Files {
		if f.Map.longest() > limit {
			f.Map.coarsen()
			changed = true
		}
	}
	if !changed && r.rank.Timeline.longest() > limit {
		r.rank.Timeline.coarsen()
		changed = true
	}
	return changed
}

// foldFiles moves the cheaper half of the named files into OtherFiles, and reports whether there were any.
func (r *Recorder) foldFiles() bool {
	other := cmp.Or(r.byName[OtherFiles], &File{Name: OtherFiles, Calls: map[string]*Calls{}})
	named := slices.DeleteFunc(slices.Clone(r.rank.Files), func(f *File) bool { return f == other })
	if len(named) == 0 {
		return false
	}
	slices.SortFunc(named, func(a, b *File) int { return cmp.Compare(b.Total().Time.Total(), a.Total().Time.Total()) })
	kept := len(named) / 2
	for _, f := range named[kept:] {
		for name, c := range f.Calls {
			other.calls(name).Add(c)
		}
		delete(r.byName, f.Name)
	}
	r.rank.Files, r.byName[OtherFiles], r.lastFile = append(named[:kept], other), other, nil
	return true
}

// dropDetail forgets the sizes, the hints and the ranks waited for, and reports whether there were any.
func (r *Recorder) dropDetail() (changed bool) {
	for _, f := range r.rank.Files {
		changed, f.Hints = changed || f.Hints != nil, nil
		for _, c := range f.Calls {
			changed = changed || c.Sizes != nil || c.Late != nil || c.Slow != nil
			c.Sizes, c.Late, c.Slow = nil, nil, nil
		}
	}
	return changed
}
