package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Text came from the job. It prints in quotes and with escapes if it has characters that could steer a terminal.
type Text string

func (t Text) String() string {
	if strings.ContainsFunc(string(t), func(r rune) bool { return !strconv.IsGraphic(r) || r == '\uFFFD' }) {
		return strconv.QuoteToGraphic(string(t))
	}
	return string(t)
}

// Seconds prints with three digits.
type Seconds float64

func seconds(d time.Duration) Seconds { return Seconds(d.Seconds()) }

func (s Seconds) String() string {
	unit := "s"
	switch {
	case s == 0:
		return "0"
	case s < 0.0009995:
		s, unit = s*1e6, "µs"
	case s < 0.9995:
		s, unit = s*1e3, "ms"
	case s >= 999.5:
		return fmt.Sprintf("%.0f s", float64(s))
	}
	return fmt.Sprintf("%.3g %s", float64(s), unit)
}

// Bytes prints in powers of 1024.
type Bytes int64

func (b Bytes) String() string {
	return strings.Replace(humanize.IBytes(uint64(max(b, 0))), ".0 ", " ", 1)
}

// A Count prints with commas.
type Count int64

func (c Count) String() string { return humanize.Comma(int64(c)) }

// A Percent prints as a whole number.
type Percent float64

func (p Percent) String() string { return fmt.Sprintf("%.0f%%", math.Abs(float64(p))) }

type number interface{ ~int | ~int64 | ~float64 }

// ratio is 0 where there is nothing to divide by.
func ratio[A, B number](a A, b B) float64 {
	if b <= 0 {
		return 0
	}
	return float64(a) / float64(b)
}

func percent[T number](part, whole T) Percent { return Percent(100 * ratio(part, whole)) }

func plural[T ~int | ~int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(Count(n), " ", noun)
}

// list names the first few items.
func list[T comparable](items []T) string {
	const most = 4
	var names []string
	for _, item := range items[:min(len(items), most)] {
		names = append(names, fmt.Sprint(item))
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-most)
	}
	return strings.Join(names, ", ")
}

func rankList(ranks []int) string {
	if len(ranks) == 1 {
		return "rank " + list(ranks)
	}
	return "ranks " + list(ranks)
}
