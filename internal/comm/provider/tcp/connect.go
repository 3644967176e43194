package tcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"syscall"
	"time"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/diag"
)

// redialTime is how long a rank waits for a connection that its peer has announced.
const redialTime = 200 * time.Millisecond

func (l *Link) acceptAll() {
	for l.opening.Err() == nil {
		conn, err := l.listener.AcceptTCP()
		if err == nil {
			l.openers.Go(func() { l.admit(conn) })
		} else if !errors.Is(err, net.ErrClosed) {
			time.Sleep(20 * time.Millisecond) // out of descriptors, until a stray times out
		}
	}
}

// admit keeps a connection only if it comes from a rank of this job that has none yet.
func (l *Link) admit(conn *net.TCPConn) {
	ctx, cancel := context.WithTimeout(l.opening, l.timeout)
	defer cancel()
	h := handshake{secret: l.secret, listener: uint32(l.job.Rank)}
	err := within(ctx, conn, func() error { return h.verify(conn) })
	if err != nil || uint64(h.dialler) >= uint64(l.job.Topology.Size()) {
		diag.Explain("dropped a stray connection", slog.Int("rank", l.job.Rank), slog.String("from", conn.RemoteAddr().String()))
		conn.Close()
		return
	}
	// An outcome that cannot be written shows as the end of the connection.
	if p := l.peer(int(h.dialler), false); p.adopt(conn, true) {
		_ = h.reply(conn, claimAccepted)
		p.start()
	} else {
		_ = h.reply(conn, claimCrossed)
		conn.Close()
	}
}

// within runs a step on conn, and closes conn if ctx ends first.
func within(ctx context.Context, conn net.Conn, step func() error) error {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err := step()
	if !stop() {
		return ctx.Err()
	}
	return err
}

// dial ends with the peer connected, by this connection or its own, or gone.
func (p *peer) dial() {
	ctx, cancel := context.WithTimeout(p.link.opening, p.link.timeout)
	defer cancel()
	err := p.tryDial(ctx)
	for err == nil && p.connection() == nil {
		// Crossed: its connection is on the way. Only another dial would show that it has died since.
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(redialTime):
			if p.connection() == nil {
				err = p.tryDial(ctx)
			}
		}
	}
	if err == nil {
		return
	}
	cause := p.explain(err)
	p.link.mutex.Lock()
	p.refused = p.conn == nil
	p.link.mutex.Unlock()
	if p.refused {
		p.end(cause)
	}
}

func (p *peer) tryDial(ctx context.Context) error {
	l := p.link
	address, err := lookUp(ctx, l.job.Store, p.rank)
	if err != nil {
		return err
	}
	dialled, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
	if err != nil {
		return err
	}
	conn := dialled.(*net.TCPConn)
	h := handshake{secret: l.secret, dialler: uint32(l.job.Rank), listener: uint32(p.rank)}
	var outcome byte
	err = within(ctx, conn, func() (err error) {
		outcome, err = h.prove(conn)
		return err
	})
	if err == nil && outcome == claimAccepted && p.adopt(conn, false) {
		p.start()
	} else {
		conn.Close()
	}
	return err
}

// adopt makes conn the peer's connection. When two ranks dial each other, the lower one's wins.
func (p *peer) adopt(conn *net.TCPConn, incoming bool) bool {
	p.link.mutex.Lock()
	defer p.link.mutex.Unlock()
	if p.conn != nil || p.refused || incoming && p.dialled && p.link.job.Rank < p.rank {
		return false
	}
	p.conn = conn
	return true
}

// watch has the kernel notice a silent peer, whether or not there is data to send.
func (p *peer) watch() (err error) {
	timeout := p.link.timeout
	probes := net.KeepAliveConfig{Enable: true, Idle: timeout / 2, Interval: timeout / 10, Count: 5}
	if p.raw, err = p.conn.SyscallConn(); err != nil {
		return err
	}
	controlErr := p.raw.Control(func(fd uintptr) { err = limitRetransmission(int(fd), timeout) })
	return errors.Join(err, controlErr, p.conn.SetKeepAliveConfig(probes))
}

// explain tells a rank that is gone from one that cannot be reached.
func (p *peer) explain(err error) error {
	is := func(target error) bool { return errors.Is(err, target) }
	switch {
	case is(io.EOF), is(io.ErrUnexpectedEOF), is(syscall.ECONNRESET), is(syscall.EPIPE):
		return fmt.Errorf("%w (its TCP connection ended)", backend.ErrDied)
	case is(syscall.ECONNREFUSED):
		return fmt.Errorf("%w or %w (%w)", backend.ErrDied, backend.ErrLeft, err)
	case unreachable(err), is(context.DeadlineExceeded):
		// Not wrapped: a caller would take DeadlineExceeded for the end of its own context.
		return fmt.Errorf("unreachable from rank %d (%s; see GOMPIO_TCP_INTERFACE, and GOMPIO_TCP_TIMEOUT, now %v)",
			p.link.job.Rank, err.Error(), p.link.timeout)
	}
	return err
}

func unreachable(err error) bool {
	return errors.Is(err, syscall.ETIMEDOUT) || errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH)
}
