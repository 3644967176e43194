package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/gompio/gompio/internal/comm/backend"
)

// arrival is a message, or an offer of one, that no receive has matched yet.
type arrival struct {
	size    int
	token   uint64
	address uintptr
	data    *[]byte // nil for an offer
}

// Deliver takes a frame from a link. It never blocks, never sends, and keeps no reference to
// payload. An error means that the frame was malformed.
func (e *Endpoint) Deliver(from int, header Header, payload []byte) error {
	if from < 0 || from >= e.topology.Size() {
		return fmt.Errorf("frame from rank %d, which is not in the job", from)
	}
	f := header.frame()
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.peers[from]
	if p == nil {
		p = e.peer(from)
		e.tellRevocations(p)
	}
	if err := e.handle(p, f, payload); err != nil {
		return fmt.Errorf("malformed frame of kind %d: %w", f.kind, err)
	}
	return nil
}

func (e *Endpoint) handle(p *peer, f frame, payload []byte) error {
	switch f.kind {
	case kindEager:
		return p.onEager(f, payload)
	case kindOffer:
		return p.onOffer(f, payload)
	case kindAccept:
		return p.onAccept(f)
	case kindData:
		return p.onData(f, payload)
	case kindCredit:
		return p.onCredit(f)
	case kindAnswer, kindRefusal:
		p.onAnswer(f)
	case kindGoodbye:
		e.markGone(p, Departure(payload))
	case kindHello:
	case kindRevoke:
		return e.onRevoke(f, payload)
	case kindAdd, kindPosition:
		e.sendLater(p, e.answer(f), nil)
	default:
		return errors.New("no such kind")
	}
	return nil
}

func (p *peer) onEager(f frame, payload []byte) error {
	if len(payload) > eagerLimit || p.held+len(payload)+messageOverhead > window {
		return errors.New("more than the sender's credit")
	}
	p.held += len(payload) + messageOverhead
	if r, ok := p.posted.Take(f.envelope()); ok {
		r.consume(payload)
	} else {
		p.unexpected.Push(f.envelope(), arrival{size: len(payload), data: copyOf(payload)})
	}
	return nil
}

func (p *peer) onOffer(f frame, payload []byte) error {
	if f.value < 0 || f.value > math.MaxInt {
		return errors.New("impossible length")
	}
	offer := arrival{size: int(f.value), token: f.token}
	if len(payload) == addressSize {
		offer.address = uintptr(binary.LittleEndian.Uint64(payload))
	}
	if r, ok := p.posted.Take(f.envelope()); ok {
		r.accept(offer)
	} else {
		p.unexpected.Push(f.envelope(), offer)
	}
	return nil
}

// onAccept, like the other replies, is ignored if the call that it answers has given up.
func (p *peer) onAccept(f frame) error {
	r, ok := p.offered.Peek(f.token)
	if !ok || r.step != offering {
		return nil
	}
	if f.value < 0 || f.value > int64(len(r.data)) {
		return errors.New("accepts more than was offered")
	}
	p.offered.Take(f.token)
	r.data, r.step = r.data[:f.value], streaming
	r.call.markReady(r)
	return nil
}

func (p *peer) onData(f frame, payload []byte) error {
	r, ok := p.filling.Peek(f.token)
	if !ok {
		return nil
	}
	if len(payload) > len(r.data) {
		return errors.New("more data than was accepted")
	}
	if r.data = r.data[copy(r.data, payload):]; len(r.data) == 0 {
		p.filling.Take(f.token)
		r.finish()
	}
	return nil
}

func (p *peer) onCredit(f frame) error {
	if f.value < 0 || f.value > int64(window-p.credit) {
		return errors.New("more credit than was spent")
	}
	p.credit += int(f.value)
	return nil
}

func (p *peer) onAnswer(f frame) {
	if r, ok := p.offered.Peek(f.token); ok && r.step == asking {
		p.offered.Take(f.token)
		r.call.answer = f
		r.finish()
	}
}

func (e *Endpoint) onRevoke(f frame, reason []byte) error {
	if f.value < 0 || f.value >= int64(e.topology.Size()) || len(reason) > MaxReason {
		return errors.New("bad rank or reason")
	}
	cause := &backend.RankError{Rank: int(f.value), Err: errors.New(string(reason))}
	if ch := e.channels[f.channel]; ch != nil {
		ch.revoke(cause)
	} else if e.early[f.channel] == nil {
		e.early[f.channel] = cause
	}
	return nil
}

// answer serves a question about one of this rank's channels.
func (e *Endpoint) answer(question frame) frame {
	if ch := e.channels[question.channel]; ch != nil {
		if question.kind == kindPosition {
			return frame{kind: kindAnswer, token: question.token, value: int64(ch.position.Load())}
		}
		if old, open := ch.counters[question.tag]; open {
			ch.counters[question.tag] += question.value
			return frame{kind: kindAnswer, token: question.token, value: old}
		}
	}
	return frame{kind: kindRefusal, token: question.token}
}
