// Package report says where a profiled job's time went, and what to change.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gompio/gompio/internal/profile"
)

// A Report is the figures of one job and the findings on it. Its JSON is that of gompio report --json.
type Report struct {
	Findings []Finding `json:"findings"`
	Profile  Text      `json:"profile"`
	Command  Text      `json:"command"`
	Created  time.Time `json:"created"`
	Size     int       `json:"size"`
	// Partial says that the job had not ended, or that records of it are lost.
	Partial bool     `json:"partial"`
	Notes   []string `json:"notes"`
	// Elapsed runs from the first file call to the last record.
	Elapsed Seconds `json:"elapsed_seconds"`
	// Here and for a file, times are the mean of the ranks, and bytes their sum.
	Figures
	Ranks []Rank `json:"ranks"`
	Files []File `json:"files"`

	job     *profile.Job
	started time.Time
	files   []*file
	entries entries
}

// Figures add up some calls. Phases add up to InCalls.
type Figures struct {
	InCalls Seconds            `json:"seconds_in_calls"`
	Phases  map[string]Seconds `json:"seconds_by_phase"`
	Read    Bytes              `json:"bytes_read"`
	Written Bytes              `json:"bytes_written"`
}

// A Rank has the figures of one rank.
type Rank struct {
	Rank int  `json:"rank"`
	Host Text `json:"host"`
	Figures
}

// A File has the figures of one name.
type File struct {
	Name   Text          `json:"name"`
	Driver Text          `json:"driver"`
	Hints  map[Text]Text `json:"hints"`
	Figures
	Calls []Calls `json:"calls"`
}

// Calls has the figures of one kind of call on a file.
type Calls struct {
	Name  Text  `json:"name"`
	Count Count `json:"count"`
	Figures
}

// Moved returns the bytes of both directions.
func (f Figures) Moved() Bytes { return f.Read + f.Written }

func figuresOf(es entries, ranks int) Figures {
	f := Figures{Phases: map[string]Seconds{}}
	for phase, d := range es.sum().Time {
		mean := Seconds(ratio(seconds(d), ranks))
		f.Phases[profile.Phase(phase).String()], f.InCalls = mean, f.InCalls+mean
	}
	f.Read, f.Written = Bytes(es.where(entry.reads).sum().Bytes), Bytes(es.where(entry.writes).sum().Bytes)
	return f
}

func analyse(path string, job *profile.Job, damaged int) *Report {
	r := &Report{
		Profile: Text(path), Command: Text(job.Command), Created: job.Created, Size: job.Size,
		Notes: []string{}, Ranks: []Rank{}, Files: []File{}, job: job, files: gather(job),
	}
	ofRank := map[int]entries{}
	for _, f := range r.files {
		r.entries, r.Files = append(r.entries, f.entries...), append(r.Files, f.figures(len(job.Ranks)))
		for _, e := range f.entries {
			ofRank[e.rank] = append(ofRank[e.rank], e)
		}
	}
	for i, rank := range job.Ranks {
		if i == 0 || rank.Started.Before(r.started) {
			r.started = rank.Started
		}
		r.Ranks = append(r.Ranks, Rank{rank.Rank, Text(rank.Host), figuresOf(ofRank[rank.Rank], 1)})
	}
	for _, rank := range job.Ranks {
		r.Elapsed = max(r.Elapsed, r.startOf(rank)+seconds(rank.Elapsed))
	}
	r.Figures = figuresOf(r.entries, len(job.Ranks))
	r.noteGaps(damaged)
	r.Findings = r.find()
	return r
}

func (r *Report) startOf(rank *profile.Rank) Seconds { return seconds(rank.Started.Sub(r.started)) }

func (f *file) figures(ranks int) File {
	figures := File{Name: f.name, Driver: f.driver, Hints: map[Text]Text{}, Figures: figuresOf(f.entries, ranks)}
	for key, value := range f.hints {
		figures.Hints[Text(key)] = Text(value)
	}
	byCall := map[Text]entries{}
	for _, e := range f.entries {
		byCall[Text(e.call)] = append(byCall[Text(e.call)], e)
	}
	for _, name := range f.entries.calls() {
		es := byCall[name]
		figures.Calls = append(figures.Calls, Calls{name, Count(es.sum().Count), figuresOf(es, ranks)})
	}
	slices.SortStableFunc(figures.Calls, func(a, b Calls) int { return cmp.Compare(b.InCalls, a.InCalls) })
	return figures
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// noteGaps says what the figures leave out.
func (r *Report) noteGaps(damaged int) {
	job := r.job
	unfinished := len(job.Ranks) == 0 || slices.ContainsFunc(job.Ranks, func(rank *profile.Rank) bool { return rank.Partial })
	if r.Partial = unfinished || damaged > 0; unfinished {
		r.note("This profile is partial: the job was killed, is still running, or ended without MPI_Finalize.")
		r.notePending()
	}
	if damaged > 0 {
		r.note("This profile is damaged: it has lost the records of %s.", plural(damaged, "rank"))
	}
	if job.Stride > 1 {
		r.note("One rank in %d is recorded, and the figures are of those.", job.Stride)
	}
	if silent := job.Slots() - len(job.Ranks) - damaged; silent > 0 {
		r.note("%s recorded no file call.", plural(silent, "rank"))
	}
}

// notePending names the longest call that had not returned, and the ranks that it may have been waiting for.
func (r *Report) notePending() {
	var longest profile.Pending
	var inside, outside []int
	for _, rank := range r.job.Ranks {
		if len(rank.Pending) == 0 {
			outside = append(outside, rank.Rank)
		} else if inside = append(inside, rank.Rank); rank.Pending[0].Time > longest.Time {
			longest = rank.Pending[0]
		}
	}
	if longest.Time < time.Second/10 {
		return
	}
	r.note("Calls had not returned on %s, and are in no figure. The longest, %v on %v, had taken %v.",
		rankList(inside), Text(cmp.Or(longest.Call, "a read or write")), Text(longest.File), seconds(longest.Time))
	if len(outside) > 0 {
		r.note("No file call was under way on %s.", rankList(outside))
	}
}

// A Share is the time in one phase.
type Share struct {
	Key, Label string
	Time       Seconds
	Percent    Percent
}

var phaseLabels = [profile.Phases]string{
	profile.IO: "read and write", profile.Sync: "sync", profile.OpenClose: "open and close",
	profile.Copy: "copy and plan", profile.Exchange: "exchange", profile.Wait: "wait",
}

// Shares lists the phases.
func (f Figures) Shares() (shares []Share) {
	for phase := range profile.Phases {
		spent := f.Phases[phase.String()]
		shares = append(shares, Share{phase.String(), phaseLabels[phase], spent, percent(spent, f.InCalls)})
	}
	return shares
}

// Summary is the report's first sentences.
func (r *Report) Summary() string {
	return fmt.Sprintf("%s wrote %v and read %v. Of the %v from the first file call on, a rank spent %v in MPI-IO (%v).",
		plural(r.Size, "rank"), r.Written, r.Read, r.Elapsed, r.InCalls, percent(r.InCalls, r.Elapsed))
}

// listedFiles is how many files the text and the page show.
const listedFiles = 6

// Costliest returns the files to show, and Unlisted the number of the others.
func (r *Report) Costliest() []File { return r.Files[:min(len(r.Files), listedFiles)] }

// Unlisted is the counterpart of Costliest.
func (r *Report) Unlisted() int { return len(r.Files) - len(r.Costliest()) }
