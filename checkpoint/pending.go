package checkpoint

import (
	"cmp"
	"context"
	"io"
	"sync"
	"syscall"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/mpiio"
)

// A save is one whose arguments have been checked.
type save interface {
	// sources returns the memory that write reads.
	sources() []*[]byte
	// write makes the draft. If staged, it copies the data and only starts the writes.
	write(ctx context.Context, j job, staged bool) error
	// finish syncs and publishes the draft, or discards it after a failure of write.
	finish(ctx context.Context, j job, failure error) (mpiio.Stats, error)
}

func (j job) run(ctx context.Context, s save) (mpiio.Stats, error) {
	return s.finish(ctx, j, s.write(ctx, j, false))
}

// runInTurn does not overtake a background save to the same name, whose older state would then win.
func (j job) runInTurn(ctx context.Context, s save) (mpiio.Stats, error) {
	q := queueOf(j.comm)
	q.mutex.Lock()
	earlier := q.latest[j.name]
	q.mutex.Unlock()
	if earlier != nil {
		if err := earlier.await(ctx); err != nil {
			j.group().Revoke(err)
			return mpiio.Stats{}, err
		}
	}
	return j.run(ctx, s)
}

// A queue runs the background saves of one communicator, in the order in which they began.
type queue struct {
	mutex  sync.Mutex
	last   *Pending
	latest map[string]*Pending // by name, those that have not ended
	spare  []byte
}

type queueKey struct{}

func queueOf(c *comm.Comm) *queue {
	return (*group.Group)(c).Attach(queueKey{}, func() io.Closer { return &queue{latest: map[string]*Pending{}} }).(*queue)
}

// Close is called when the communicator is freed. Saves that are under way go on, each with its own.
func (q *queue) Close() error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.spare = nil
	return nil
}

// snapshot points the sources at a copy. It reuses the last save's memory, since fresh pages cost
// several times the copying.
func (q *queue) snapshot(sources []*[]byte) []byte {
	const alignment = 64
	var total int
	for _, source := range sources {
		total += len(*source) + alignment
	}
	q.mutex.Lock()
	memory := q.spare
	q.spare = nil
	q.mutex.Unlock()
	if len(memory) < total || len(memory)/2 > total {
		memory = make([]byte, total+total/16) // Lists grow, and pages that are not touched cost nothing.
		useHugePages(memory)
	}
	at := 0
	for _, source := range sources {
		*source = memory[at:][:copy(memory[at:], *source)]
		at += (len(*source) + alignment - 1) &^ (alignment - 1)
	}
	return memory
}

// Pending is a save that runs in the background.
type Pending struct {
	job     job
	queue   *queue
	earlier *Pending
	// rest is what remains to be done on the application's goroutine, if only that may communicate.
	rest     func(context.Context)
	done     chan struct{}
	withdraw func()
	stats    mpiio.Stats
	err      error
}

func (j job) start(ctx context.Context, s save) (*Pending, error) {
	g, q := j.group(), queueOf(j.comm)
	private, err := j.comm.Dup(ctx)
	if err != nil {
		return nil, j.lost(err)
	}
	j.comm = private
	j.workingFolder, _ = syscall.Getwd()
	p := &Pending{job: j, queue: q, done: make(chan struct{})}
	staged := !j.freeThreaded()
	var memory []byte
	if !staged {
		memory = q.snapshot(s.sources())
	} else if err := s.write(ctx, j, true); err != nil {
		_, err = s.finish(ctx, j, err)
		return nil, cmp.Or(err, private.Free())
	}
	q.mutex.Lock()
	p.earlier, q.last, q.latest[j.name] = q.last, p, p
	q.mutex.Unlock()
	p.withdraw = g.OnReturn(p.onReturn)
	if staged {
		p.rest = func(ctx context.Context) {
			p.stats, p.err = s.finish(ctx, j, nil)
			p.end(nil)
		}
		return p, nil
	}
	g.Go(func() {
		if p.earlier != nil {
			<-p.earlier.done
		}
		j.comm = (*comm.Comm)(j.group().Background())
		p.stats, p.err = j.run(ctx, s)
		p.end(memory)
	})
	return p, nil
}

func (p *Pending) end(memory []byte) {
	_ = p.job.comm.Free() // The ranks have agreed on the outcome, and this cannot change it.
	q := p.queue
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if p.earlier = nil; q.latest[p.job.name] == p {
		delete(q.latest, p.job.name)
	}
	if q.last == p {
		q.last = nil
	}
	if q.spare = memory; p.err == nil {
		p.withdraw()
	}
	close(p.done)
}

// await returns an error only if ctx ends before the save does.
func (p *Pending) await(ctx context.Context) error {
	if rest := p.rest; rest != nil {
		if p.rest = nil; p.earlier != nil {
			_ = p.earlier.await(ctx) // It too ends here, whatever ctx does.
		}
		rest(ctx)
	}
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	select { // If both have happened, the outcome counts.
	case <-p.done:
		return nil
	default:
		return p.job.fail(as(mpiio.ErrOther, context.Cause(ctx)))
	}
}

// Wait returns what [Save] would have, once the save has ended. It may be called again, though
// not from two goroutines at once. If ctx ends first, a save that completes by itself goes on,
// and any other fails and leaves the old checkpoint.
func (p *Pending) Wait(ctx context.Context) (mpiio.Stats, error) {
	if err := p.await(ctx); err != nil {
		return mpiio.Stats{}, err
	}
	p.withdraw()
	return p.stats, p.err
}

func (p *Pending) onReturn(ctx context.Context) error {
	if p.rest != nil && p.job.group().BodyFailed() {
		return nil // The other ranks may never come, and the run fails anyway.
	}
	_, err := p.Wait(ctx)
	return err
}
