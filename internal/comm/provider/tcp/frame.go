package tcp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/gompio/gompio/internal/comm/provider/wire"
)

// A frame is a prefix and a body. The body is the payload, compressed if it is shorter than
// that. The prefix has its own checksum, so that a garbled length is never waited for.
const (
	atBodyLength    = wire.HeaderSize
	atPayloadLength = atBodyLength + 4
	atBodySum       = atPayloadLength + 4
	atPrefixSum     = atBodySum + 4
	prefixSize      = atPrefixSum + 4
)

type prefix [prefixSize]byte

var (
	errGarbled = errors.New("garbled frame")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	// scratch holds room for any frame, so that an idle connection needs none of its own.
	scratch = sync.Pool{New: func() any { return new(scratchBuffer) }}
)

type scratchBuffer [wire.MaxPayload + 1<<10]byte

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func (p *prefix) field(at int) uint32 { return binary.LittleEndian.Uint32(p[at:]) }

func (p *prefix) set(header wire.Header, body []byte, payloadLength int) {
	copy(p[:], header[:])
	binary.LittleEndian.PutUint32(p[atBodyLength:], uint32(len(body)))
	binary.LittleEndian.PutUint32(p[atPayloadLength:], uint32(payloadLength))
	binary.LittleEndian.PutUint32(p[atBodySum:], checksum(body))
	binary.LittleEndian.PutUint32(p[atPrefixSum:], checksum(p[:atPrefixSum]))
}

func (p *prefix) check() error {
	switch body, payload := p.field(atBodyLength), p.field(atPayloadLength); {
	case p.field(atPrefixSum) != checksum(p[:atPrefixSum]):
		return fmt.Errorf("%w: wrong checksum in its prefix", errGarbled)
	case payload > wire.MaxPayload || body > payload:
		return fmt.Errorf("%w: %d bytes stand for %d, and the limit is %d", errGarbled, body, payload, wire.MaxPayload)
	}
	return nil
}

// readFrames hands each frame to deliver, until that or the stream fails. It returns io.EOF
// only between frames.
func readFrames(stream io.Reader, deliver func(wire.Header, []byte) error) error {
	var p prefix
	for {
		if _, err := io.ReadFull(stream, p[:]); err != nil {
			return err
		}
		if err := p.check(); err != nil {
			return err
		}
		if err := p.readBody(stream, deliver); err != nil {
			return err
		}
	}
}

func (p *prefix) readBody(stream io.Reader, deliver func(wire.Header, []byte) error) error {
	room := scratch.Get().(*scratchBuffer)
	defer scratch.Put(room)
	body, header := room[:p.field(atBodyLength)], wire.Header(p[:wire.HeaderSize])
	if _, err := io.ReadFull(stream, body); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	if checksum(body) != p.field(atBodySum) {
		return fmt.Errorf("%w: wrong checksum in its body", errGarbled)
	}
	length := int(p.field(atPayloadLength))
	if len(body) == length {
		return deliver(header, body)
	}
	if claimed, err := s2.DecodedLen(body); err != nil || claimed != length {
		return fmt.Errorf("%w: it does not expand to %d bytes", errGarbled, length)
	}
	expanded := scratch.Get().(*scratchBuffer)
	defer scratch.Put(expanded)
	payload, err := s2.Decode(expanded[:], body)
	if err != nil {
		return fmt.Errorf("%w: %w", errGarbled, err)
	}
	return deliver(header, payload)
}

const (
	leastCompressed = 4 << 10 // smaller payloads cost more time than they save
	longestPause    = 256     // frames
)

// A compressor gives up on data that does not shrink, for twice as many frames each time.
type compressor struct{ pause, remaining int }

// body returns the payload, or its compressed form in room.
func (c *compressor) body(room *scratchBuffer, payload []byte) []byte {
	if len(payload) < leastCompressed {
		return payload
	}
	if c.remaining > 0 {
		c.remaining--
		return payload
	}
	if body := s2.Encode(room[:], payload); len(body) <= len(payload)/8*7 {
		c.pause = 0
		return body
	}
	c.pause = min(max(1, 2*c.pause), longestPause)
	c.remaining = c.pause
	return payload
}
