// Package tcp is the provider that carries frames between nodes over TCP. Each pair of ranks
// has at most one connection, opened when first needed.
package tcp

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/wire"
	"github.com/gompio/gompio/internal/diag"
)

// A Receiver takes what arrives, as a wire.Endpoint does.
type Receiver interface {
	Deliver(from int, header wire.Header, payload []byte) error
	Lost(peer int, cause error)
}

// Link is a wire.Link.
type Link struct {
	settings
	job      *backend.Job
	receiver Receiver
	secret   []byte
	listener *net.TCPListener

	opening     context.Context // ends at Close, and with it every dial and handshake
	stopOpening context.CancelFunc
	openers     sync.WaitGroup
	carriers    sync.WaitGroup // goroutines that read or write an open connection

	mutex sync.Mutex
	peers map[int]*peer
}

// Listen is collective on the job.
func Listen(ctx context.Context, job *backend.Job, receiver Receiver) (*Link, error) {
	secret, oneMachine, err := shareSecret(ctx, job)
	if err != nil {
		return nil, fmt.Errorf("tcp: %w", err)
	}
	l := &Link{job: job, receiver: receiver, secret: secret, peers: map[int]*peer{}}
	if l.settings, err = readSettings(ctx, oneMachine); err == nil {
		l.listener, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(l.address, 0)))
	}
	if err != nil {
		return nil, fmt.Errorf("tcp: %w", publish(ctx, job, netip.AddrPort{}, err))
	}
	if err := publish(ctx, job, l.Address(), nil); err != nil {
		l.listener.Close()
		return nil, fmt.Errorf("tcp: %w", err)
	}
	diag.Explain("listening on TCP", slog.Int("rank", job.Rank), slog.String("address", l.Address().String()),
		slog.String("why", l.reason), slog.Duration("timeout", l.timeout), slog.Bool("compress", l.compress))
	l.opening, l.stopOpening = context.WithCancel(context.WithoutCancel(ctx))
	l.openers.Go(l.acceptAll)
	return l, nil
}

// Address returns where this rank listens. It is on loopback if the job is on one machine.
func (l *Link) Address() netip.AddrPort {
	return netip.AddrPortFrom(l.address, uint16(l.listener.Addr().(*net.TCPAddr).Port))
}

// Secret returns random bytes that only the job's ranks know.
func (l *Link) Secret() []byte { return l.secret }

// Timeout returns how long another machine may stay silent.
func (l *Link) Timeout() time.Duration { return l.timeout }

// FrameSize implements wire.Link.
func (*Link) FrameSize() int { return wire.MaxPayload }

// Send implements wire.Link.
func (l *Link) Send(ctx context.Context, rank int, header wire.Header, payload []byte) error {
	p := l.peer(rank, true)
	if err := p.takeTurn(ctx); err != nil {
		return err
	}
	return p.send(ctx, header, payload)
}

// Connect opens the connection to a rank, so that the Receiver hears when that rank is gone.
func (l *Link) Connect(ctx context.Context, rank int) error {
	p := l.peer(rank, true)
	err := p.takeTurn(ctx)
	if err == nil {
		p.passTurn()
	}
	return err
}

// HangUp ends the connection to a rank. The Receivers at both ends hear of it.
func (l *Link) HangUp(rank int) {
	if conn := l.peer(rank, false).connection(); conn != nil {
		conn.Close()
	}
}

// peer returns the state of the connection to a rank, and starts to open it if asked.
func (l *Link) peer(rank int, open bool) *peer {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	p := l.peers[rank]
	if p == nil {
		p = &peer{link: l, rank: rank, turn: make(chan struct{}, 1), gone: make(chan struct{})}
		l.peers[rank] = p
	}
	if open && !p.dialled && p.conn == nil {
		p.dialled = true
		if l.opening.Err() != nil {
			p.abandon(net.ErrClosed)
		} else {
			l.openers.Go(p.dial)
		}
	}
	return p
}

// Close implements wire.Link. It waits for each peer to hang up in turn, since closing a socket
// with unread data would discard the unsent.
func (l *Link) Close() error {
	l.mutex.Lock()
	l.stopOpening()
	l.mutex.Unlock()
	err := l.listener.Close()
	l.openers.Wait()
	l.mutex.Lock()
	for _, p := range l.peers {
		if p.conn != nil {
			l.carriers.Go(p.finish)
		}
	}
	l.mutex.Unlock()
	l.carriers.Wait()
	return err
}
