//go:build ofi

package ofi

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/tcp"
	"github.com/gompio/gompio/internal/comm/provider/wire"
	"github.com/gompio/gompio/internal/diag"
)

// A message is the sender's rank and a sequence number, then a frame. Completions come in any
// order, hence the number. One with no frame is the sender's last.
const (
	envelopeSize = 8
	frameSize    = 128 << 10
	slotBytes    = envelopeSize + wire.HeaderSize + frameSize
	receiveSlots = 32
	sendSlots    = 32
	slotsPerPeer = 8 // so that a dead peer cannot keep them all
)

// link is a wire.Link and a wire.Poller.
type link struct {
	job      *backend.Job
	receiver tcp.Receiver
	monitors *tcp.Link

	sleepers atomic.Int32
	alarm    chan struct{} // wakes the poller
	stop     chan struct{}
	poller   sync.WaitGroup

	mutex    sync.Mutex // guards the rest
	endpoint *endpoint  // nil before it is open and after it is closed
	peers    map[int]*peer
	free     []int // send slots
	unposted []int // receive slots
	sentTo   [receiveSlots + sendSlots]*peer
	failing  []*peer
}

type peer struct {
	rank           int
	address        address
	resolved       bool
	sent, received uint32
	early          map[uint32][]byte // frames that overtook the next one
	inFlight       int
	failure        error // seen at failedAt, and reported once its last frames had time to arrive
	failedAt       time.Time
	gone           bool
}

func addressKey(rank int) string { return "ofi-address-" + strconv.Itoa(rank) }

// open is collective on the job.
func open(ctx context.Context, job *backend.Job, receiver tcp.Receiver) (wire.Link, error) {
	l := &link{job: job, receiver: receiver, peers: map[int]*peer{}, alarm: make(chan struct{}, 1), stop: make(chan struct{})}
	var err error
	if l.monitors, err = tcp.Listen(ctx, job, monitorEnds{l}); err != nil {
		return nil, err
	}
	// Only the job's ranks know the tag, so a stranger's message matches no receive.
	tag := sha256.Sum256(l.monitors.Secret())
	e, err := openEndpoint(l.monitors.Address().Addr(), receiveSlots+sendSlots, slotBytes, binary.LittleEndian.Uint64(tag[:]))
	var record []byte
	if err == nil {
		record = slices.Concat([]byte(e.provider()), []byte{0}, e.name())
		l.start(e)
	}
	if err = errors.Join(err, job.Store.Put(ctx, addressKey(job.Rank), append([]byte{version}, record...)), job.Store.Barrier(ctx)); err != nil {
		return nil, fmt.Errorf("ofi: %w", errors.Join(err, l.Close()))
	}
	diag.Explain("opened libfabric", slog.Int("rank", job.Rank), slog.String("provider", e.provider()), slog.String("domain", e.domain()))
	return l, nil
}

// version changes whenever the record or the envelope does.
const version = 1

func (l *link) start(e *endpoint) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.endpoint = e
	for slot := range receiveSlots {
		l.unposted = append(l.unposted, slot)
	}
	for slot := range sendSlots {
		l.free = append(l.free, receiveSlots+slot)
	}
	l.poller.Go(l.pollUntilStopped)
}

func (l *link) peer(rank int) *peer {
	p := l.peers[rank]
	if p == nil {
		p = &peer{rank: rank}
		l.peers[rank] = p
	}
	return p
}

// FrameSize implements wire.Link.
func (*link) FrameSize() int { return frameSize }

// Send implements wire.Link.
func (l *link) Send(ctx context.Context, rank int, header wire.Header, payload []byte) error {
	return l.send(ctx, rank, header[:], payload)
}

func (l *link) send(ctx context.Context, rank int, header, payload []byte) error {
	p, err := l.reach(ctx, rank)
	if err != nil {
		return err
	}
	for backoff := newBackoff(eagerPolls); ; backoff.Pause() {
		l.mutex.Lock()
		err := l.trySend(p, header, payload)
		l.mutex.Unlock()
		switch {
		case !errors.Is(err, errBusy):
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
	}
}

// reach opens the TCP connection to a rank and resolves its address, the first time.
func (l *link) reach(ctx context.Context, rank int) (*peer, error) {
	l.mutex.Lock()
	p := l.peer(rank)
	resolved := p.resolved
	l.mutex.Unlock()
	if resolved {
		return p, nil
	}
	record, err := l.job.Store.Get(context.WithoutCancel(ctx), addressKey(rank))
	if err == nil {
		err = l.monitors.Connect(ctx, rank)
	}
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err == nil && !p.resolved && l.endpoint != nil {
		err = l.resolve(p, record)
	}
	if err != nil {
		l.fail(p, err)
	}
	return p, nil
}

func (l *link) resolve(p *peer, record []byte) (err error) {
	name, same := bytes.CutPrefix(record, slices.Concat([]byte{version}, []byte(l.endpoint.provider()), []byte{0}))
	if !same {
		return fmt.Errorf("it did not open libfabric's provider %s, as rank %d did; set FI_PROVIDER", l.endpoint.provider(), l.job.Rank)
	}
	p.address, err = l.endpoint.resolve(name)
	p.resolved = err == nil
	return err
}

// trySend returns errBusy if it should be called again.
func (l *link) trySend(p *peer, header, payload []byte) error {
	switch {
	case p.gone:
		return p.failure
	case l.endpoint == nil:
		return errClosed
	case p.failure != nil || len(l.free) == 0 || p.inFlight == slotsPerPeer:
		l.progress()
		return errBusy
	}
	slot := l.free[len(l.free)-1]
	message := binary.LittleEndian.AppendUint64(l.endpoint.slots[slot][:0], uint64(p.sent)<<32|uint64(l.job.Rank))
	message = append(append(message, header...), payload...)
	if err := l.endpoint.send(slot, len(message), p.address); err != nil {
		if !errors.Is(err, errBusy) {
			l.fail(p, fmt.Errorf("fi_tsend: %w", err))
		}
		l.progress()
		return errBusy
	}
	l.free, l.sentTo[slot] = l.free[:len(l.free)-1], p
	p.sent++
	p.inFlight++
	if len(message) > largestUnattended {
		l.wakePoller()
	}
	return nil
}

var errClosed = errors.New("the libfabric endpoint is closed")

// Close implements wire.Link. A peer cuts the TCP connection when it has had our last message.
func (l *link) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), l.monitors.Timeout())
	defer cancel()
	l.Sleepers(+1)
	for _, rank := range l.awaitingDelivery() {
		_ = l.send(ctx, rank, nil, nil) // a peer that is gone needs no last message
	}
	for backoff := newBackoff(0); ctx.Err() == nil && len(l.awaitingDelivery()) > 0; {
		backoff.Pause()
	}
	close(l.stop)
	l.poller.Wait()
	err := l.monitors.Close()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.endpoint != nil {
		l.endpoint.close()
		l.endpoint = nil
	}
	return err
}

func (l *link) awaitingDelivery() (ranks []int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for rank, p := range l.peers {
		if p.resolved && p.failure == nil {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}
