// Package generate makes random legal scenarios that lean to the edges, where libraries have
// their faults, and shrinks the ones that fail.
package generate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/suite"
)

// A Draft is one scenario as text, with what it means.
type Draft struct {
	*suite.Case
	Lines []string
}

// firstLine is the line of a draft's file that holds Lines[0].
const firstLine = 3

func file(name string, lines []string) string {
	return fmt.Sprintf("%s\nscenario %s\n  %s\n", scenario.Header, name, strings.Join(lines, "\n  "))
}

// Text is the draft as a scenario file.
func (d *Draft) Text() string { return file(d.Name, d.Lines) }

// draft gives the meaning of lines, or the index of a line that makes them illegal.
func draft(name string, lines []string) (d *Draft, offender int) {
	c, err := suite.Read("generated", file(name, lines))
	if located, ok := errors.AsType[*scenario.Error](err); ok {
		return nil, max(0, located.Line-firstLine)
	}
	if step := c.Prediction.Erroneous; step < len(c.Steps) {
		return nil, c.Steps[step].Line - firstLine
	}
	return &Draft{c, lines}, 0
}

// New makes scenario number index of a seed. The generator aims at legal calls, and the model
// strikes out those that miss.
func New(seed uint64, index int) *Draft {
	const mostStrikes = 8
	random := rand.New(rand.NewPCG(seed, uint64(index)))
	for {
		g := generator{Rand: random}
		g.scenario()
		for strikes := 0; strikes < mostStrikes && len(g.lines) > 0; strikes++ {
			d, offender := draft(fmt.Sprintf("fuzz/%d-%d", seed, index), g.lines)
			if d != nil {
				return d
			}
			if line := g.lines[offender]; strings.HasPrefix(line, "set_view") || strings.Contains(line, "&") {
				break // the lines after it would lose their point
			}
			g.lines = slices.Delete(g.lines, offender, offender+1)
		}
	}
}

type generator struct {
	*rand.Rand
	lines []string
	ranks int
	mode  string
	view  view
}

func (g *generator) say(format string, args ...any) {
	g.lines = append(g.lines, fmt.Sprintf(format, args...))
}

func (g *generator) percent(n int) bool { return g.IntN(100) < n }

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// small favours zero and one.
func (g *generator) small() int { return pick(g, 0, 0, 1, 1, 2, 3, 4, 5, 7, 9, 12) }

// byRank gives the same text for all ranks, or one for each.
func (g *generator) byRank(text func() string) string {
	if g.ranks == 1 || g.percent(40) {
		return text()
	}
	var alternatives []string
	for range g.ranks {
		alternatives = append(alternatives, text())
	}
	return "{" + strings.Join(alternatives, " | ") + "}"
}

func (g *generator) fileSize() int {
	return pick(g, 0, g.small(), 4*g.small(), 8*g.small(), 8*g.small(), 8*g.IntN(40), g.IntN(200))
}

func (g *generator) scenario() {
	g.ranks = pick(g, 1, 1, 2, 2, 3, 4)
	g.say("ranks %d", g.ranks)
	exists := g.percent(90)
	if exists {
		g.say("file %d", g.fileSize())
	}
	for range pick(g, 1, 1, 1, 2) {
		g.open(exists)
		for phase := range 1 + g.IntN(2) {
			if phase > 0 || g.percent(80) {
				g.setView()
			}
			for range 1 + g.IntN(4) {
				g.action()
			}
		}
		g.say("close")
		exists = true
	}
}

func (g *generator) open(exists bool) {
	g.mode, g.view = pick(g, "rdwr", "rdwr", "rdwr", "wronly", "rdonly"), view{etype: "byte", shared: true}
	extras := ""
	if !exists {
		g.mode, extras = "rdwr", pick(g, " create", " create excl")
	}
	if g.percent(30) {
		extras += " append"
	}
	for g.percent(30) {
		extras += pick(g, " cb_buffer_size=16", " cb_buffer_size=40", " cb_nodes=1", " cb_nodes=2",
			" romio_cb_write=enable romio_cb_read=enable", " romio_cb_write=disable romio_cb_read=disable",
			" romio_ds_write=disable romio_ds_read=disable", " romio_ds_write=enable romio_ds_read=enable",
			" ind_rd_buffer_size=24 ind_wr_buffer_size=24")
	}
	g.say("open %s%s", g.mode, extras)
	if g.percent(8) && !strings.Contains(extras, "cb_write=enable") { // a library may warn that it cannot have both
		g.say("set_atomicity 1")
	}
}

