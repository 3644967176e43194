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

// pooledComms is how many fileComms a communicator keeps for later opens.
const pooledComms = 8

// A fileComm is all that the ranks set up together for one open file: a private communicator,
// windows and a counter. That costs far more than opening the file, so a closed file's fileComm is used again.
type fileComm struct {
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

	pool *commPool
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

func newFileComm(ctx context.Context, parent *group.Group) (*fileComm, error) {
	g, err := parent.Dup(ctx)
	if err != nil {
		return nil, err
	}
	c := &fileComm{group: g, engine: fcoll.New(g)}
	if err := c.connect(ctx); err != nil {
		g.Revoke(err)
		return nil, errors.Join(err, c.free())
	}
	return c, nil
}

func (c *fileComm) connect(ctx context.Context) (err error) {
	token := []int64{rand.Int64()}
	if err := c.group.Allreduce(ctx, token, 1); err != nil {
		return err
	}
	c.token = uint64(token[0])
	if c.group.Topology().NodeCount() > 1 {
		if c.counter, err = c.group.NewCounter(ctx); errors.Is(err, group.ErrNoCounter) {
			c.counter, err = nil, nil
		}
		return err
	}
	if c.region, err = c.group.Share(ctx, int(unsafe.Sizeof(nodeState{}))); err != nil {
		return err
	}
	c.node = (*nodeState)(unsafe.Pointer(unsafe.SliceData(c.region.Bytes())))
	c.counter = c.node
	return nil
}

func (c *fileComm) free() error {
	errs := []error{c.engine.Close()}
	if c.counter != nil {
		errs = append(errs, c.counter.Close())
	}
	if c.region != nil {
		errs = append(errs, c.region.Close())
	}
	return errors.Join(append(errs, c.group.Free())...)
}

// release gives the fileComm back to its pool, or frees it if it has none.
func (c *fileComm) release() error {
	if c.pool != nil {
		c.pool.mutex.Lock()
		c.busy = false
		kept := !c.pool.closed
		c.pool.mutex.Unlock()
		if kept {
			return nil
		}
	}
	return c.free()
}

// A commPool holds the fileComms of one communicator, in the same order on every rank.
type commPool struct {
	mutex  sync.Mutex
	comms  []*fileComm
	closed bool
	// warned holds the warnings given so far, so that a loop of opens gives each once.
	warned sync.Map
}

type commPoolKey struct{}

func poolOf(g *group.Group) *commPool {
	return g.Attach(commPoolKey{}, func() io.Closer { return new(commPool) }).(*commPool)
}

// firstFree returns the first fileComm from index on that is free on this rank. One past the last
// stands for a new fileComm.
func (p *commPool) firstFree(index int64) int64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for index < int64(len(p.comms)) && (p.comms[index].busy || p.comms[index].group.Err() != nil) {
		index++
	}
	return index
}

// acquire takes the first fileComm that is free on all ranks, given the first that each has free.
func (p *commPool) acquire(ctx context.Context, parent *agreement, free interval) (c *fileComm, err error) {
	for free.differs() {
		if free, err = parent.agreeOnValue(ctx, callOpen, nil, exactly(p.firstFree(free.greatest))); err != nil {
			return nil, err
		}
	}
	if index := int(free.greatest); index < len(p.comms) {
		c = p.comms[index]
	} else if c, err = newFileComm(ctx, parent.group); err != nil {
		parent.group.Revoke(err)
		return nil, parent.lost(callOpen, err)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if c.pool == nil && len(p.comms) < pooledComms {
		c.pool, p.comms = p, append(p.comms, c)
	}
	c.busy = true
	c.token++
	return c, nil
}

// revokeIdleIfLost releases the ranks that got through an open's agreement, which failed on this one,
// and now wait on a kept fileComm.
func (p *commPool) revokeIdleIfLost(parent *group.Group) {
	cause := parent.Err()
	if cause == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, c := range p.comms {
		if !c.busy {
			c.group.Revoke(cause)
		}
	}
}

// Close frees the idle fileComms. Those of open files go when the files close.
func (p *commPool) Close() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.closed = true
	var errs []error
	for _, c := range p.comms {
		if !c.busy {
			errs = append(errs, c.free())
		}
	}
	return errors.Join(errs...)
}
