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

// fullRingNap is how often a sender that waits for room looks whether it should give up.
const fullRingNap = 50 * time.Millisecond

// link is one process's end of its node's rings. Processes are known by their place on the node.
type link struct {
	Segments
	endpoint *wire.Endpoint
	topology *backend.Topology
	policy   await.Policy
	place    int
	mates    []mate
	node     node

	lifeline    *os.File // the write end of a pipe, whose closing tells the others that this process is gone
	closed      atomic.Bool
	mayNotFetch atomic.Bool
	helpers     sync.WaitGroup

	mu       sync.Mutex
	departed []backend.RankError
}

// mate is another process of the node.
type mate struct {
	rank     int
	in       consumer
	out      atomic.Pointer[producer] // made on first use
	lifeline *os.File                 // the read end of its pipe
	gone     atomic.Pointer[backend.RankError]
}

func (l *link) FrameSize() int { return frameSize }

func (l *link) Send(ctx context.Context, peer int, header wire.Header, payload []byte) error {
	place := l.topology.Place(peer)
	out, desk := l.producer(place), &l.node.desks[place]
	out.Lock()
	defer out.Unlock()
	if !out.tryPut(&header, payload) {
		if err := l.putWhenThereIsRoom(ctx, place, &header, payload); err != nil {
			return err
		}
	}
	if header.Urgent() || desk.sleepers.Load() > 0 {
		l.policy.Advance(&desk.bell, 1)
	}
	return nil
}

func (l *link) producer(place int) *producer {
	out := &l.mates[place].out
	if out.Load() == nil {
		l.node.senders(place)[l.place/64].Or(1 << (l.place % 64))
		out.CompareAndSwap(nil, &producer{ring: l.node.ring(l.place, place)})
	}
	return out.Load()
}

func (l *link) putWhenThereIsRoom(ctx context.Context, place int, header *wire.Header, payload []byte) error {
	out, pacer := l.mates[place].out.Load(), l.policy.Start(backend.Foreground)
	for !out.tryPut(header, payload) {
		l.Poll() // The other process may be waiting for room too.
		if pacer.Pause() {
			continue
		}
		if gone := l.mates[place].gone.Load(); gone != nil {
			return gone.Err
		}
		if l.closed.Load() {
			return os.ErrClosed
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		l.policy.Advance(&l.node.desks[place].bell, 1)
		l.policy.Sleep(&out.ring.consumed, out.consumed+1, fullRingNap, nil, nil)
	}
	return nil
}

// Fetch copies once where the rings copy twice. It needs the right to trace the other process,
// which Yama and some containers deny.
func (l *link) Fetch(peer int, address uintptr, buf []byte) bool {
	if l.mayNotFetch.Load() {
		return false
	}
	err := readProcess(int(l.node.desks[l.topology.Place(peer)].process.Load()), address, buf)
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
			if m := &l.mates[i*64+bits.TrailingZeros64(set)]; m.in.next() != nil {
				m.in.drain(l.endpoint, m.rank, l.policy)
			}
		}
	}
}

func (l *link) Sleepers(delta int) { l.node.desks[l.place].sleepers.Add(int32(delta)) }

// answerBell polls for a rank that is asleep or busy with other things.
func (l *link) answerBell() {
	bell := &l.node.desks[l.place].bell
	for rung := bell.Value(); !l.closed.Load(); rung = bell.Value() {
		l.Poll()
		l.policy.Sleep(bell, rung+1, time.Hour, nil, nil)
	}
}

// watch waits for a mate's end. Nothing is ever written to a lifeline, so the read returns only then.
func (l *link) watch(place int) {
	m := &l.mates[place]
	_, _ = m.lifeline.Read(make([]byte, 1))
	if l.closed.Load() {
		return
	}
	gone := backend.RankError{Rank: m.rank, Err: backend.ErrDied}
	if desk := &l.node.desks[place]; desk.left.Load() {
		gone.Err = wire.Departure(desk.reason[:min(desk.reasonLength.Load(), wire.MaxReason)])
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
	desk := &l.node.desks[l.place]
	desk.reasonLength.Store(uint32(copy(desk.reason[:], reason)))
}

func (l *link) Close() error {
	desk := &l.node.desks[l.place]
	l.closed.Store(true)
	desk.left.Store(true)
	l.policy.Advance(&desk.bell, 1)
	for i := range l.mates {
		l.mates[i].lifeline.Close() // Some are nil, which a File allows.
	}
	l.helpers.Wait()
	if l.lifeline == nil {
		return nil
	}
	return l.lifeline.Close()
}
