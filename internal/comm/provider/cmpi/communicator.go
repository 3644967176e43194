//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"context"

	"github.com/gompio/gompio/internal/comm/backend"
)

// A communicator is a host communicator that only gompio uses. Its errors return.
type communicator struct {
	handle C.MPI_Comm
	rank   int
	job    *job
}

// hostTag leaves tag 0 to cmpi_poke.
func hostTag(tag int) C.int { return C.int(tag - backend.MinTag + 1) }

func (c *communicator) send(o *operation, to, tag int, data []byte) {
	o.started(C.cmpi_send(o.bytes(data), C.int64_t(len(data)), C.int(to), hostTag(tag), c.handle, o.next()))
}

func (c *communicator) receive(o *operation, from, tag int, buf []byte) {
	o.started(C.cmpi_receive(o.bytes(buf), C.int64_t(len(buf)), C.int(from), hostTag(tag), c.handle, o.next()))
}

func (c *communicator) Sendrecv(ctx context.Context, mode backend.Mode, tag int, send, receive backend.Message) (int, error) {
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

func (c *communicator) Exchange(ctx context.Context, mode backend.Mode, tag int, sends, receives []backend.Message) error {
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

func (c *communicator) Broadcast(ctx context.Context, mode backend.Mode, root int, buf []byte) error {
	o := newOperation()
	defer o.release()
	return o.run(ctx, mode, "MPI_Ibcast", func() {
		o.started(C.cmpi_broadcast(o.bytes(buf), C.int64_t(len(buf)), C.int(root), c.handle, o.next()))
	})
}

func (c *communicator) Allgather(ctx context.Context, mode backend.Mode, mine, all []byte) error {
	copy(all[c.rank*len(mine):], mine) // mine may be a part of all, which MPI allows only in place
	o := newOperation()
	defer o.release()
	return o.run(ctx, mode, "MPI_Iallgather", func() {
		o.started(C.cmpi_allgather(o.bytes(all), C.int64_t(len(mine)), c.handle, o.next()))
	})
}

func (c *communicator) Derive(_ context.Context, mode backend.Mode, child backend.Child) (backend.Backend, error) {
	var handle C.MPI_Comm
	err := call(mode, func() error {
		if child.IsDuplicate() {
			return check("MPI_Comm_dup", C.cmpi_duplicate(c.handle, &handle))
		}
		color := C.int(child.Color)
		if child.Rank < 0 {
			color = C.MPI_UNDEFINED
		}
		return check("MPI_Comm_split", C.PMPI_Comm_split(c.handle, color, C.int(child.Rank), &handle))
	})
	if err != nil || child.Rank < 0 {
		return nil, err
	}
	return &communicator{handle: handle, rank: child.Rank, job: c.job}, nil
}

func (c *communicator) Free() error {
	if finalized() {
		return nil
	}
	handle := c.handle
	return check("MPI_Comm_free", C.PMPI_Comm_free(&handle))
}

func (c *communicator) Progress(background bool) {
	if background && !host.multiple {
		return
	}
	C.cmpi_poke(c.handle)
	drain()
}

func (c *communicator) BeginWork() { BeginWork() }
func (c *communicator) EndWork()   { EndWork() }
