package shm

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/provider/wire"
)

const (
	cacheLine = 64
	pageSize  = 4096
	cellCount = 256
	bulkSize  = 256 << 10
	// frameSize is a fraction of bulkSize, so that the two copies of a long message overlap.
	frameSize  = 32 << 10
	inlineSize = cacheLine - 8 - wire.HeaderSize
)

// cell announces one frame. It is one cache line, so a short message crosses cores in one transfer.
type cell struct {
	stamp  atomic.Uint32 // the frame's number, from 1
	length uint32
	header wire.Header
	inline [inlineSize]byte
}

// ring carries frames from one process to another. Longer payloads lie in bulk, where both ends
// work out their place from the lengths.
type ring struct {
	consumed await.Gate
	_        [pageSize - 8]byte
	cells    [cellCount]cell
	bulk     [bulkSize]byte
}

// allot returns the span of bulk for a payload that follows position used. Positions only grow, and
// a payload never wraps around.
func allot(used uint64, length int) (start, end uint64) {
	if length <= inlineSize {
		return used, used
	}
	start = (used + cacheLine - 1) &^ (cacheLine - 1)
	if room := bulkSize - start%bulkSize; room < uint64(length) {
		start += room
	}
	return start, start + uint64(length)
}

func (r *ring) payload(c *cell, start uint64, length int) []byte {
	if length <= inlineSize {
		return c.inline[:length]
	}
	return r.bulk[start%bulkSize:][:length]
}

// producer is the sending end of a ring.
type producer struct {
	sync.Mutex
	ring     *ring
	sent     uint32
	consumed uint32 // as last seen, since reading the ring's count costs a cache miss
	used     uint64
	starts   [cellCount]uint64 // the value of used before each frame in flight
}

func (p *producer) fits(length int) bool {
	inFlight := p.sent - p.consumed
	_, end := allot(p.used, length)
	return inFlight == 0 || inFlight < cellCount && end-p.starts[p.consumed%cellCount] <= bulkSize
}

// tryPut reports whether there was room for the frame.
func (p *producer) tryPut(header *wire.Header, payload []byte) bool {
	if !p.fits(len(payload)) {
		if p.consumed = p.ring.consumed.Value(); !p.fits(len(payload)) {
			return false
		}
	}
	c := &p.ring.cells[p.sent%cellCount]
	start, end := allot(p.used, len(payload))
	p.starts[p.sent%cellCount], p.used = p.used, end
	p.sent++
	copy(p.ring.payload(c, start, len(payload)), payload)
	c.length, c.header = uint32(len(payload)), *header
	c.stamp.Store(p.sent)
	return true
}

// consumer is the receiving end of a ring.
type consumer struct {
	sync.Mutex
	ring  *ring
	taken atomic.Uint32
	used  uint64
}

// next returns the cell of the next frame if that has arrived. It needs no lock.
func (c *consumer) next() *cell {
	taken := c.taken.Load()
	if next := &c.ring.cells[taken%cellCount]; next.stamp.Load() == taken+1 {
		return next
	}
	return nil
}

// drain delivers the frames that have arrived.
func (c *consumer) drain(endpoint *wire.Endpoint, from int, policy await.Policy) {
	c.Lock()
	defer c.Unlock()
	for next := c.next(); next != nil; next = c.next() {
		var err error
		if length := int(next.length); length > frameSize {
			err = errors.New("its shared memory has been overwritten")
		} else {
			var start uint64
			start, c.used = allot(c.used, length)
			err = endpoint.Deliver(from, next.header, c.ring.payload(next, start, length))
		}
		if err != nil {
			endpoint.Lost(from, err)
		}
		c.taken.Add(1)
		policy.Advance(&c.ring.consumed, 1)
	}
}
