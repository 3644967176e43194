package picture

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

func request(ranks int, text string) Request {
	return Request{Text: text, Ranks: ranks, Nodes: 1, Columns: 32, Rows: 32}
}

func draw(t *testing.T, r Request) *Picture {
	t.Helper()
	p, err := New(t.Context(), r)
	require.NoError(t, err, r.Text)
	return p
}

// labels gives each row as the labels of its cells.
func labels(p *Picture) (rows []string) {
	for row := range p.rows() {
		var text string
		for _, cell := range row.Cells {
			text += cell.label()
		}
		rows = append(rows, text)
	}
	return rows
}

func TestCells(t *testing.T) {
	for _, c := range []struct {
		ranks int
		text  string
		want  string
	}{
		{1, "struct([1,2], [0,8], [int,double])", "0.0000"},
		{1, "resized(indexed([1,1], [3,-2], int), -16, 40)", "..0....0.."},
		{2, "4*rank int resized(int, 0, 12)", "01.01.01.01"},
		{2, "4*rank int vector(2,1,2,int)", "010X10X10X101"},
		{2, "12*rank int contiguous(2,int)", "00.11"},
		{2, "subarray([2,4], [2,2], [0,rank], c, double)", "0X1. 0X1."},
		{2, "subarray([4,2], [2,2], [2*rank,0], fortran, int)", "0011 0011"},
		{2, "16 int darray(2, rank, [2,2,3], [block,none,none], [2,1,1], c, int)", "000 000 111 111"},
		{2, "{0 | 4} int {indexed([],[],int) | int}", "1"},
		{1, "hindexed([2,1], [0,4], int)", "0X"},
		{1, "indexed([], [], int)", ""},
		{2, "\ufeffSET_VIEW\t4*Rank\u00a0MPI_INT resized(INT,0,8) Native => OK # pasted \r\n", "01010101"},
	} {
		assert.Equal(t, c.want, strings.Join(labels(draw(t, request(c.ranks, c.text))), " "), c.text)
	}
}

func TestBoundsAreThoseInTheFile(t *testing.T) {
	for datarep, want := range map[string][]int64{"native": {16, 32}, "external32": {8, 16}} {
		rank := draw(t, request(1, "0 long vector(2,1,3,long) "+datarep)).Ranks[0]
		assert.Equal(t, want, []int64{rank.Size, rank.Extent}, datarep)
	}
}

func randomView(random *rand.Rand) string {
	n := random.IntN
	text := []string{"byte", "short", "int"}[n(3)]
	for range 1 + n(2) {
		text = []string{
			fmt.Sprintf("vector(%d,%d,%d,%s)", n(5), 1+n(3), n(9)-2, text),
			fmt.Sprintf("hindexed([1,%d,1],[%d,%d+rank,%d],%s)", n(3), n(9), n(30), n(60), text),
			fmt.Sprintf("resized(%s,%d,%d)", text, n(5)-2, n(50)-4),
			fmt.Sprintf("subarray([5,%d],[%d,2],[rank,%d],c,%s)", 4+n(4), 1+n(2), n(3), text),
		}[n(4)]
	}
	return fmt.Sprintf("%d*rank+%d byte %s", n(20), n(9), text)
}

// accessors lists the ranks that access each byte, once for each time.
func accessors(t *testing.T, p *Picture) map[int64][]int {
	bytes := map[int64][]int{}
	for i, rank := range p.Ranks {
		expression, err := typeexpr.Parse(strings.Fields(p.Text)[2])
		require.NoError(t, err)
		tree, err := expression.Type(typeexpr.Vars{Rank: int64(i)})
		require.NoError(t, err)
		filetype, err := typeexpr.Build(tree)
		require.NoError(t, err)
		for tile := range p.Repeat {
			for offset, length := range filetype.Runs() {
				for at := range length {
					at += rank.Displacement + tile*rank.Extent + offset
					bytes[at] = append(bytes[at], i)
				}
			}
		}
	}
	return bytes
}

