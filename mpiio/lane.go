package mpiio

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gompio/gompio/fcoll"
	"github.com/gompio/gompio/internal/comm/group"
)

// pooledLanes is how many lanes a communicator keeps for later opens.
const pooledLanes = 8

// A lane is all that the ranks set up together for one open file: a private group, windows and
// a counter. That costs far more than opening the file, so a closed file's lane is used again.
type lane struct {
	group  *group.Group
	engine *fcoll.Engine
	// region and node are set when all ranks share memory.
	region *group.Region
	node   *nodeState
	// counter is nil if the transport has none. counted is the most that this rank saw it reach.
	counter group.Counter
	counted atomic.Int64
	// token differs between all opens.
	token uint64

	pool *lanePool
	busy bool
}

// nodeState lives in memory that all ranks share.
type nodeState struct {
	counter atomic.Int64
	_       [56]byte
	// tickets and serving make atomic accesses take turns where the file has no locks.
	tickets, serving group.Gate
}

func (n *nodeState) Add(_ context.Context, delta int64) (int64, error) {
	return n.counter.Add(delta) - delta, nil
}

func (n *nodeState) Close() error { return nil }

func newLane(ctx context.Context, parent *group.Group) (*lane, error) {
	g, err := parent.Dup(ctx)
	if err != nil {
		return nil, err
	}
	l := &lane{group: g, engine: fcoll.New(g)}
	if err := l.connect(ctx); err != nil {
		g.Revoke(err)
		return nil, errors.Join(err, l.free())
	}
	return l, nil
}

func (l *lane) connect(ctx context.Context) (err error) {
	token := []int64{rand.Int64()}
	if err := l.group.Allreduce(ctx, token, 1); err != nil {
		return err
	}
	l.token = uint64(token[0])
	for _, node := range l.group.Nodes() {
		if node != 0 {
			if l.counter, err = l.group.NewCounter(ctx); errors.Is(err, group.ErrNoCounter) {
				l.counter, err = nil, nil
			}
			return err
		}
	}
	if l.region, err = l.group.Share(ctx, int(unsafe.Sizeof(nodeState{}))); err != nil {
		return err
	}
	l.node = (*nodeState)(unsafe.Pointer(unsafe.SliceData(l.region.Bytes())))
	l.counter = l.node
	return nil
}

func (l *lane) free() error {
	errs := []error{l.engine.Close()}
	if l.counter != nil {
		errs = append(errs, l.counter.Close())
	}
	if l.region != nil {
		errs = append(errs, l.region.Close())
	}
	return errors.Join(append(errs, l.group.Free())...)
}

// release gives the lane back to its pool, or frees it if it has none.
func (l *lane) release() error {
	if l.pool != nil {
		l.pool.mutex.Lock()
		l.busy = false
		kept := !l.pool.closed
		l.pool.mutex.Unlock()
		if kept {
			return nil
		}
	}
	return l.free()
}

// A lanePool holds the lanes of one communicator, in the same order on every rank.
type lanePool struct {
	mutex  sync.Mutex
	lanes  []*lane
	closed bool
	// warned holds the warnings given so far, so that a loop of opens gives each once.
	warned sync.Map
}

type lanePoolKey struct{}

func poolOf(g *group.Group) *lanePool {
	return g.Attach(lanePoolKey{}, func() io.Closer { return new(lanePool) }).(*lanePool)
}

// propose returns the first lane from index on that is free on this rank. One past the last
// stands for a new lane.
func (p *lanePool) propose(index int64) int64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for index < int64(len(p.lanes)) && (p.lanes[index].busy || p.lanes[index].group.Err() != nil) {
		index++
	}
	return index
}

// acquire takes the first lane that is free on all ranks. b holds their first proposals.
func (p *lanePool) acquire(ctx context.Context, parent *assembly, b *ballot) (*lane, error) {
	for !b.rangeIsPoint() {
		b.setRange(p.propose(b.greatest()))
		if err := parent.reduce(ctx, callOpen, b.words[greatestValueWord:leastValueWord+1], 0); err != nil {
			return nil, err
		}
	}
	var l *lane
	if index := int(b.greatest()); index < len(p.lanes) {
		l = p.lanes[index]
	} else {
		var err error
		if l, err = newLane(ctx, parent.group); err != nil {
			parent.group.Revoke(err)
			return nil, parent.lost(callOpen, err)
		}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if l.pool == nil && len(p.lanes) < pooledLanes {
		l.pool, p.lanes = p, append(p.lanes, l)
	}
	l.busy = true
	l.token++
	return l, nil
}

// revokeIdleIfLost releases the ranks that got through an open's vote, which failed on this one,
// and now wait on a kept lane.
func (p *lanePool) revokeIdleIfLost(parent *group.Group) {
	cause := parent.Err()
	if cause == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, l := range p.lanes {
		if !l.busy {
			l.group.Revoke(cause)
		}
	}
}

// Close frees the idle lanes. Those of open files go when the files close.
func (p *lanePool) Close() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.closed = true
	var errs []error
	for _, l := range p.lanes {
		if !l.busy {
			errs = append(errs, l.free())
		}
	}
	return errors.Join(errs...)
}
