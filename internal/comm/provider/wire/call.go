package wire

import (
	"context"
	"encoding/binary"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/match"
)

const addressSize = 8

type step uint8

const (
	sending   step = iota // a send that has not begun
	offering              // a send that waits to be accepted
	streaming             // a send that was accepted
	receiving
	asking
	finished
)

// request is one message or question of a call. Endpoint.mu guards it while it is queued.
type request struct {
	call    *call
	rank    int // in the channel
	peer    *peer
	step    step
	data    []byte // what is left to send or fill
	size    int    // the length of the message that a receive matched
	token   uint64
	address uintptr // where the sender keeps the message, if it can be fetched
	owed    int     // credit to give back
}

// call is a set of requests that one goroutine waits for. That goroutine does all of their
// sending, so that a link's reader never has to.
type call struct {
	channel  *channel
	mode     backend.Mode
	tag      int32
	requests []request
	question frame
	answer   frame
	address  [addressSize]byte // the payload of an offer

	pending  atomic.Int64
	anyReady atomic.Bool
	ready    []*request // those that have something to send now
	spare    []*request
	asleep   bool
	woken    chan struct{}
	deadline time.Time // when a lost peer's grace ends
}

var spareCalls = sync.Pool{New: func() any { return &call{woken: make(chan struct{}, 1)} }}

func newCall(ch *channel, mode backend.Mode, tag int) *call {
	c := spareCalls.Get().(*call)
	c.channel, c.mode, c.tag = ch, mode, int32(tag)
	return c
}

func (c *call) add(step step, rank int, data []byte) {
	c.requests = append(c.requests, request{call: c, step: step, rank: rank, data: data})
}

func (c *call) release() {
	clear(c.requests)
	c.channel, c.requests, c.ready, c.deadline = nil, c.requests[:0], c.ready[:0], time.Time{}
	c.anyReady.Store(false)
	spareCalls.Put(c)
}

// wake, markReady and the three methods of request below need Endpoint.mu.
func (c *call) wake() {
	if c.asleep {
		c.asleep = false
		c.woken <- struct{}{}
	}
}

func (c *call) markReady(r *request) {
	c.ready = append(c.ready, r)
	c.anyReady.Store(true)
	c.wake()
}

func (r *request) finish() {
	r.step = finished
	if r.call.pending.Add(-1) == 0 {
		r.call.wake()
	}
}

func (r *request) consume(message []byte) {
	r.size = len(message)
	copy(r.data, message)
	r.peer.owed += len(message) + messageOverhead
	r.finish()
}

func (r *request) accept(offer arrival) {
	r.size, r.token, r.address = offer.size, offer.token, offer.address
	r.data = r.data[:min(offer.size, len(r.data))]
	r.call.markReady(r)
}

// run completes the call or, on an error, withdraws it, so that nothing touches its buffers afterwards.
func (c *call) run(ctx context.Context) error {
	if cause := c.channel.Revoked(); cause != nil {
		return cause
	}
	e := c.channel.endpoint
	c.pending.Store(int64(len(c.requests)))
	for i := range c.requests {
		c.begin(ctx, &c.requests[i])
	}
	err := c.wait(ctx)
	e.mu.Lock()
	for i := range c.requests {
		c.requests[i].settle()
	}
	e.mu.Unlock()
	for i := range c.requests {
		if r := &c.requests[i]; r.owed > 0 {
			e.send(ctx, r.peer.rank, frame{kind: kindCredit, value: int64(r.owed)}, nil)
		}
	}
	return err
}

func (r *request) settle() {
	p := r.peer
	if r.step != finished {
		ofThisCall := func(_ uint64, other *request) bool { return other.call == r.call }
		p.posted.Drop(func(_ match.Envelope, other *request) bool { return ofThisCall(0, other) })
		p.filling.Drop(ofThisCall)
		p.offered.Drop(ofThisCall)
	}
	if p.owed >= window/4 && p.gone == nil {
		r.owed, p.held, p.owed = p.owed, p.held-p.owed, 0
	}
}

// begin sends a request's first frame. One that cannot be sent stays pending, and wait finds out why.
func (c *call) begin(ctx context.Context, r *request) {
	e := c.channel.endpoint
	e.mu.Lock()
	p := e.peer(c.channel.worldRank(r.rank))
	r.peer = p
	first := c.enqueue(r)
	if first.kind == 0 && !p.greeted {
		first.kind = kindHello
	}
	p.greeted = true
	reachable, data := p.gone == nil, r.data
	e.mu.Unlock()
	switch {
	case !reachable || first.kind == 0:
	case first.kind == kindOffer:
		e.send(ctx, p.rank, first, c.addressOf(p.rank, data))
	case first.kind != kindEager:
		e.send(ctx, p.rank, first, nil)
	case e.send(ctx, p.rank, first, data):
		c.finishOwn(r)
	}
}

// addressOf tells only a peer that can use it where data lies.
func (c *call) addressOf(peer int, data []byte) []byte {
	if _, ok := c.channel.endpoint.linkTo(peer).(Fetcher); !ok {
		return nil
	}
	return binary.LittleEndian.AppendUint64(c.address[:0], uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data)))))
}

// finishOwn finishes a request that is in no queue.
func (c *call) finishOwn(r *request) {
	r.step = finished
	c.pending.Add(-1)
}

// enqueue returns the frame that starts the request, if there is one.
func (c *call) enqueue(r *request) frame {
	e, p := c.channel.endpoint, r.peer
	f := frame{channel: c.channel.id, tag: c.tag}
	switch r.step {
	case receiving:
		r.post(f.envelope())
		return frame{}
	case asking:
		f.kind, f.value = c.question.kind, c.question.value
	default:
		if cost := len(r.data) + messageOverhead; cost <= p.credit && len(r.data) <= min(eagerLimit, e.frameSize(p.rank)) {
			p.credit -= cost
			f.kind = kindEager
			return f
		}
		r.step, f.kind, f.value = offering, kindOffer, int64(len(r.data))
	}
	e.lastToken++
	r.token, f.token = e.lastToken, e.lastToken
	p.offered.Push(r.token, r)
	return f
}

func (r *request) post(envelope match.Envelope) {
	early, found := r.peer.unexpected.Take(envelope)
	switch {
	case !found:
		r.peer.posted.Push(envelope, r)
	case early.data == nil:
		r.accept(early)
	default:
		r.consume(*early.data)
		recycle(early.data)
	}
}
