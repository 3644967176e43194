package fabricbench

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/group"
)

const (
	pairLatencyBytes   = 8
	pairBandwidthBytes = 256 << 10
	pairDepth          = 4
	slowFactor         = 4.0 // how far behind the good links a slow one is
	hostNameBytes      = 64
)

// A Pair is the speed between two ranks.
type Pair struct {
	Ranks    [2]int    `json:"ranks"`
	Hosts    [2]string `json:"hosts"`
	SameNode bool      `json:"same_node"`
	Speed
	Slow string `json:"slow,omitempty"` // how it differs from good links of its kind, if it is slow
}

// measurePairs measures disjoint pairs at once, so the time grows with the ranks and not with
// the pairs. Pairs of one round may crowd each other: a slow one gets a second try alone.
func measurePairs(ctx context.Context, l *link) ([]Pair, error) {
	var pairs []Pair
	for _, round := range disjointRounds(l.c.Size()) {
		if err := measureRound(ctx, l, round); err != nil {
			return nil, err
		}
		pairs = append(pairs, round...)
	}
	slices.SortFunc(pairs, func(a, b Pair) int { return slices.Compare(a.Ranks[:], b.Ranks[:]) })
	if err := locate(ctx, l.c, pairs); err != nil {
		return nil, err
	}
	markSlow(pairs)
	for i := range pairs {
		if pairs[i].Slow != "" {
			if err := measureRound(ctx, l, pairs[i:i+1]); err != nil {
				return nil, err
			}
		}
	}
	markSlow(pairs)
	return pairs, nil
}

// disjointRounds returns rounds in which each pair occurs once, and no rank twice in a round.
func disjointRounds(ranks int) [][]Pair {
	rounds := make([][]Pair, ranks)
	for a := range ranks {
		for b := a + 1; b < ranks; b++ {
			round := &rounds[(a+b)%ranks]
			*round = append(*round, Pair{Ranks: [2]int{a, b}})
		}
	}
	return rounds
}

// measureRound fills in the speeds, on every rank.
func measureRound(ctx context.Context, l *link, round []Pair) error {
	figures := make([]float64, 2*len(round))
	for i, pair := range round {
		if end := slices.Index(pair.Ranks[:], l.c.Rank()); end >= 0 {
			l.peer = pair.Ranks[1-end]
			speed, err := l.speed(ctx, min(pairLatencyBytes, len(l.out)), min(pairBandwidthBytes, len(l.out)), pairDepth)
			if err != nil {
				return err
			}
			if l.leads() {
				figures[2*i], figures[2*i+1] = speed.Microseconds, speed.MBPerSecond
			}
		}
	}
	err := comm.Allreduce(ctx, l.c, figures, comm.Max)
	for i := range round {
		round[i].Speed = Speed{figures[2*i], figures[2*i+1]}
	}
	return err
}

func locate(ctx context.Context, c *comm.Comm, pairs []Pair) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	mine, all := make([]byte, hostNameBytes), make([]byte, hostNameBytes*c.Size())
	copy(mine, host)
	if err := c.Allgather(ctx, mine, all); err != nil {
		return err
	}
	nodes := (*group.Group)(c).Nodes()
	for i := range pairs {
		pair := &pairs[i]
		pair.SameNode = nodes[pair.Ranks[0]] == nodes[pair.Ranks[1]]
		for end, rank := range pair.Ranks {
			pair.Hosts[end] = string(bytes.TrimRight(all[rank*hostNameBytes:][:hostNameBytes], "\x00"))
		}
	}
	return nil
}

// markSlow compares each pair with the good links of its kind, within nodes or between them.
func markSlow(pairs []Pair) {
	good := map[bool]Speed{true: goodSpeed(pairs, true), false: goodSpeed(pairs, false)}
	for i := range pairs {
		pair := &pairs[i]
		pair.Slow = ""
		rise, fall := pair.Microseconds/good[pair.SameNode].Microseconds, good[pair.SameNode].MBPerSecond/pair.MBPerSecond
		if fall > max(slowFactor, rise) {
			pair.Slow = fmt.Sprintf("1/%.0f of the bandwidth of a good link", fall)
		} else if rise > slowFactor {
			pair.Slow = fmt.Sprintf("%.0fx the latency of a good link", rise)
		}
	}
}

// goodSpeed is the better quartile, not the median: one bad cable of three nodes slows two
// thirds of the pairs.
func goodSpeed(pairs []Pair, sameNode bool) (good Speed) {
	kind := slices.DeleteFunc(slices.Clone(pairs), func(p Pair) bool { return p.SameNode != sameNode })
	if len(kind) == 0 {
		return good
	}
	slices.SortFunc(kind, func(a, b Pair) int { return cmp.Compare(a.Microseconds, b.Microseconds) })
	good.Microseconds = kind[len(kind)/4].Microseconds
	slices.SortFunc(kind, func(a, b Pair) int { return cmp.Compare(b.MBPerSecond, a.MBPerSecond) })
	good.MBPerSecond = kind[len(kind)/4].MBPerSecond
	return good
}
