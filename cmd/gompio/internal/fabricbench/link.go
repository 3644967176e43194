package fabricbench

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/group"
)

const (
	batches     = 7        // timed per figure; their median is reported
	windowDepth = 64       // messages in flight in a bandwidth test, as in osu_bw
	windowBytes = 64 << 20 // but no more data than this
	dataTag     = 1
	paceTag     = 2
)

// A link is one end of a measurement between two ranks. The lower rank leads: it keeps the
// time and tells the other how many repeats come next.
type link struct {
	c       *comm.Comm
	peer    int
	budget  time.Duration // roughly what one figure may take
	out, in []byte
}

func newLink(c *comm.Comm, largest int, budget time.Duration) *link {
	l := &link{c: c, budget: budget, out: make([]byte, largest), in: make([]byte, largest)}
	fillWithNoise(l.out)
	return l
}

func (l *link) leads() bool { return l.c.Rank() < l.peer }

// latency returns half the round trip of a message, in microseconds, at the leading end.
func (l *link) latency(ctx context.Context, size int) (float64, error) {
	first, second := l.send, l.receive
	if !l.leads() {
		first, second = second, first
	}
	seconds, err := l.time(ctx, func() error {
		if err := first(ctx, size); err != nil {
			return err
		}
		return second(ctx, size)
	})
	return seconds / 2 * 1e6, err
}

// bandwidth returns the MB/s of windows of messages, each window answered by one byte.
func (l *link) bandwidth(ctx context.Context, size, depth int) (float64, error) {
	depth = max(1, min(depth, windowBytes/size))
	var sends, receives []group.Message
	answer := l.receive
	if l.leads() {
		sends = slices.Repeat([]group.Message{{Peer: l.peer, Data: l.out[:size]}}, depth)
	} else {
		receives = slices.Repeat([]group.Message{{Peer: l.peer, Data: l.in[:size]}}, depth)
		answer = l.send
	}
	seconds, err := l.time(ctx, func() error {
		if err := (*group.Group)(l.c).Exchange(ctx, sends, receives); err != nil {
			return err
		}
		return answer(ctx, 1)
	})
	return float64(size*depth) / seconds / 1e6, err
}

func (l *link) send(ctx context.Context, size int) error {
	return l.c.Send(ctx, l.peer, dataTag, l.out[:size])
}

func (l *link) receive(ctx context.Context, size int) error {
	_, err := l.c.Recv(ctx, l.peer, dataTag, l.in[:size])
	return err
}

// time returns the seconds that one step takes. The first step opens the connection and is
// not counted; each batch is sized from the one before, so a slow link takes no longer.
func (l *link) time(ctx context.Context, step func() error) (float64, error) {
	const warmUps = 3
	var samples []float64
	repeats := 1
	for range warmUps + batches {
		var err error
		if repeats, err = l.agree(ctx, repeats); err != nil {
			return 0, err
		}
		start := time.Now()
		for range repeats {
			if err := step(); err != nil {
				return 0, err
			}
		}
		each := max(time.Since(start).Seconds()/float64(repeats), 1e-9)
		samples = append(samples, each)
		repeats = int(max(1, min(l.budget.Seconds()/batches/each, float64(repeats)*64)))
	}
	samples = samples[warmUps:]
	slices.Sort(samples)
	return samples[batches/2], nil
}

// agree returns the leader's number at both ends. Its echo tells the leader that the other is ready.
func (l *link) agree(ctx context.Context, repeats int) (int, error) {
	word := binary.LittleEndian.AppendUint64(nil, uint64(repeats))
	if l.leads() {
		if err := l.c.Send(ctx, l.peer, paceTag, word); err != nil {
			return 0, err
		}
	}
	_, err := l.c.Recv(ctx, l.peer, paceTag, word)
	if err == nil && !l.leads() {
		err = l.c.Send(ctx, l.peer, paceTag, word)
	}
	return int(binary.LittleEndian.Uint64(word)), err
}
