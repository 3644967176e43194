package hint

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gompio/gompio/internal/access"
)

// A kind is a range of values, each of which is kept as a number.
type kind struct {
	values string
	parse  func(text string) (int64, bool)
	format func(value int64) string
}

const largestBuffer = 1 << 30

var (
	bufferSize = &kind{"a size from 1 to 1G", parseBuffer, decimal}
	stripeSize = &kind{"a size below 4G", sizeWithin(0, math.MaxUint32), decimal}
	positive   = &kind{"a whole number from 1", numberWithin(10, 1, math.MaxInt32), decimal}
	countOrAny = &kind{"a whole number from -1", numberWithin(10, -1, math.MaxInt32), decimal}
	permission = &kind{"an octal number up to 777", numberWithin(8, 0, 0o777), func(v int64) string {
		return "0" + strconv.FormatInt(v, 8)
	}}
	onOff = &kind{"true or false", parseSwitch, func(v int64) string { return strconv.FormatBool(v != 0) }}

	choice = &kind{"enable, disable or automatic", parseChoice, func(v int64) string { return access.Choice(v).String() }}

	// algorithmNames is in the order of access.Choice.
	algorithmNames = []string{"automatic", "two_phase", "independent"}
	algorithms     = &kind{"two_phase, independent or automatic", func(text string) (int64, bool) {
		i := slices.Index(algorithmNames, strings.ToLower(text))
		return int64(i), i >= 0
	}, func(v int64) string { return algorithmNames[v] }}

	hostList = &kind{"HOST:COUNT,... where either may be *", parseHostList, func(v int64) string {
		if v == everyRank {
			return "*:*"
		}
		return "*:" + decimal(v)
	}}
)

func decimal(value int64) string { return strconv.FormatInt(value, 10) }

func numberWithin(base int, least, most int64) func(string) (int64, bool) {
	return func(text string) (int64, bool) {
		n, err := strconv.ParseInt(text, base, 64)
		return n, err == nil && n >= least && n <= most
	}
}

var sizePattern = regexp.MustCompile(`^(?i)(\d+(?:\.\d+)?)\s*(?:([kmg])i?)?b?$`)

// sizeWithin reads 4096, 16M, 16MB, 16 MiB or 1.5g. Units are powers of 1024.
func sizeWithin(least, most int64) func(string) (int64, bool) {
	return func(text string) (int64, bool) {
		parts := sizePattern.FindStringSubmatch(text)
		if parts == nil || parts[2] == "" && strings.Contains(text, ".") {
			return 0, false
		}
		size, err := strconv.ParseFloat(parts[1], 64)
		if parts[2] != "" {
			size = math.Ldexp(size, 10*strings.Index(" kmg", strings.ToLower(parts[2])))
		}
		return int64(size), err == nil && size >= float64(least) && size <= float64(most)
	}
}

// parseBuffer takes all that ROMIO takes, and cuts it to the largest buffer.
func parseBuffer(text string) (int64, bool) {
	size, ok := sizeWithin(1, math.MaxInt32)(text)
	return min(size, largestBuffer), ok
}

func parseSwitch(text string) (int64, bool) {
	switch strings.ToLower(text) {
	case "true", "enable", "yes", "on", "1":
		return 1, true
	case "false", "disable", "no", "off", "0":
		return 0, true
	}
	return 0, false
}

func parseChoice(text string) (int64, bool) {
	if text = strings.ToLower(text); text == "automatic" || text == "auto" {
		return int64(access.Automatic), true
	}
	on, ok := parseSwitch(text)
	return int64(access.Disable) - on, ok
}

// A host list is kept as its count for any host, or as namedHosts if it names some.
const (
	everyRank  = math.MaxInt32
	namedHosts = -1
)

type hostCount struct {
	host  string
	count int64
}

func splitHostList(text string) (list []hostCount, ok bool) {
	for item := range strings.SplitSeq(text, ",") {
		host, count, counted := strings.Cut(item, ":")
		entry := hostCount{strings.TrimSpace(host), 1}
		if count = strings.TrimSpace(count); count == "*" {
			entry.count = everyRank
		} else if counted {
			if entry.count, ok = numberWithin(10, 0, everyRank)(count); !ok {
				return nil, false
			}
		}
		if entry.host == "" {
			return nil, false
		}
		list = append(list, entry)
	}
	return list, true
}

func parseHostList(text string) (int64, bool) {
	list, ok := splitHostList(text)
	if len(list) == 1 && list[0].host == "*" {
		return list[0].count, list[0].count > 0
	}
	return namedHosts, ok
}
