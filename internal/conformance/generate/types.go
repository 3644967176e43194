package generate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/conformance/plaintype"
)

// A view is what the generator remembers of the last set_view.
type view struct {
	etype    string
	external bool
	shared   bool // the same on all ranks
	disjoint bool // no two ranks see the same byte
	idle     int  // one more than a rank whose filetype is empty
}

// exceptIdle gives text for all ranks but the idle one.
func (g *generator) exceptIdle(text, idle string) string {
	alternatives := slices.Repeat([]string{text}, g.ranks)
	alternatives[g.view.idle-1] = idle
	return "{" + strings.Join(alternatives, " | ") + "}"
}

func (g *generator) setView() {
	g.view = view{etype: pick(g, "byte", "byte", "int", "int", "int", "short", "double",
		"contiguous(3,short)", "resized(int,0,8)", "struct([1,1],[0,4],[short,int])")}
	datarep := ""
	if g.percent(10) {
		g.view, datarep = view{etype: pick(g, "int", "short", "double", "long"), external: true}, " external32"
	}
	displacement := fmt.Sprint(pick(g, 0, 0, 0, 8*g.small(), g.small(), 150))
	filetype := g.pattern(g.view.etype, pick(g, 0, 1, 1, 1, 2, 2, 3))
	switch n := g.IntN(100); {
	case g.ranks == 1 || n < 40:
		g.view.shared = true
	case n < 75:
		_, width := plaintype.Measure(filetype).Span(1)
		unit := plaintype.Measure(g.view.etype).Extent()
		width = (width + unit - 1) / unit * unit
		displacement += fmt.Sprintf("+%d*rank", width)
		filetype, g.view.disjoint = fmt.Sprintf("resized(%s,0,%d*size)", filetype, width), true
	default:
		filetype, g.view.disjoint = g.decomposition(), true
	}
	if g.view.disjoint && g.percent(20) {
		g.view.idle = 1 + g.IntN(g.ranks)
		filetype = g.exceptIdle(filetype, "contiguous(0,"+g.view.etype+")")
	}
	if g.mode == "rdonly" && g.percent(10) {
		filetype, g.view.idle = fmt.Sprintf("indexed_block(1,[0,1,1,%d],%s)", 1+g.IntN(3), g.view.etype), 0
	}
	g.say("set_view %s %s %s%s", displacement, g.view.etype, filetype, datarep)
}

// decomposition shares an array out among the ranks.
func (g *generator) decomposition() string {
	rows, order := 1+g.IntN(3), pick(g, "c", "fortran")
	if g.percent(50) {
		return fmt.Sprintf("subarray([%d,%[2]d*size+%d],[%d,%[2]d],[%[5]d,%[2]d*rank],%[6]s,%s)",
			rows+1, 1+g.IntN(2), g.IntN(2), rows, g.IntN(2), order, g.view.etype)
	}
	return fmt.Sprintf("darray(size,rank,[%d,%d],[none,%s],[1,size],%s,%s)",
		rows, g.ranks+g.IntN(6), pick(g, "block", "cyclic", "cyclic(2)"), order, g.view.etype)
}

// pattern wraps a type in that many constructors, keeping its data in ascending order.
func (g *generator) pattern(inner string, depth int) string {
	types := plaintype.Generator{IntN: g.IntN, Unit: int(plaintype.Measure(g.view.etype).Extent())}
	for range depth {
		inner = types.Wrap(inner)
	}
	return inner
}

// mostEtypes bounds the size of one access.
const mostEtypes = 12

// buffer gives a count and a memory type that hold a few etypes.
func (g *generator) buffer(write bool) string {
	n, etype := g.small(), g.view.etype
	switch {
	case write && etype == "long": // a pattern would not fit external32's 4 bytes
		return fmt.Sprintf("long[%d of %d*i-7]", n, 1+g.IntN(1<<20))
	case g.percent(60) || n == 0:
		return fmt.Sprintf("%d %s", n, etype)
	case etype == "byte" && n%2 == 0 && g.percent(50):
		return fmt.Sprintf("%d short", n/2)
	}
	extent := plaintype.Measure(etype).Extent()
	return pick(g,
		fmt.Sprintf("1 contiguous(%d,%s)", n, etype),
		fmt.Sprintf("1 vector(%d,1,2,%s)", n, etype),
		fmt.Sprintf("1 vector(%d,1,-1,%s)", n, etype),
		fmt.Sprintf("%d resized(%s,0,%d)", n, etype, 2*extent),
		fmt.Sprintf("%d hindexed([1],[%d],%s)", n, pick(g, -extent, extent), etype),
		fmt.Sprintf("%d indexed([1,0,1],[2,1,0],%s)", (n+1)/2, etype),
	)
}
