package wire

import (
	"context"
	"encoding/binary"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gompio/gompio/internal/comm/backend"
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

// operation is one message or question of a call. Endpoint.mu guards it while it is queued.
type operation struct {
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

// call is a set of operations that one goroutine waits for. That goroutine does all of their
// sending, so that a link's reader never has to.
type call struct {
	channel  *channel
	mode     backend.Mode
	tag      int32
	ops      []operation
	question frame
	answer   frame
	address  [addressSize]byte // the payload of an offer

	pending  atomic.Int64
	hasChore atomic.Bool
	chores   []*operation // those that have something to send now
	doing    []*operation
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
	c.ops = append(c.ops, operation{call: c, step: step, rank: rank, data: data})
}

func (c *call) release() {
	clear(c.ops)
	c.channel, c.ops, c.chores, c.deadline = nil, c.ops[:0], c.chores[:0], time.Time{}
	c.hasChore.Store(false)
	spareCalls.Put(c)
}

// wake, hand and the three methods of operation below need Endpoint.mu.
func (c *call) wake() {
	if c.asleep {
		c.asleep = false
		c.woken <- struct{}{}
	}
}

func (c *call) hand(op *operation) {
	c.chores = append(c.chores, op)
	c.hasChore.Store(true)
	c.wake()
}

func (op *operation) finish() {
	op.step = finished
	if op.call.pending.Add(-1) == 0 {
		op.call.wake()
	}
}

func (op *operation) consume(message []byte) {
	op.size = len(message)
	copy(op.data, message)
	op.peer.owed += len(message) + messageOverhead
	op.finish()
}

func (op *operation) accept(offer arrival) {
	op.size, op.token, op.address = offer.size, offer.token, offer.address
	op.data = op.data[:min(offer.size, len(op.data))]
	op.call.hand(op)
}

// run completes the call or, on an error, withdraws it, so that nothing touches its buffers afterwards.
func (c *call) run(ctx context.Context) error {
	if cause := c.channel.Revoked(); cause != nil {
		return cause
	}
	e := c.channel.endpoint
	c.pending.Store(int64(len(c.ops)))
	for i := range c.ops {
		c.begin(ctx, &c.ops[i])
	}
	err := c.wait(ctx)
	e.mu.Lock()
	for i := range c.ops {
		c.ops[i].settle()
	}
	e.mu.Unlock()
	for i := range c.ops {
		if op := &c.ops[i]; op.owed > 0 {
			e.send(ctx, op.peer.rank, frame{kind: kindCredit, value: int64(op.owed)}, nil)
		}
	}
	return err
}

func (op *operation) settle() {
	p := op.peer
	if op.step != finished {
		ofThisCall := func(other *operation) bool { return other.call == op.call }
		p.posted.drop(ofThisCall)
		p.filling.drop(ofThisCall)
		p.offered.drop(ofThisCall)
	}
	if p.owed >= window/4 && p.gone == nil {
		op.owed, p.held, p.owed = p.owed, p.held-p.owed, 0
	}
}

// begin sends an operation's first frame. One that cannot be sent stays pending, and wait finds out why.
func (c *call) begin(ctx context.Context, op *operation) {
	e := c.channel.endpoint
	e.mu.Lock()
	p := e.peer(c.channel.worldRank(op.rank))
	op.peer = p
	first := c.enqueue(op)
	if first.kind == 0 && !p.greeted {
		first.kind = kindHello
	}
	p.greeted = true
	reachable, data := p.gone == nil, op.data
	e.mu.Unlock()
	switch {
	case !reachable || first.kind == 0:
	case first.kind == kindOffer:
		e.send(ctx, p.rank, first, c.addressOf(p.rank, data))
	case first.kind != kindEager:
		e.send(ctx, p.rank, first, nil)
	case e.send(ctx, p.rank, first, data):
		c.finishOwn(op)
	}
}

// addressOf tells only a peer that can use it where data lies.
func (c *call) addressOf(peer int, data []byte) []byte {
	if _, ok := c.channel.endpoint.linkTo(peer).(Fetcher); !ok {
		return nil
	}
	return binary.LittleEndian.AppendUint64(c.address[:0], uint64(uintptr(unsafe.Pointer(unsafe.SliceData(data)))))
}

// finishOwn finishes an operation that is in no queue.
func (c *call) finishOwn(op *operation) {
	op.step = finished
	c.pending.Add(-1)
}

// enqueue returns the frame that starts the operation, if there is one.
func (c *call) enqueue(op *operation) frame {
	e, p := c.channel.endpoint, op.peer
	f := frame{channel: c.channel.id, tag: c.tag}
	switch op.step {
	case receiving:
		c.post(op)
		return frame{}
	case asking:
		f.kind, f.value = c.question.kind, c.question.value
	default:
		if cost := len(op.data) + messageOverhead; cost <= p.credit && len(op.data) <= min(eagerLimit, e.frameSize(p.rank)) {
			p.credit -= cost
			f.kind = kindEager
			return f
		}
		op.step, f.kind, f.value = offering, kindOffer, int64(len(op.data))
	}
	e.lastToken++
	op.token, f.token = e.lastToken, e.lastToken
	p.offered.push(op)
	return f
}

func (c *call) post(op *operation) {
	early, found := op.peer.unexpected.take(func(a arrival) bool { return a.channel == c.channel.id && a.tag == c.tag })
	switch {
	case !found:
		op.peer.posted.push(op)
	case early.data == nil:
		op.accept(early)
	default:
		op.consume(*early.data)
		recycle(early.data)
	}
}
