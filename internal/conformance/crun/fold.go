package crun

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A shape is C text with its numbers taken out. Statements of one shape fold into one whose
// numbers depend on the rank or on a loop's counter, which keeps programs short.
type shape struct {
	skeleton string // with hole in place of each number
	numbers  []int64
}

const hole = "\x00"

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return isDigit(c) || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// tokenLength measures a string literal, a word, a signed number or one other byte.
func tokenLength(text string) int {
	n := 1
	switch {
	case text[0] == '"':
		for ; text[n] != '"'; n++ {
			if text[n] == '\\' {
				n++
			}
		}
		n++
	case isWordByte(text[0]) || text[0] == '-':
		for n < len(text) && isWordByte(text[n]) {
			n++
		}
	}
	return n
}

func shapeOf(text string) (s shape) {
	var skeleton strings.Builder
	for text != "" {
		token := text[:tokenLength(text)]
		if text = text[len(token):]; isDigit(token[len(token)-1]) {
			if n, err := strconv.ParseInt(token, 10, 64); err == nil {
				token, s.numbers = hole, append(s.numbers, n)
			}
		}
		skeleton.WriteString(token)
	}
	s.skeleton = skeleton.String()
	return s
}

func (s shape) fill(number func(i int) string) string {
	var text strings.Builder
	for i, part := range strings.Split(s.skeleton, hole) {
		if text.WriteString(part); i < len(s.numbers) {
			text.WriteString(number(i))
		}
	}
	return text.String()
}

func linear(first, step int64, variable string) string {
	if step == 0 {
		return strconv.FormatInt(first, 10)
	}
	return choose(first == 0, "", fmt.Sprint(first, " + ")) + choose(step == 1, "", fmt.Sprint(step, " * ")) + variable
}

// progression reports whether values rise or fall by equal steps.
func progression(values []int64) (step int64, ok bool) {
	for i := 1; i < len(values); i++ {
		if step = values[1] - values[0]; values[i]-values[i-1] != step {
			return 0, false
		}
	}
	return step, true
}

// gap parts pieces of a line, and is where a long line may break.
const gap = "\v"

func pack(statements []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(statements), func(s string) bool { return s == "" }), gap)
}

// foldRanks merges the statements that each rank has for one step into a line.
func foldRanks(byRank [][]string) string {
	aligned := !slices.ContainsFunc(byRank, func(mine []string) bool { return len(mine) != len(byRank[0]) })
	column := func(take func([]string) string) (texts []string) {
		for _, mine := range byRank {
			texts = append(texts, take(mine))
		}
		return texts
	}
	if !aligned {
		return foldStatement(column(pack))
	}
	var folded []string
	for i := range byRank[0] {
		folded = append(folded, foldStatement(column(func(mine []string) string { return mine[i] })))
	}
	return pack(folded)
}

func foldStatement(byRank []string) string {
	var shapes []shape
	var separate []string
	if !slices.ContainsFunc(byRank, func(mine string) bool { return mine != byRank[0] }) {
		return byRank[0]
	}
	for rank, mine := range byRank {
		shapes = append(shapes, shapeOf(mine))
		separate = append(separate, choose(mine == "", "", fmt.Sprintf("if (rank == %d) { %s }", rank, mine)))
	}
	if slices.ContainsFunc(shapes, func(s shape) bool { return s.skeleton != shapes[0].skeleton }) {
		return pack(separate)
	}
	return shapes[0].fill(func(i int) string {
		var values []int64
		for _, s := range shapes {
			values = append(values, s.numbers[i])
		}
		if step, ok := progression(values); ok {
			return linear(values[0], step, "rank")
		}
		return "BY_RANK(" + join(values) + ")"
	})
}

const (
	longestLoopBody = 24
	fewestTurns     = 4
)

// foldLoops replaces repeats whose numbers move by equal steps with loops over the variable.
func foldLoops(lines []string, variable string) (folded []string) {
	shapes := make([]shape, len(lines))
	for i, line := range lines {
		shapes[i] = shapeOf(line)
	}
	for len(lines) > 0 {
		period, turns := 1, 1
		for p := 1; p <= longestLoopBody && turns == 1; p++ {
			if n := repeats(shapes, p); n >= fewestTurns {
				period, turns = p, n
			}
		}
		line := lines[0]
		if turns > 1 {
			line = loop(shapes, period, turns, variable)
		}
		folded, lines, shapes = append(folded, line), lines[period*turns:], shapes[period*turns:]
	}
	return folded
}

func repeats(shapes []shape, period int) int {
	for at := period; at < len(shapes); at++ {
		first, turn := shapes[at%period], int64(at/period)
		if shapes[at].skeleton != first.skeleton {
			return int(turn)
		}
		for i, n := range shapes[at].numbers {
			if step := shapes[at%period+period].numbers[i] - first.numbers[i]; n != first.numbers[i]+turn*step {
				return int(turn)
			}
		}
	}
	return len(shapes) / period
}

func loop(shapes []shape, period, turns int, variable string) string {
	var lines []string
	for at, first := range shapes[:period] {
		lines = append(lines, first.fill(func(i int) string {
			step := shapes[at+period].numbers[i] - first.numbers[i]
			if step == 0 {
				return linear(first.numbers[i], 0, "")
			}
			return "(" + linear(first.numbers[i], step, variable) + ")"
		}))
	}
	return fmt.Sprintf("for (long %[1]s = 0; %[1]s < %d; %[1]s++) {\n%[3]s}", variable, turns, indent(lines))
}

func indent(lines []string) string {
	return "    " + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n    ") + "\n"
}

func join[T int64 | string](values []T) string {
	return strings.Join(strings.Fields(strings.Trim(fmt.Sprint(values), "[]")), ", ")
}

// wrap breaks long lines at their gaps.
func wrap(text string) string {
	const width = 120
	var wrapped strings.Builder
	for line := range strings.Lines(text) {
		margin, column := line[:len(line)-len(strings.TrimLeft(line, " "))]+"    ", 0
		for piece := range strings.SplitSeq(line, gap) {
			separator := choose(column == 0, "", " ")
			if column > 0 && column+len(piece) >= width {
				separator, column = "\n"+margin, -1
			}
			wrapped.WriteString(separator + piece)
			column += len(separator) + len(piece)
		}
	}
	return wrapped.String()
}
