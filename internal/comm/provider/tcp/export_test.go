package tcp

import (
	"context"
	"io"
	"slices"
)

// Connected lists the ranks that the link has a connection to.
func (l *Link) Connected() (ranks []int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for rank, p := range l.peers {
		if p.conn != nil {
			ranks = append(ranks, rank)
		}
	}
	slices.Sort(ranks)
	return ranks
}

// PretendToDial has the link answer a rank as if its own connection to it were on the way.
func (l *Link) PretendToDial(rank int) {
	p := l.peer(rank, false)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	p.dialled = true
}

// WriteRaw puts bytes that are no frame on the connection to a rank.
func (l *Link) WriteRaw(ctx context.Context, rank int, data []byte) error {
	p := l.peer(rank, true)
	if err := p.takeTurn(ctx); err != nil {
		return err
	}
	defer p.passTurn()
	_, err := p.conn.Write(data)
	return err
}

// Introduce plays the dialler of a handshake.
func Introduce(conn io.ReadWriter, secret []byte, from, to int) error {
	h := handshake{secret: secret, dialler: uint32(from), listener: uint32(to)}
	_, err := h.prove(conn)
	return err
}
