package mpiio

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// pickUp is how long a small request is left for its caller's Wait, before a worker takes it.
	pickUp = time.Millisecond
	// lingerings is how many such times a worker stays for more requests, since starting one costs
	// more than a small request does.
	lingerings = 4
	// handOffBytes is how much work is worth waking a worker at once.
	handOffBytes = 1 << 20
)

// independentWorkers bounds the threads that independent requests hold, over all files.
// Collectives cannot be held back like that, since other ranks wait for them.
var independentWorkers = make(chan struct{}, 64)

// A queue holds a file's nonblocking requests of one kind. Whoever waits for one runs it, and
// workers run those that nobody is waiting for. Collectives and independent requests have a queue
// each, so that the latter never wait for another rank.
type queue struct {
	file *File
	// ordered says that requests run one batch at a time, in the order in which they began.
	ordered bool
	// outstanding counts the requests that are not complete.
	outstanding atomic.Int64

	mutex      sync.Mutex
	head, tail *Request
	bytes      int64 // of the requests in the list
	posted     uint64
	// running counts the batches under way, and waiters those who would run the next themselves.
	running, waiters, workers int
	// due says that workers should take what is there.
	due, closed bool
	wake        chan struct{}
	// progress is closed when a batch ends. It is nil while nobody waits for that.
	progress chan struct{}
	batch    batch // the ordered runner's
}

// eager reports whether requests go to workers at once, which lets them overlap their latencies.
func (q *queue) eager() bool { return !q.ordered && !q.file.costs.Cached }

// post is called on the application's thread.
func (q *queue) post(r *Request) {
	q.outstanding.Add(1)
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if r.queue = q; q.head == nil {
		q.head = r
	} else {
		q.tail.next = r
	}
	q.tail = r
	q.posted++
	if q.bytes += r.op.transfer.Length; q.bytes >= handOffBytes || q.eager() {
		q.makeDue()
	}
	if q.workers == 0 || q.eager() && q.workers < q.file.costs.Depth {
		if q.workers++; q.wake == nil {
			q.wake = make(chan struct{}, 1)
		}
		q.file.private.group.Go(q.work)
	}
}

// handOff has the workers start on what is queued.
func (q *queue) handOff() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.makeDue()
}

func (q *queue) makeDue() {
	if q.head != nil && !q.due {
		q.due = true
		q.wakeWorker()
	}
}

func (q *queue) wakeWorker() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// close sends the workers away. The queue must be empty.
func (q *queue) close() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.closed = true
	q.wakeWorker()
}

func (q *queue) work() {
	ticker := time.NewTicker(pickUp)
	defer ticker.Stop()
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for idle := 0; q.head != nil || idle < lingerings && !q.closed && !q.eager(); {
		if q.mayWork() {
			q.runAsWorker()
			continue
		}
		head, posted := q.head, q.posted
		q.due = false
		q.mutex.Unlock()
		select {
		case <-q.wake:
			q.mutex.Lock()
		case <-ticker.C:
			q.mutex.Lock()
			q.due = q.due || head != nil && q.head == head
			if idle++; q.posted != posted {
				idle = 0
			}
		}
	}
	q.workers--
}

// mayWork reports whether a worker should run the head of the queue. It makes way for a waiter,
// since two threads would only queue at a page cache.
func (q *queue) mayWork() bool {
	return q.head != nil && (q.eager() || q.due && q.waiters == 0 && q.running == 0)
}

func (q *queue) runAsWorker() {
	if !q.ordered {
		q.mutex.Unlock()
		independentWorkers <- struct{}{}
		defer func() { <-independentWorkers }()
		q.mutex.Lock()
	}
	if q.mayWork() {
		q.run(q.head, true)
	}
}

// wait returns once r is complete, or all requests if r is nil. If ctx ends first they go on.
func (q *queue) wait(ctx context.Context, r *Request) (err error) {
	complete := func() bool { return r != nil && r.Finished() || q.outstanding.Load() == 0 }
	if complete() {
		return nil
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for !complete() {
		if err != nil {
			q.makeDue()
			return err
		}
		next := q.head
		if r != nil && !q.ordered {
			next = r
		}
		// A waiter that may have to leave early cannot take on what would go on without it.
		able := next == nil || ctx.Done() == nil || ctx.Done() == next.ctx.Done()
		if able && next != nil && !next.started && (!q.ordered || q.running == 0) {
			q.run(next, false)
		} else {
			err = q.sleep(ctx, able)
		}
	}
	return nil
}

// sleep waits for a batch to end. An able waiter runs the next one itself.
func (q *queue) sleep(ctx context.Context, able bool) error {
	if q.progress == nil {
		q.progress = make(chan struct{})
	}
	if able {
		q.waiters++
		defer func() { q.waiters-- }()
	} else {
		q.makeDue()
	}
	progress := q.progress
	q.mutex.Unlock()
	defer q.mutex.Lock()
	return q.file.private.group.Wait(ctx, progress)
}

// run completes r, and those that can go with it. It lets go of the mutex meanwhile.
func (q *queue) run(r *Request, background bool) {
	q.running++
	if r.op.background = background; q.ordered && q.file.private.group.Concurrent() {
		q.runTogether(r)
	} else {
		q.runAlone(r)
	}
	if q.running--; q.progress != nil {
		close(q.progress)
		q.progress = nil
	}
}

// runTogether leaves the requests in the list, until the ranks have agreed on how many to take.
func (q *queue) runTogether(first *Request) {
	f := q.file
	q.batch = f.gather(q.batch[:0], first)
	q.mutex.Unlock()
	f.group, f.background = f.groupFor(&first.op), first.op.background
	n := f.runTogether(first.ctx, q.batch)
	f.group, f.background = f.private.group, false
	clear(q.batch)
	q.mutex.Lock()
	for range n {
		r := q.head
		q.remove(r)
		q.complete(r)
	}
}

func (q *queue) runAlone(first *Request) {
	f := q.file
	ops := f.gather(make(batch, 0, usualBatch), first)
	if len(ops) > 1 && !f.worthJoining(ops, f.summarize(ops)) {
		ops = ops[:1]
	}
	requests := make([]*Request, 0, usualBatch)
	for r := first; len(requests) < len(ops); r = r.next {
		requests = append(requests, r)
	}
	for _, r := range requests {
		q.remove(r)
	}
	q.mutex.Unlock()
	if len(ops) == 1 || !f.moveJoinedAlone(first.ctx, ops) {
		for _, op := range ops {
			if op.err == nil {
				op.moved, op.err = f.runAlone(first.ctx, op)
			}
		}
	}
	q.mutex.Lock()
	for _, r := range requests {
		q.complete(r)
	}
}

func (q *queue) complete(r *Request) {
	r.complete()
	q.outstanding.Add(-1)
}

// remove takes r out of the list. One from the middle stays linked until the head has passed it.
func (q *queue) remove(r *Request) {
	r.started, q.bytes = true, q.bytes-r.op.transfer.Length
	for q.head != nil && q.head.started {
		q.head, q.head.next = q.head.next, nil
	}
	if q.head == nil {
		q.tail, q.due = nil, false
	}
}