func tally(bytes map[int64][]int, r Range) (ranks []int, holes, overlaps int64) {
	ranks = []int{}
	for at := r.Start; at < r.End; at++ {
		if ranks = append(ranks, bytes[at]...); len(bytes[at]) == 0 {
			holes++
		} else if len(bytes[at]) > 1 {
			overlaps++
		}
	}
	slices.Sort(ranks)
	return slices.Compact(ranks), holes, overlaps
}

func TestRandomViewsMatchAByteByByteModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		r := request(1+random.IntN(4), randomView(random))
		r.Repeat, r.Columns, r.Rows = random.Int64N(4), 1+random.IntN(20), 1+random.IntN(8)
		p := draw(t, r)
		bytes := accessors(t, p)
		for at := range bytes {
			require.True(t, p.Span.holds(at), "%+v", r)
		}
		_, holes, overlaps := tally(bytes, p.Span)
		require.Equal(t, []int64{holes, overlaps}, []int64{p.Holes.Bytes, p.Overlaps.Bytes}, "%+v", r)
		for row := range p.rows() {
			require.LessOrEqual(t, len(row.Cells), r.Columns, "%+v", r)
			for i, cell := range row.Cells {
				start := row.Offset + int64(i)*p.CellBytes
				ranks, holes, overlaps := tally(bytes, Range{start, min(start+p.CellBytes, row.Offset+p.RowBytes)}.clip(p.Span))
				require.Equal(t, Cell{ranks, holes > 0, overlaps > 0, cell.Aggregator}, cell, "%+v at %d", r, start)
			}
		}
	}
}

func TestHugeViews(t *testing.T) {
	alone := draw(t, request(1, "vector(2^40, 1, 2, byte)"))
	assert.EqualValues(t, 1<<40-1, alone.Holes.Bytes)
	assert.False(t, alone.Sampled, "one rank's holes follow from its count")

	// The count of bytes is right here, so only the samples can show the fault.
	clashing := request(2, "0 byte resized(byte, 0, 2)")
	clashing.Repeat = 1 << 40
	p := draw(t, clashing)
	assert.Equal(t, Range{0, 1}, p.Overlaps.First[0])
	assert.Regexp(t, `(?s)overlaps  at least .*only samples`, p.Terminal(false))

	zoomed := request(2, "rank byte resized(byte, 0, 2)")
	zoomed.Repeat, zoomed.From, zoomed.To = 1<<40, new(int64(1<<39+1)), new(int64(1<<39+5))
	p = draw(t, zoomed)
	assert.Equal(t, []string{"1010"}, labels(p))
	assert.Contains(t, p.Terminal(false), "overlaps  none found")
}

func TestTallArrayShowsItsFirstFault(t *testing.T) {
	r := request(2, "subarray([10000,4], [{1235|8766},4], [1234*rank,0], c, int)")
	r.Rows = 2
	p := draw(t, r)
	assert.Equal(t, []string{"0000", "XXXX", "1111"}, labels(p))
	assert.EqualValues(t, 9997, p.SkippedRows)
}

