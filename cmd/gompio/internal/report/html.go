package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"

	"github.com/gompio/gompio/internal/profile"
)

//go:embed page.html
var pageSource string

// drawnRanks is the most rows that a chart has.
const drawnRanks = 32

// A box is a rectangle in percent of its row.
type box struct {
	Class, Title        string
	X, Y, Width, Height float64
}

// A chart has a row for each rank, over one axis.
type chart struct {
	Rows  []row
	Ticks []string
}

type row struct {
	Rank  int
	Total string
	Boxes []box
}

type histogram struct {
	Title, Class string
	Bars         []bar
}

// A bar is the calls of one size, with their share of all calls and of their time.
type bar struct {
	From                  Bytes
	Count                 Count
	Time                  Seconds
	CountShare, TimeShare Percent
}

type drawnFile struct {
	File
	Map        chart
	Histograms []histogram
}

// WriteHTML writes the report as a page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	var files []drawnFile
	for i, figures := range r.Costliest() {
		f := r.files[i]
		files = append(files, drawnFile{figures, f.drawMap(), slices.Concat(
			histogramOf("Writes", "written", f.entries.where(entry.writes), len(r.Ranks)),
			histogramOf("Reads", "read", f.entries.where(entry.reads), len(r.Ranks)),
		)})
	}
	return page.Execute(w, struct {
		*Report
		Timeline chart
		Drawn    []drawnFile
	}{r, r.drawTimeline(), files})
}

// sample returns the indices of the rows to draw, out of n: the first, the last and some between.
func sample(n int) (indices []int) {
	for i, rows := 0, min(n, drawnRanks); i < rows; i++ {
		indices = append(indices, i*(n-1)/max(rows-1, 1))
	}
	return indices
}

func ticks[T interface {
	number
	fmt.Stringer
}](end T) []string {
	return []string{"0", (end / 4).String(), (end / 2).String(), (end / 4 * 3).String(), end.String()}
}

// drawTimeline stacks the phases of each step, as high as their share of it.
func (r *Report) drawTimeline() chart {
	c := chart{Ticks: ticks(r.Elapsed)}
	for _, i := range sample(len(r.Ranks)) {
		rank := r.job.Ranks[i]
		start, step, line := r.startOf(rank), Seconds(rank.Timeline.Step)/1e9, row{Rank: rank.Rank, Total: r.Ranks[i].InCalls.String()}
		end := start + seconds(rank.Elapsed)
		place := func(b box, from, to Seconds) {
			b.X, b.Width = 100*ratio(from, r.Elapsed), 100*ratio(to-from, r.Elapsed)
			line.Boxes = append(line.Boxes, b)
		}
		stacked := map[int]float64{}
		for phase, amounts := range rank.Timeline.Rows {
			for k, amount := range amounts {
				spent, from := Seconds(amount)/1e9, start+Seconds(k)*step
				to := min(from+step, end)
				if height := min(100*ratio(spent, to-from), 100-stacked[k]); height >= 0.5 {
					stacked[k] += height
					title := fmt.Sprintf("%s: %v, from %v on", phaseLabels[phase], spent, from)
					place(box{Class: profile.Phase(phase).String(), Title: title, Y: 100 - stacked[k], Height: height}, from, to)
				}
			}
		}
		for _, p := range rank.Pending {
			place(box{Class: "pending", Title: "a call that had not returned", Height: 100}, end-seconds(p.Time), end)
		}
		c.Rows = append(c.Rows, line)
	}
	return c
}

// drawMap shows how much of each stretch of the file a rank wrote, above how much it read.
func (f *file) drawMap() (c chart) {
	var end float64
	var ranks []int
	for _, rank := range slices.Sorted(maps.Keys(f.records)) {
		m := f.records[rank].Map
		for _, amounts := range m.Rows {
			if len(amounts) > 0 {
				end = max(end, float64(len(amounts))*float64(m.Step))
			}
		}
		ranks = append(ranks, rank)
	}
	if end == 0 || f.name == profile.OtherFiles {
		return c
	}
	c.Ticks = ticks(Bytes(min(end, 1<<62)))
	for _, i := range sample(len(ranks)) {
		record := f.records[ranks[i]]
		m, line := record.Map, row{Rank: ranks[i], Total: Bytes(record.Total().Bytes).String()}
		band := 100.0
		if len(m.Rows[0]) > 0 && len(m.Rows[1]) > 0 {
			band = 50
		}
		for direction, class := range []string{"read", "written"} {
			for k, amount := range m.Rows[direction] {
				if amount > 0 {
					height, width := band*max(min(ratio(amount, m.Step), 1), 0.08), 100*ratio(m.Step, end)
					title := fmt.Sprintf("%v %s, from %v on", Bytes(amount), class, Bytes(int64(k)*m.Step))
					line.Boxes = append(line.Boxes, box{class, title, float64(k) * width, 100 - float64(direction)*(100-band) - height, width, height})
				}
			}
		}
		c.Rows = append(c.Rows, line)
	}
	return c
}

// histogramOf returns none if there are no calls.
func histogramOf(title, class string, es entries, ranks int) []histogram {
	sum, h := es.sum(), histogram{Title: title, Class: class}
	for _, b := range sum.Sizes {
		h.Bars = append(h.Bars, bar{Bytes(b.From), Count(b.Count), seconds(b.Time) / Seconds(ranks), percent(b.Count, sum.Count), percent(b.Time, sum.Time.Total())})
	}
	if len(h.Bars) == 0 {
		return nil
	}
	return []histogram{h}
}
