package fabricbench

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gompio/gompio/comm"
)

// mailboxes is a transport whose receives take as long as delay says.
type mailboxes struct {
	rank  int
	boxes [][]chan []byte // by receiver, then sender
	delay func(from, to, bytes int) time.Duration
}

func (m mailboxes) Rank() int { return m.rank }
func (m mailboxes) Size() int { return len(m.boxes) }

func (m mailboxes) Send(to, _ int, data []byte) error {
	m.boxes[to][m.rank] <- slices.Clone(data)
	return nil
}

func (m mailboxes) Recv(from, _ int, buf []byte) error {
	copy(buf, <-m.boxes[m.rank][from])
	time.Sleep(m.delay(from, m.rank, len(buf)))
	return nil
}

// measured runs on a simulated clock, so the figures are exact however busy the machine is.
func measured(t *testing.T, ranks int, options Options, delay func(from, to, bytes int) time.Duration) *Report {
	reports := make([]*Report, ranks)
	synctest.Test(t, func(t *testing.T) {
		boxes := make([][]chan []byte, ranks)
		for to := range boxes {
			for range ranks {
				boxes[to] = append(boxes[to], make(chan []byte))
			}
		}
		var all errgroup.Group
		for rank := range ranks {
			all.Go(func() error {
				c, err := comm.New(mailboxes{rank, boxes, delay})
				if err == nil {
					reports[rank], err = Run(t.Context(), c, options)
				}
				return err
			})
		}
		require.NoError(t, all.Wait())
	})
	return reports[0]
}

// healthy has a latency of 10 µs and carries 1000 MB/s.
func healthy(_, _, bytes int) time.Duration { return 10*time.Microsecond + time.Duration(bytes) }

func TestFiguresOfAKnownLink(t *testing.T) {
	report := measured(t, 3, Options{Largest: 256 << 10, Budget: time.Millisecond}, healthy)
	require.Len(t, report.Sizes, 19)
	assert.InDelta(t, 1000, report.Sizes[18].MBPerSecond, 100)
	assert.InDelta(t, 262, report.Sizes[18].Microseconds-report.Sizes[0].Microseconds, 20)
	assert.Contains(t, report.String(), "# no cliff")
}

func TestCliffIsFlagged(t *testing.T) {
	report := measured(t, 2, Options{Largest: 64 << 10, Budget: time.Millisecond}, func(from, to, bytes int) time.Duration {
		if bytes >= 16<<10 {
			return 5 * healthy(from, to, bytes)
		}
		return healthy(from, to, bytes)
	})
	for _, size := range report.Sizes {
		assert.Equal(t, size.Bytes == 16<<10, size.Cliff != "", "%d bytes", size.Bytes)
	}
	assert.Contains(t, report.String(), "# cliff between 8192 and 16384 bytes")
}

func TestSlowLinkIsNamed(t *testing.T) {
	for finding, extra := range map[string]func(bytes int) time.Duration{
		"the latency":   func(int) time.Duration { return 200 * time.Microsecond },
		"the bandwidth": func(bytes int) time.Duration { return 10 * time.Duration(bytes) },
	} {
		options := Options{Largest: 256 << 10, Budget: time.Millisecond, AllPairs: true}
		report := measured(t, 5, options, func(from, to, bytes int) time.Duration {
			if min(from, to) == 1 && max(from, to) == 3 {
				return healthy(from, to, bytes) + extra(bytes)
			}
			return healthy(from, to, bytes)
		})
		require.Len(t, report.Pairs, 10)
		for _, pair := range report.Pairs {
			assert.Equal(t, pair.Ranks == [2]int{1, 3}, pair.Slow != "", "%v", pair)
		}
		assert.Regexp(t, `# slow link between rank 1 \(.*\) and rank 3 \(.*\): .* `+finding, report.String())
	}
}

func TestNetworkLinksAreNotHeldToSharedMemory(t *testing.T) {
	pairs := []Pair{{SameNode: true, Speed: Speed{0.5, 9000}}, {Speed: Speed{30, 1000}}, {Speed: Speed{40, 900}}}
	markSlow(pairs)
	assert.Empty(t, pairs[0].Slow+pairs[1].Slow+pairs[2].Slow)
}

func TestOneRankIsRefused(t *testing.T) {
	err := comm.RunLocal(t.Context(), 1, func(ctx context.Context, c *comm.Comm) error {
		_, err := Run(ctx, c, Options{Largest: 1, Budget: time.Millisecond})
		return err
	})
	assert.ErrorContains(t, err, "at least 2 ranks")
}