func TestDomains(t *testing.T) {
	const view = "64*rank byte contiguous(64,byte) "
	blocks := request(4, view+"cb_nodes=2 cb_buffer_size=32")
	blocks.Nodes = 2
	d := draw(t, blocks).Domains
	assert.Equal(t, []int{0, 2}, d.Aggregators)
	assert.Equal(t, []Range{{0, 128}, {128, 256}}, d.Blocks)

	byFlags := request(4, view)
	byFlags.StripeSize, byFlags.StripeCount = 32, 2
	for _, r := range []Request{byFlags, request(4, view+"striping_unit=32 striping_factor=2")} {
		var aggregators []int
		for row := range draw(t, r).rows() {
			aggregators = append(aggregators, row.Cells[0].Aggregator)
		}
		assert.Equal(t, []int{0, 1, 0, 1, 0, 1, 0, 1}, aggregators)
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"0 int indexed([1,1],[2,0],int)": "set_view would fail on rank 0: the filetype's displacements decrease",
		"0 int short":                    "set_view would fail",
		"indexed([1,1],[2,0],int)":       "no file domains",
		"int cb_nodez=2":                 "cb_nodez",
	} {
		assert.Contains(t, draw(t, request(1, text)).Terminal(false), want)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "expected TYPE",
		"4 * rank int int":                "no blanks outside brackets",
		"vector(2,1,int)":                 "expected vector(count, length, stride, type)",
		"vector(2,1,2,int":                "not closed",
		"contiguous(0-rank,int)":          "rank 1",
		"0 integral int":                  "the etype",
		"current int int":                 "the offset",
		"0 int int xdr":                   "external32",
		"2^62 int int":                    "drawn only up to",
		"0 int resized(int,0,2^62)":       "drawn only up to",
		"vector(2^26,1,-2,byte)":          "only up to 2097152 pieces",
		"int striping_unit=64":            "stripe count",
		"int gompio_algorithm=vulcan":     "vulcan",
		strings.Repeat("dup(", 1<<15):     "longer than",
		strings.Repeat("{", 20) + "int}}": "not closed",
	} {
		_, err := New(t.Context(), request(2, text))
		assert.ErrorContains(t, err, want, "%.40s", text)
	}
	_, err := New(t.Context(), request(MaxRanks+1, "int"))
	assert.ErrorContains(t, err, "from 1 to 1024")
	outside := request(1, "int")
	outside.From = new(int64(4))
	_, err = New(t.Context(), outside)
	assert.ErrorContains(t, err, "holds none of the bytes [0, 4)")
}

func TestColourOnlyDecorates(t *testing.T) {
	p := draw(t, request(2, "subarray([2,4], [2,2], [0,rank], c, double) cb_buffer_size=32"))
	plain, coloured := p.Terminal(false), p.Terminal(true)
	assert.Contains(t, plain, " 0 |0 X 1 .   via rank 0\n32 |0 X 1 .   via rank 1\n")
	assert.NotEqual(t, plain, coloured)
	assert.Equal(t, plain, regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, ""))
}

// parseSVG returns the names of the elements and all the text.
func parseSVG(t *testing.T, svg string) (elements []string, text string) {
	t.Helper()
	var all strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return slices.Compact(slices.Sorted(slices.Values(elements))), all.String()
		}
		require.NoError(t, err)
		switch token := token.(type) {
		case xml.StartElement:
			elements = append(elements, token.Name.Local)
		case xml.CharData:
			all.Write(token)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	p := draw(t, request(1, "int <b>&amp;</b>=1 # </title><script>\"it's\"</script> \x1b[2J \xff"))
	elements, text := parseSVG(t, p.SVG())
	assert.Equal(t, []string{"path", "pattern", "rect", "svg", "text", "title"}, elements)
	assert.Contains(t, text, `<b>&amp;</b>=1 # </title><script>"it's"</script>`)
	assert.NotContains(t, draw(t, request(1, "int \x1bc=1")).Terminal(false), "\x1b")
}

func FuzzNew(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 8 {
		f.Add(randomView(random), uint8(random.Uint32()), random.Int64N(5))
	}
	f.Add("darray(size,rank,[2^20,2^20,9],[cyclic,block,none],[size,1,1],fortran,int) cb_nodes=2", uint8(2), int64(0))
	f.Add("2^59 byte hvector(2^20,3,2^30,long) external32 striping_unit=7 striping_factor=3", uint8(1), int64(3))
	f.Fuzz(func(t *testing.T, text string, ranks uint8, repeat int64) {
		p, err := New(t.Context(), Request{Text: text, Ranks: 1 + int(ranks%4), Nodes: 1, Columns: 8, Rows: 4, Repeat: repeat})
		if err == nil {
			parseSVG(t, p.SVG())
			require.Contains(t, p.Terminal(true), "overlaps")
			require.LessOrEqual(t, p.Holes.Bytes+p.Overlaps.Bytes, p.Span.size())
		}
	})
}