func (g *generator) action() {
	writable := g.mode != "rdonly"
	switch n := g.IntN(100); {
	case n < 70:
		g.access(writable && (g.mode == "wronly" || g.percent(50)))
	case n < 78:
		g.say("seek %d end", pick(g, 0, 0, -1, 2))
		g.say("get_position")
	case n < 82 && g.view.shared:
		g.say("seek_shared %d %s", pick(g, 0, 0, -1, 2), pick(g, "end", "end", "cur"))
		g.say("get_position_shared")
	case n < 88:
		g.say("get_byte_offset %d", g.small())
	case n < 94 && writable:
		g.say("barrier")
		g.say("%s %d", pick(g, "set_size", "preallocate"), g.fileSize())
		g.say("fence")
	default:
		g.say("%s", pick(g, "get_size", "get_position", "get_view"))
	}
}

func (g *generator) access(write bool) {
	suffix := pick(g, "", "_at", "_all", "_at_all")
	if g.view.shared && g.percent(35) {
		suffix = pick(g, "_shared", "_ordered")
	}
	collective := strings.HasSuffix(suffix, "_all") || suffix == "_ordered"
	call := map[bool]string{false: "read", true: "write"}[write] + suffix
	if collective && g.percent(15) {
		call += "_begin"
	} else if suffix != "_ordered" && g.percent(25) {
		call = "i" + call
	}
	alone := !collective && g.ranks > 1 && (suffix == "_shared" || g.percent(25))
	call = g.position(call, suffix, write && !alone && !g.view.disjoint)
	if alone {
		call = fmt.Sprintf("%d: %s", g.IntN(g.ranks), call)
	}
	if write && g.ranks > 1 {
		g.say("barrier")
	}
	g.transfer(call, write)
	if strings.Contains(suffix, "_shared") || suffix == "_ordered" {
		g.say("get_position_shared")
	} else if g.percent(70) {
		g.say("get_position")
	}
	if write && g.ranks > 1 {
		g.say("fence")
	}
}

// position seeks, or adds an offset to the call. Spaced ranks keep out of each other's way.
func (g *generator) position(call, suffix string, spaced bool) string {
	offset := g.byRank(func() string { return fmt.Sprint(g.small()) })
	if spaced && g.ranks > 1 {
		offset = fmt.Sprintf("%d+%d*%s", g.small(), mostEtypes, pick(g, "rank", "(size-1-rank)"))
	}
	switch {
	case strings.HasPrefix(suffix, "_at"):
		return call + " " + offset
	case suffix == "_shared" || suffix == "_ordered":
		if g.percent(60) {
			g.say("seek_shared %s", pick(g, fmt.Sprint(g.small()), "0 end", "-1 end", "-3 end"))
		}
	case spaced && g.ranks > 1 || g.percent(40):
		g.say("seek %s", offset)
	case g.percent(60):
		g.say("seek %d end", pick(g, 0, 0, -1, -2, 1))
	}
	return call
}

func (g *generator) transfer(call string, write bool) {
	buffer := func() string {
		text := g.byRank(func() string { return g.buffer(write) })
		if g.view.idle > 0 {
			text = g.exceptIdle(text, "0 "+g.view.etype)
		}
		return text
	}
	if (call[0] != 'i' || g.percent(70)) || write && !g.view.disjoint && g.ranks > 1 {
		g.say("%s %s", call, buffer())
		return
	}
	g.say("%s %s &a", call, buffer())
	if write && strings.Contains(call, "_at") {
		g.say("%s a", pick(g, "wait", "poll"))
		return
	}
	g.say("%s %s &b", call, buffer())
	g.say("%s b", pick(g, "wait", "poll"))
	g.say("wait a")
}
