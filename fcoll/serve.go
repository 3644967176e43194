package fcoll

import (
	"context"
	"sync"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/await"
)

// cachedHole bounds the time spent on finding holes, where requests cost little.
const cachedHole = 32 << 10

// server is an aggregator's I/O.
type server struct {
	// queue feeds workers that serve rounds beside the exchange. It is nil where that would not
	// pay, and the rank then serves between its other steps.
	queue   chan *step
	workers sync.WaitGroup

	mutex  sync.Mutex
	result Result // the failure at the least offset
	lost   error  // the group's
}

func (l *loop) startServer(ctx context.Context) {
	s := &l.server
	s.result, s.lost = Result{Reached: never}, nil
	rounds := l.end - l.first
	if rounds == 1 || !l.aggregates() || !l.servesBeside() {
		return
	}
	s.queue = make(chan *step, l.depth)
	for range min(int64(l.depth-2), rounds) {
		s.workers.Go(func() { l.work(ctx) })
	}
}

func (l *loop) work(ctx context.Context) {
	if !l.cached {
		defer await.WakePromptly()()
	}
	for s := range l.server.queue {
		if err := l.group.Background().Await(ctx, s.offered.gate, s.offered.target); err != nil {
			l.server.mutex.Lock()
			l.server.lost = err
			l.server.mutex.Unlock()
			return
		}
		l.serve(ctx, s)
	}
}

// stopServer waits for the rounds in the queue.
func (l *loop) stopServer() error {
	s := &l.server
	if s.queue != nil {
		defer l.counters.Waiting.AddSince(access.Now())
		close(s.queue)
		s.workers.Wait()
		s.queue = nil
	}
	return s.lost
}

func (l *loop) serveUnlessQueued(ctx context.Context, s *step) error {
	if l.server.queue != nil || !l.aggregates() {
		return nil
	}
	err := l.wait(ctx, s.offered)
	if err == nil {
		l.serve(ctx, s)
	}
	return err
}

// serve moves this aggregator's window to or from the file, and empties it.
func (l *loop) serve(ctx context.Context, s *step) {
	w, d := l.ownWindow(s), &l.domains
	w.held = never
	for i, pitch := w.lo/d.pitch(), d.pitch(); w.hi > 0 && i*pitch < w.hi && w.held == never; i++ {
		covered := bitmap{w.marks, l.grain}.coverage(max(w.lo, i*pitch), min(w.hi, (i+1)*pitch))
		if covered.Hi == 0 {
			continue
		}
		lo, _ := d.Segment(l.mine, s.round*d.perWindow+i)
		switch start := lo - i*pitch; {
		case l.server.failedBefore(start + covered.Lo):
			w.held = covered.Lo
		case l.transfer.Write:
			l.server.note(l.file.WriteWindow(ctx, w.data, start, covered))
		default:
			l.read(w, start, covered)
		}
	}
	w.empty(l.grain)
	l.group.Advance(s.served.gate, 1)
}

// smallestHole is the length from which skipping a hole beats reading it.
func (l *loop) smallestHole() int64 { return roundUp(max(l.requestBytes, cachedHole), 1<<l.grain) }

// read fetches the wanted bytes of a segment, and the small holes between them.
func (l *loop) read(w *window, start int64, wanted access.Coverage) {
	fetch := func(lo, hi int64) bool {
		got, err := l.file.ReadWindow(w.data[lo:hi], start+lo)
		if l.server.note(start+lo+got, err); lo+got < hi {
			w.held = lo + got
		}
		return w.held == never
	}
	lo, hi, hole := wanted.Lo, wanted.Lo, l.smallestHole()
	for from, to := range wanted.Runs() {
		if from-hi >= hole {
			if !fetch(lo, hi) {
				return
			}
			lo = from
		}
		hi = to
	}
	fetch(lo, hi)
}

func (s *server) note(reached int64, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err != nil && reached < s.result.Reached {
		s.result = Result{reached, err}
	}
}

// failedBefore reports whether offset lies past a failure, where no byte counts any more.
func (s *server) failedBefore(offset int64) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.result.Reached <= offset
}
