package generate

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// simpler gives legal scenarios that are one edit smaller than d, the boldest edits first.
func (d *Draft) simpler() iter.Seq[*Draft] {
	return func(yield func(*Draft) bool) {
		seen := map[string]bool{}
		try := func(lines []string) bool {
			text := strings.Join(lines, "\n")
			if seen[text] || len(lines) == 0 {
				return true
			}
			seen[text] = true
			candidate, _ := draft(d.Name, lines)
			return candidate == nil || yield(candidate)
		}
		for n := len(d.Lines) - 1; n > 0; n = min(n-1, max(n/2, 3)) {
			for from := len(d.Lines) - n; from >= 0; from -= max(1, n/2) {
				if !try(slices.Delete(slices.Clone(d.Lines), from, from+n)) {
					return
				}
			}
		}
		for _, edit := range []func(string) []string{withoutBraces, plainerWords, unwrapped, smallerNumbers} {
			for i, line := range d.Lines {
				for _, edited := range edit(line) {
					if !try(slices.Replace(slices.Clone(d.Lines), i, i+1, edited)) {
						return
					}
				}
			}
		}
	}
}

// replacing gives line with each match in turn replaced by each of its substitutes.
func replacing(line string, pattern *regexp.Regexp, substitutes func(match string) []string) (edits []string) {
	for _, at := range pattern.FindAllStringIndex(line, -1) {
		for _, substitute := range substitutes(line[at[0]:at[1]]) {
			edits = append(edits, line[:at[0]]+substitute+line[at[1]:])
		}
	}
	return edits
}

var (
	braces      = regexp.MustCompile(`\{[^{}]*\}`)
	frills      = regexp.MustCompile(`\bi(read|write)|_begin|_all| \w+=\w+| append| excl| external32|^\d: |\+\d+\*rank`)
	constructor = regexp.MustCompile(`[a-z_]+\(`)
	digits      = regexp.MustCompile(`\b\d+\b`)
	typeName    = regexp.MustCompile(`\b(byte|short|int|long|double)\b`)
)

func withoutBraces(line string) []string {
	return replacing(line, braces, func(match string) []string { return strings.Split(match[1:len(match)-1], " | ") })
}

func plainerWords(line string) []string {
	return replacing(line, frills, func(match string) []string {
		if match[0] == 'i' {
			return []string{match[1:]}
		}
		return []string{""}
	})
}

// unwrapped replaces each constructor with a type inside it.
func unwrapped(line string) (edits []string) {
	starts := constructor.FindAllStringIndex(line, -1)
	for i, at := range starts {
		end := closing(line, at[1])
		inner := typeName.FindString(line[at[1]:end])
		if i+1 < len(starts) && starts[i+1][0] < end {
			inner = line[starts[i+1][0]:closing(line, starts[i+1][1])]
		}
		edits = append(edits, line[:at[0]]+inner+line[end:])
	}
	return edits
}

// closing finds the end of the bracket that was opened just before from.
func closing(line string, from int) int {
	for depth := 1; depth > 0; from++ {
		depth += map[byte]int{'(': 1, ')': -1}[line[from]]
	}
	return from
}

func smallerNumbers(line string) []string {
	return replacing(line, digits, func(match string) (smaller []string) {
		n, _ := strconv.Atoi(match)
		for _, m := range []int{0, 1, n / 2, n - 8, n - 4, n - 1} {
			if 0 <= m && m < n {
				smaller = append(smaller, fmt.Sprint(m))
			}
		}
		return smaller
	})
}
