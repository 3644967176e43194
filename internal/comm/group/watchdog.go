package group

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/diag"
)

const (
	looksPerStall   = 4
	answerTime      = 2 * time.Second
	questionsAtOnce = 64
)

// watchdog names the ranks that a collective has long been waiting for. It looks at the rank's
// position from a timer, so a collective pays only for counting its entry and its exit.
type watchdog struct {
	group    *Group
	position *atomic.Uint64 // odd inside a collective
	awaited  atomic.Int64   // the peer of the last message, or -1
	armed    atomic.Bool
	life     context.Context
	end      context.CancelFunc

	mu    sync.Mutex
	ask   func(ctx context.Context, rank int) (uint64, error) // nil if the transport cannot
	timer *time.Timer
	seen  uint64
	looks int
}

func (w *watchdog) start(g *Group) {
	w.group, w.position = g, new(atomic.Uint64)
	w.awaited.Store(-1)
	w.life, w.end = context.WithCancel(context.Background())
	if positioner, ok := g.backend.(backend.Positioner); ok {
		w.position, w.ask = positioner.Position(), positioner.AskPosition
	}
	w.armed.Store(g.member.stallTime == 0 || g.Size() == 1) // It then never starts.
}

func (w *watchdog) useTree(ranks []vertex) {
	w.mu.Lock()
	defer w.mu.Unlock()
	position := &ranks[w.group.rank].position
	position.Store(w.position.Load())
	w.position = position
	w.ask = func(_ context.Context, rank int) (uint64, error) { return ranks[rank].position.Load(), nil }
}

func (w *watchdog) enter() {
	w.position.Add(1)
	if !w.armed.Load() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.arm()
	}
}

func (w *watchdog) exit() { w.position.Add(1) }

func (w *watchdog) arm() {
	w.armed.Store(true)
	interval := max(w.group.member.stallTime/looksPerStall, time.Millisecond)
	if w.timer == nil {
		w.timer = time.AfterFunc(interval, w.look)
	} else {
		w.timer.Reset(interval)
	}
}

// stop returns once the watchdog will no longer touch the tree or the backend.
func (w *watchdog) stop() {
	w.end()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
}

func (w *watchdog) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.life.Err() != nil {
		return
	}
	w.armed.Store(false) // Before the position is read, so that no entry goes unseen.
	position := w.position.Load()
	if position%2 == 0 {
		return
	}
	w.arm()
	if position != w.seen {
		w.seen, w.looks = position, 0
	} else if w.looks++; w.looks == looksPerStall {
		w.report()
	}
}

func (w *watchdog) report() {
	g := w.group
	if w.ask == nil {
		facts := []slog.Attr{slog.Int("rank", g.rank), slog.Duration("waited", g.member.stallTime)}
		if awaited := w.awaited.Load(); awaited >= 0 {
			facts = append(facts, slog.Int64("waiting_for", awaited))
		}
		diag.Warn("a collective call is stalled, and this transport cannot tell which rank is late", facts...)
		return
	}
	switch absent, lowest := w.absentRanks(); {
	case !lowest || w.life.Err() != nil || w.position.Load() != w.seen:
	case len(absent) > 0:
		backend.WarnAbsent("a collective call", g.member.stallTime, absent)
	default:
		diag.Warn("a collective call is stalled although all ranks have arrived", slog.Int("rank", g.rank),
			slog.Duration("waited", g.member.stallTime), slog.Int64("waiting_for", w.awaited.Load()))
	}
}

// absentRanks lists the ranks that have not reached this collective. It returns nothing if a lower
// rank waits there too, so that one rank asks everyone and one warning appears.
func (w *watchdog) absentRanks() (absent []int, lowest bool) {
	g := w.group
	positions := make(map[int]uint64)
	for rank := g.rank - 1; rank >= 0; rank-- {
		if positions[rank] = w.positionOf(rank); positions[rank] == w.seen {
			return nil, false
		}
	}
	above := make([]uint64, g.Size()-g.rank-1)
	var questions errgroup.Group
	questions.SetLimit(questionsAtOnce)
	for i := range above {
		questions.Go(func() error {
			above[i] = w.positionOf(g.rank + 1 + i)
			return nil
		})
	}
	_ = questions.Wait() // Silence is an answer, so there is no error.
	for rank := range g.Size() {
		if rank < g.rank && positions[rank] < w.seen || rank > g.rank && above[rank-g.rank-1] < w.seen {
			absent = append(absent, rank)
		}
	}
	return absent, true
}

// positionOf gives 0 for a rank that does not answer.
func (w *watchdog) positionOf(rank int) uint64 {
	ctx, cancel := context.WithTimeout(w.life, answerTime)
	defer cancel()
	position, err := w.ask(ctx, rank)
	if err != nil {
		return 0
	}
	return position
}
