package tcp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/internal/comm/provider/wire"
)

const readAhead = 16 << 10

// A peer is the connection to one rank, from before it opens until after it ends.
type peer struct {
	link *Link
	rank int

	// These three change under the link's mutex. Once conn or refused is set, it stays.
	conn    *net.TCPConn
	dialled bool
	refused bool

	gone  chan struct{} // closed when cause is set and the receiver has been told
	cause error

	// The kernel tells only one caller why it dropped a connection, and that may be a writer.
	writing  sync.Mutex
	writeErr error

	// turn holds a token while the connection is open and nobody writes to it. Its holder owns
	// the fields below.
	turn       chan struct{}
	raw        syscall.RawConn
	prefix     prefix
	compressor compressor
}

func (p *peer) connection() *net.TCPConn {
	p.link.mutex.Lock()
	defer p.link.mutex.Unlock()
	return p.conn
}

// start puts an adopted connection to work.
func (p *peer) start() {
	err := p.watch()
	if err == nil {
		p.passTurn()
	}
	p.link.carriers.Go(func() {
		if err == nil {
			err = readFrames(bufio.NewReaderSize(p.conn, readAhead), func(header wire.Header, payload []byte) error {
				return p.link.receiver.Deliver(p.rank, header, payload)
			})
		}
		p.conn.Close()
		p.writing.Lock()
		if unreachable(p.writeErr) && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
			err = p.writeErr
		}
		p.writing.Unlock()
		p.end(p.explain(err))
	})
}

func (p *peer) end(cause error) {
	p.link.receiver.Lost(p.rank, cause)
	p.cause = cause
	close(p.gone)
}

// abandon ends a peer that was never dialled. The caller holds the link's mutex.
func (p *peer) abandon(cause error) {
	p.refused, p.cause = true, cause
	close(p.gone)
}

func (p *peer) takeTurn(ctx context.Context) error {
	select {
	case <-p.turn: // even if ctx has ended, since there is no need to wait
		return nil
	default:
	}
	select {
	case <-p.turn:
		return nil
	case <-p.gone:
		return p.cause
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *peer) passTurn() { p.turn <- struct{}{} }

// send writes a frame and passes the turn on. What the socket does not take at once is written
// in the background, so that no sender ever has to give up in the middle of a frame.
func (p *peer) send(ctx context.Context, header wire.Header, payload []byte) error {
	body := payload
	if p.link.compress {
		room := scratch.Get().(*scratchBuffer)
		defer scratch.Put(room)
		body = p.compressor.body(room, payload)
	}
	p.prefix.set(header, body, len(payload))
	written, err := p.tryWrite(body)
	switch {
	case err != nil:
		return p.awaitEnd(ctx)
	case written == prefixSize+len(body):
		p.passTurn()
	default:
		rest := scratch.Get().(*scratchBuffer)
		n := copy(rest[:], p.prefix[min(written, prefixSize):])
		n += copy(rest[n:], body[max(written-prefixSize, 0):])
		p.link.carriers.Go(func() {
			defer scratch.Put(rest)
			p.writing.Lock()
			defer p.writing.Unlock()
			if _, p.writeErr = p.conn.Write(rest[:n]); p.writeErr == nil {
				p.passTurn()
			}
		})
	}
	return nil
}

// tryWrite does not wait for room in the socket.
func (p *peer) tryWrite(body []byte) (written int, err error) {
	p.writing.Lock()
	defer p.writing.Unlock()
	closedErr := p.raw.Write(func(fd uintptr) bool {
		written, err = unix.Writev(int(fd), [][]byte{p.prefix[:], body})
		return true
	})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return 0, nil
	}
	p.writeErr = errors.Join(err, closedErr)
	return written, p.writeErr
}

// awaitEnd follows a failed write. The reader reports the loss, once it has delivered the
// frames that came before.
func (p *peer) awaitEnd(ctx context.Context) error {
	_ = p.conn.CloseRead()
	select {
	case <-p.gone:
		return p.cause
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// finish ends the stream after the last frame. The reader then sees the peer hang up.
func (p *peer) finish() {
	if p.conn.SetDeadline(time.Now().Add(p.link.timeout)) == nil && p.takeTurn(context.Background()) == nil {
		_ = p.conn.CloseWrite()
	}
}
