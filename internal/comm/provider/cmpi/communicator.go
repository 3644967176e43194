//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/gompio/gompio/internal/comm/backend"
)

// A hostComm is a communicator of the host's that only gompio uses. Its errors return.
type hostComm struct {
	handle C.MPI_Comm
	users  atomic.Int32
}

func (h *hostComm) retain() *hostComm {
	h.users.Add(1)
	return h
}

func (h *hostComm) release() error {
	if h == nil || h.users.Add(-1) > 0 || gone() {
		return nil
	}
	handle := h.handle
	return check("MPI_Comm_free", C.PMPI_Comm_free(&handle))
}

// An endpoint sends and receives in one range of a hostComm's tags.
type endpoint struct {
	*hostComm
	firstTag C.int // carries no message
	rank     int
	job      *job
}

func (c *endpoint) hostTag(tag int) C.int { return c.firstTag + C.int(tag-backend.MinTag+1) }

// A communicator has the first range of a hostComm, and the host's collectives on it.
type communicator struct {
	endpoint
	// Duplicates get the ranges of lender in turn.
	lender *hostComm
	lent   int
}

func newCommunicator(handle C.MPI_Comm, rank int, job *job) *communicator {
	h := &hostComm{handle: handle}
	return &communicator{endpoint: endpoint{hostComm: h.retain(), rank: rank, job: job}, lender: h.retain(), lent: 1}
}

func (c *endpoint) send(o *operation, to, tag int, data []byte) {
	o.started(C.cmpi_send(o.bytes(data), C.int64_t(len(data)), C.int(to), c.hostTag(tag), c.handle, o.next()))
}

func (c *endpoint) receive(o *operation, from, tag int, buf []byte) {
	o.started(C.cmpi_receive(o.bytes(buf), C.int64_t(len(buf)), C.int(from), c.hostTag(tag), c.handle, o.next()))
}

func (c *endpoint) Sendrecv(ctx context.Context, mode backend.Mode, tag int, send, receive backend.Message) (int, error) {
	o := newOperation()
	defer o.release()
	o.outcome.measure = receive.Peer != backend.None
	o.cancellable = send.Peer == backend.None && tag >= 0
	err := o.run(ctx, mode, "MPI_Isend or MPI_Irecv", func() {
		if receive.Peer != backend.None {
			c.receive(o, receive.Peer, tag, receive.Data)
		}
		if send.Peer != backend.None {
			c.send(o, send.Peer, tag, send.Data)
		}
	})
	return int(o.outcome.received), err
}

func (c *endpoint) Exchange(ctx context.Context, mode backend.Mode, tag int, sends, receives []backend.Message) error {
	o := newOperation()
	defer o.release()
	return o.run(ctx, mode, "MPI_Isend or MPI_Irecv", func() {
		for _, m := range receives {
			c.receive(o, m.Peer, tag, m.Data)
		}
		for _, m := range sends {
			c.send(o, m.Peer, tag, m.Data)
		}
	})
}

func (c *communicator) allreduce(ctx context.Context, mode backend.Mode, words []int64, sums int) error {
	o := newOperation()
	defer o.release()
	return o.run(ctx, mode, "MPI_Iallreduce", func() {
		for i, part := range [][]int64{words[:sums], words[sums:]} {
			if len(part) > 0 {
				o.started(C.cmpi_allreduce(o.word(&part[0]), C.int(len(part)), i == 0, c.handle, o.next()))
			}
		}
	})
}

// allgather works in place: each rank has filled its own size bytes of all.
func (c *communicator) allgather(ctx context.Context, all []byte, size int) error {
	o := newOperation()
	defer o.release()
	return o.run(ctx, backend.Foreground, "MPI_Iallgather", func() {
		o.started(C.cmpi_allgather(o.bytes(all), C.int64_t(size), c.handle, o.next()))
	})
}

func (c *communicator) Free() error { return errors.Join(c.lender.release(), c.release()) }

func (c *endpoint) Progress(background bool) {
	if background {
		unlessFunneled(func() { C.cmpi_poke(c.handle) })
		return
	}
	C.cmpi_poke(c.handle)
	drain()
}
