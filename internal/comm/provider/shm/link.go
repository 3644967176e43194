package shm

import (
	"context"
	"errors"
	"log/slog"
	"math/bits"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/wire"
	"github.com/gompio/gompio/internal/diag"
)

// fullRingSleep is how often a sender that waits for room looks whether it should give up.
const fullRingSleep = 50 * time.Millisecond

// link is one process's end of its node's rings. Processes are known by their place on the node.
type link struct {
	Segments
	endpoint *wire.Endpoint
	topology *backend.Topology
	policy   await.Policy
	place    int
	peers    []peer
	node     node

	exitPipe    *os.File // the write end of a pipe, whose closing tells the others that this process is gone
	closed      atomic.Bool
	mayNotFetch atomic.Bool
	helpers     sync.WaitGroup

	mu       sync.Mutex
	departed []backend.RankError
}

// peer is another process of the node.
type peer struct {
	rank     int
	in       consumer
	out      atomic.Pointer[producer] // made on first use
	exitPipe *os.File                 // the read end of its pipe
	gone     atomic.Pointer[backend.RankError]
}

func (l *link) FrameSize() int { return frameSize }

func (l *link) Send(ctx context.Context, peer int, header wire.Header, payload []byte) error {
	place := l.topology.Place(peer)
	out, state := l.producer(place), &l.node.states[place]
	out.Lock()
	defer out.Unlock()
	if !out.tryPut(&header, payload) {
		if err := l.putWhenThereIsRoom(ctx, place, &header, payload); err != nil {
			return err
		}
	}
	if header.Urgent() || state.sleepers.Load() > 0 {
		l.policy.Advance(&state.doorbell, 1)
	}
	return nil
}

func (l *link) producer(place int) *producer {
	out := &l.peers[place].out
	if out.Load() == nil {
		l.node.senders(place)[l.place/64].Or(1 << (l.place % 64))
		out.CompareAndSwap(nil, &producer{ring: l.node.ring(l.place, place)})
	}
	return out.Load()
}

func (l *link) putWhenThereIsRoom(ctx context.Context, place int, header *wire.Header, payload []byte) error {
	out, pacer := l.peers[place].out.Load(), l.policy.Start(backend.Foreground)
	for !out.tryPut(header, payload) {
		l.Poll() // The other process may be waiting for room too.
		if pacer.Pause() {
			continue
		}
		if gone := l.peers[place].gone.Load(); gone != nil {
			return gone.Err
		}
		if l.closed.Load() {
			return os.ErrClosed
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		l.policy.Advance(&l.node.states[place].doorbell, 1)
		l.policy.Sleep(&out.ring.consumed, out.consumed+1, fullRingSleep, nil, nil)
	}
	return nil
}

// Fetch copies once where the rings copy twice. It needs the right to trace the other process,
// which Yama and some containers deny.
func (l *link) Fetch(peer int, address uintptr, buf []byte) bool {
	if l.mayNotFetch.Load() {
		return false
	}
	err := readProcess(int(l.node.states[l.topology.Place(peer)].process.Load()), address, buf)
	if errors.Is(err, os.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		l.mayNotFetch.Store(true)
		diag.Explain("long messages on this node are copied twice", slog.String("why", err.Error()))
	}
	return err == nil
}

// Poll looks only at the rings that have ever been used, so the others cost no memory.
func (l *link) Poll() {
	senders := l.node.senders(l.place)
	for i := range senders {
		for set := senders[i].Load(); set != 0; set &= set - 1 {
			if m := &l.peers[i*64+bits.TrailingZeros64(set)]; m.in.next() != nil {
				m.in.drain(l.endpoint, m.rank, l.policy)
			}
		}
	}
}

func (l *link) Sleepers(delta int) { l.node.states[l.place].sleepers.Add(int32(delta)) }

// serveDoorbell polls for a rank that is asleep or busy with other things.
func (l *link) serveDoorbell() {
	doorbell := &l.node.states[l.place].doorbell
	for rung := doorbell.Value(); !l.closed.Load(); rung = doorbell.Value() {
		l.Poll()
		l.policy.Sleep(doorbell, rung+1, time.Hour, nil, nil)
	}
}

// watch waits for a peer's end. Nothing is ever written to an exit pipe, so the read returns only then.
func (l *link) watch(place int) {
	m := &l.peers[place]
	_, _ = m.exitPipe.Read(make([]byte, 1))
	if l.closed.Load() {
		return
	}
	gone := backend.RankError{Rank: m.rank, Err: backend.ErrDied}
	if state := &l.node.states[place]; state.left.Load() {
		gone.Err = wire.Departure(state.reason[:min(state.reasonLength.Load(), wire.MaxReason)])
	}
	l.Poll()
	m.gone.Store(&gone)
	l.mu.Lock()
	l.departed = append(l.departed, gone)
	l.mu.Unlock()
	l.endpoint.Lost(m.rank, gone.Err)
}

func (l *link) Departed() []backend.RankError {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.departed
}

func (l *link) Announce(reason []byte) {
	state := &l.node.states[l.place]
	state.reasonLength.Store(uint32(copy(state.reason[:], reason)))
}

func (l *link) Close() error {
	state := &l.node.states[l.place]
	l.closed.Store(true)
	state.left.Store(true)
	l.policy.Advance(&state.doorbell, 1)
	for i := range l.peers {
		l.peers[i].exitPipe.Close() // Some are nil, which a File allows.
	}
	l.helpers.Wait()
	if l.exitPipe == nil {
		return nil
	}
	return l.exitPipe.Close()
}
