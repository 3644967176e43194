//go:build ofi

package ofi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/wire"
)

// Most providers move only while they are polled, and not all have a way to sleep until a
// message comes. So the poller sleeps, for longer the less there is to do.
const (
	eagerPolls = 100
	idleSleep  = 5 * time.Millisecond // when this rank waits for nothing

	largestUnattended = 1 << 10                // a larger message may need polling to leave
	lastFramesTime    = 200 * time.Millisecond // between a peer's failure and its report
)

func (l *link) pollUntilStopped() {
	idle := time.NewTimer(idleSleep)
	defer idle.Stop()
	for backoff := newBackoff(0); ; {
		l.mutex.Lock()
		moved, waited := l.progress(), len(l.free) < sendSlots || l.sleepers.Load() > 0
		l.mutex.Unlock()
		switch {
		case moved:
			backoff = newBackoff(0)
			continue
		case waited:
			backoff.Pause()
			idle.Reset(0)
		default:
			idle.Reset(idleSleep)
		}
		select {
		case <-l.stop:
			return
		case <-l.alarm:
			backoff = newBackoff(0)
		case <-idle.C:
		}
	}
}

func newBackoff(yields int) await.Backoff {
	return await.Backoff{Yields: yields, Longest: time.Millisecond}
}

func (l *link) wakePoller() {
	select {
	case l.alarm <- struct{}{}:
	default:
	}
}

// Poll implements wire.Poller.
func (l *link) Poll() {
	if l.mutex.TryLock() {
		l.progress()
		l.mutex.Unlock()
	}
}

// Sleepers implements wire.Poller.
func (l *link) Sleepers(delta int) {
	if l.sleepers.Add(int32(delta)); delta > 0 {
		l.wakePoller()
	}
}

// progress reports whether any operation ended. The caller holds the mutex.
func (l *link) progress() bool {
	if l.endpoint == nil {
		return false
	}
	err := l.postReceives()
	count := 0
	if err == nil {
		count, err = l.endpoint.poll(l.ended)
	}
	if err != nil {
		for _, p := range l.peers {
			l.fail(p, fmt.Errorf("libfabric failed on rank %d: %w", l.job.Rank, err))
		}
	}
	for len(l.failing) > 0 && time.Since(l.failing[0].failedAt) > lastFramesTime {
		l.lose(l.failing[0])
		l.failing = l.failing[1:]
	}
	return count > 0
}

func (l *link) postReceives() error {
	for ; len(l.unposted) > 0; l.unposted = l.unposted[:len(l.unposted)-1] {
		if err := l.endpoint.receive(l.unposted[len(l.unposted)-1]); errors.Is(err, errBusy) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (l *link) ended(slot, bytes int, err error) {
	if slot < receiveSlots {
		// A failed receive names no sender. That sender's own completion or TCP connection tells.
		if err == nil {
			l.arrived(l.endpoint.slots[slot][:bytes])
		}
		l.unposted = append(l.unposted, slot)
		return
	}
	p := l.sentTo[slot]
	p.inFlight--
	l.free = append(l.free, slot)
	if err != nil {
		l.fail(p, fmt.Errorf("unreachable from rank %d over libfabric: %w", l.job.Rank, err))
	}
}

// arrived delivers a message, and those that overtook it.
func (l *link) arrived(message []byte) {
	if len(message) < envelopeSize || int64(binary.LittleEndian.Uint32(message)) >= int64(l.job.Topology.Size()) {
		return
	}
	p := l.peer(int(binary.LittleEndian.Uint32(message)))
	number, frame := binary.LittleEndian.Uint32(message[4:]), message[envelopeSize:]
	if number != p.received && !p.gone {
		if p.early == nil {
			p.early = map[uint32][]byte{}
		}
		p.early[number] = slices.Clone(frame)
		return
	}
	for more := true; more && !p.gone; frame, more = p.early[p.received] {
		delete(p.early, p.received)
		p.received++
		if err := l.deliver(p, frame); err != nil {
			p.failure = err
			l.lose(p)
		}
	}
}

func (l *link) deliver(p *peer, frame []byte) error {
	switch {
	case len(frame) == 0:
		return backend.ErrLeft
	case len(frame) < wire.HeaderSize:
		return errors.New("garbled frame")
	}
	return l.receiver.Deliver(p.rank, wire.Header(frame), frame[wire.HeaderSize:])
}

func (l *link) fail(p *peer, cause error) {
	if p.failure == nil {
		p.failure, p.failedAt = cause, time.Now()
		l.failing = append(l.failing, p)
	}
}

func (l *link) lose(p *peer) {
	if !p.gone {
		p.gone, p.early = true, nil
		l.receiver.Lost(p.rank, p.failure)
		l.monitors.HangUp(p.rank)
	}
}

// monitorEnds is the tcp.Receiver of the connections that monitor the peers.
type monitorEnds struct{ *link }

func (monitorEnds) Deliver(int, wire.Header, []byte) error {
	return errors.New("it sends frames over TCP, and this rank over libfabric; set one GOMPIO_PROVIDER")
}

func (l monitorEnds) Lost(rank int, cause error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.fail(l.peer(rank), cause)
}
