// Package local is the provider whose ranks are goroutines of one process.
package local

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/wire"
)

// Name is the provider's name.
const Name = "local"

func init() {
	backend.Register(backend.Provider{
		Name:         Name,
		Description:  "goroutines in one process",
		Capabilities: backend.Capabilities{SharedMemory: true, Concurrent: true, Counters: true, FailureDetection: true},
		Join: func(context.Context, *backend.Job) (*backend.World, error) {
			return Worlds(1, nil)[0], nil
		},
	})
}

// job is what the ranks have in common.
type job struct {
	topology *backend.Topology
	links    []link

	mu          sync.Mutex
	departed    []backend.RankError
	segments    map[int64]segment
	lastSegment int64
}

// Worlds makes a job and returns each rank's part. If node is nil, all ranks share a node.
func Worlds(ranks int, node func(rank int) int) []*backend.World {
	if node == nil {
		node = func(int) int { return 0 }
	}
	j := &job{topology: backend.NewTopology(ranks, node), links: make([]link, ranks), segments: map[int64]segment{}}
	worlds := make([]*backend.World, ranks)
	for rank := range worlds {
		l := &j.links[rank]
		l.job, l.rank, l.endpoint = j, rank, wire.New(rank, j.topology)
		worlds[rank] = l.endpoint.StartInProcess(l)
		worlds[rank].Provider = Name
	}
	return worlds
}

// link hands frames straight to the other rank's endpoint, on the sender's goroutine.
type link struct {
	job      *job
	rank     int
	endpoint *wire.Endpoint
	cause    error // to be read once closed is true
	closed   atomic.Bool
}

func (l *link) Send(_ context.Context, peer int, header wire.Header, payload []byte) error {
	other := &l.job.links[peer]
	err := other.endpoint.Deliver(l.rank, header, payload)
	if other.closed.Load() {
		l.endpoint.Lost(peer, other.cause)
	}
	return err
}

func (l *link) FrameSize() int { return wire.MaxPayload }

// Poll and Sleepers have nothing to do. They let a waiter spin before it sleeps.
func (l *link) Poll()        {}
func (l *link) Sleepers(int) {}

func (l *link) Announce(reason []byte) { l.cause = wire.Departure(reason) }

func (l *link) Close() error {
	l.job.mu.Lock()
	l.job.departed = append(l.job.departed, backend.RankError{Rank: l.rank, Err: l.cause})
	l.job.mu.Unlock()
	l.closed.Store(true)
	for _, peer := range l.endpoint.Peers() {
		l.job.links[peer].endpoint.Lost(l.rank, l.cause)
	}
	return nil
}

func (l *link) Departed() []backend.RankError {
	l.job.mu.Lock()
	defer l.job.mu.Unlock()
	return l.job.departed
}

type segment struct {
	memory backend.Memory
	size   int
}

func (l *link) Create(size int) (backend.Memory, backend.Handle, func(), error) {
	j, memory := l.job, backend.HeapMemory(size)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lastSegment++
	number := j.lastSegment
	j.segments[number] = segment{memory, size}
	withdraw := func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.segments, number)
	}
	return memory, backend.Handle{number}, withdraw, nil
}

func (l *link) Open(handle backend.Handle, size int) (backend.Memory, error) {
	l.job.mu.Lock()
	defer l.job.mu.Unlock()
	s, found := l.job.segments[handle[0]]
	if !found || s.size != size {
		return nil, errors.New("the region is gone or has another size")
	}
	return s.memory, nil
}
