package shm

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/wire"
)

// layoutVersion changes whenever the layout of a node's memory does.
const layoutVersion = 1

// state is where the others reach one process.
type state struct {
	sleepers          atomic.Int32 // its goroutines that wait for a frame without polling
	left              atomic.Bool
	process, exitPipe atomic.Int64
	_                 [2*cacheLine - 24]byte
	doorbell          await.Gate
	_                 [2*cacheLine - 8]byte
	// reason says why the process left. It is read once the process is gone.
	reasonLength atomic.Uint32
	reason       [wire.MaxReason]byte
	_            [16*cacheLine - 4 - wire.MaxReason]byte
}

// node is the layout of a node's memory: a state for each process, for each a set of those that have
// sent to it, and a ring for each ordered pair. Pages that are never touched cost nothing.
type node struct {
	states []state
	sets   []atomic.Uint64
	rings  []ring
}

func setWords(processes int) int { return (processes + 63) / 64 }

func nodeOffsets(processes int) (sets, rings, end int) {
	sets = processes * int(unsafe.Sizeof(state{}))
	rings = (sets + 8*processes*setWords(processes) + pageSize - 1) &^ (pageSize - 1)
	return sets, rings, rings + processes*processes*int(unsafe.Sizeof(ring{}))
}

func nodeIn(memory []byte, processes int) node {
	sets, rings, _ := nodeOffsets(processes)
	return node{
		states: unsafe.Slice((*state)(unsafe.Pointer(&memory[0])), processes),
		sets:   unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(&memory[sets])), processes*setWords(processes)),
		rings:  unsafe.Slice((*ring)(unsafe.Pointer(&memory[rings])), processes*processes),
	}
}

func (n *node) ring(from, to int) *ring { return &n.rings[to*len(n.states)+from] }

func (n *node) senders(to int) []atomic.Uint64 {
	words := setWords(len(n.states))
	return n.sets[to*words:][:words]
}

// published is what a node's first process publishes for the others.
type published struct {
	Layout, Frames int64
	Handle         backend.Handle
}

// NewLink connects the caller to the other ranks of its node. It is collective on the whole job.
func NewLink(ctx context.Context, job *backend.Job, endpoint *wire.Endpoint) (wire.NodeLink, error) {
	ranks := job.Topology.NodeRanks(job.Rank)
	l := &link{
		endpoint: endpoint, topology: job.Topology, policy: await.NewPolicy(len(ranks), false),
		place: job.Topology.Place(job.Rank), peers: make([]peer, len(ranks)),
	}
	memory, withdraw, err := l.mapMemory(ctx, job.Store, ranks[0])
	if err != nil {
		return nil, fmt.Errorf("share memory on the node: %w", err)
	}
	defer withdraw()
	// Close does not unmap, since a goroutine that the program left behind may still be polling.
	runtime.AddCleanup(l, func(memory backend.Memory) { memory.Close() }, memory)
	l.node = nodeIn(memory.Bytes(), len(ranks))
	for place, rank := range ranks {
		l.peers[place].rank, l.peers[place].in.ring = rank, l.node.ring(place, l.place)
	}
	if err := l.openExitPipes(ctx, job.Store); err != nil {
		return nil, errors.Join(fmt.Errorf("watch the node's other ranks: %w", err), l.Close())
	}
	for place := range l.peers {
		if place != l.place {
			l.helpers.Go(func() { l.watch(place) })
		}
	}
	if len(ranks) > 1 {
		l.helpers.Go(l.serveDoorbell)
	}
	return l, nil
}

// mapMemory maps the node's memory. The others can do so until withdraw is called.
func (l *link) mapMemory(ctx context.Context, store backend.Store, first int) (memory backend.Memory, withdraw func(), err error) {
	_, _, size := nodeOffsets(len(l.peers))
	key := fmt.Sprint("gompio-shm-", first)
	switch {
	case len(l.peers) == 1:
		return backend.HeapMemory(size), func() {}, store.Barrier(ctx)
	case l.place != 0:
		memory, err = l.openPublished(ctx, store, key, size)
		return memory, func() {}, err
	}
	memory, handle, withdraw, err := l.Create(size)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := binary.Append(nil, binary.LittleEndian, published{layoutVersion, wire.Version, handle})
	if err == nil {
		err = store.Put(ctx, key, encoded)
	}
	if err == nil {
		err = store.Barrier(ctx)
	}
	if err != nil {
		withdraw()
		return nil, nil, errors.Join(err, memory.Close())
	}
	return memory, withdraw, nil
}

func (l *link) openPublished(ctx context.Context, store backend.Store, key string, size int) (backend.Memory, error) {
	if err := store.Barrier(ctx); err != nil {
		return nil, err
	}
	encoded, err := store.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	var i published
	if _, err := binary.Decode(encoded, binary.LittleEndian, &i); err != nil || i.Layout != layoutVersion || i.Frames != wire.Version {
		return nil, errors.New("the ranks run different versions of gompio")
	}
	return l.Open(i.Handle, size)
}

// openExitPipes gives each process the read end of a pipe whose only writer is another. The kernel
// closes that however the process ends.
func (l *link) openExitPipes(ctx context.Context, store backend.Store) error {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer readEnd.Close()
	l.exitPipe = writeEnd
	l.node.states[l.place].process.Store(int64(os.Getpid()))
	l.node.states[l.place].exitPipe.Store(int64(writeEnd.Fd()))
	if err := store.Barrier(ctx); err != nil {
		return err
	}
	for place := range l.peers {
		if state := &l.node.states[place]; place != l.place {
			path := descriptorPath(state.process.Load(), state.exitPipe.Load())
			if l.peers[place].exitPipe, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err != nil {
				return &backend.RankError{Rank: l.peers[place].rank, Err: err}
			}
		}
	}
	return store.Barrier(ctx)
}
