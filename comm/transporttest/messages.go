package transporttest

import (
	"errors"
	"fmt"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/comm/group"
)

// sizes lie on both sides of the points where transports change their method.
var sizes = []int{0, 1, 8, 24, 25, 232, 233, 4096, 16<<10 + 1, 32 << 10, 32<<10 + 1, 64 << 10, 64<<10 + 1, 256<<10 + 1, 1<<20 + 13}

// aroundRing sends to the next rank and receives from the previous one, in an order that cannot
// deadlock even if sends wait.
func (t *trial) aroundRing(send, receive func(peer int)) {
	next, previous := (t.rank+1)%t.size, (t.rank+t.size-1)%t.size
	switch {
	case t.size == 1:
	case t.rank%2 == 0:
		send(next)
		receive(previous)
	default:
		receive(previous)
		send(next)
	}
}

func (t *trial) receive(from, tag, room int, want []byte) {
	buf := make([]byte, room)
	if n, err := t.comm.Recv(t.ctx, from, tag, buf); t.ok(err) {
		t.expectBytes(fmt.Sprint("the message from rank ", from), buf[:n], want)
		t.expectBytes("the rest of the buffer", buf[n:], make([]byte, room-n))
	}
}

func messageSizes(t *trial) {
	for i, size := range sizes {
		tag := i % 2 * comm.MaxTag
		t.aroundRing(
			func(to int) { t.ok(t.comm.Send(t.ctx, to, tag, pattern(size, t.rank, i))) },
			func(from int) { t.receive(from, tag, size+i%3*50, pattern(size, from, i)) })
	}
}

// messageOrder sends more than a transport is likely to buffer, in a mix of sizes.
func messageOrder(t *trial) {
	const count = 300
	size := func(i int) int { return []int{3, 700, 0, 9000, 40}[i%5] + i%50/49*70_000 }
	t.aroundRing(func(to int) {
		for i := range count {
			t.ok(t.comm.Send(t.ctx, to, 7, pattern(size(i), t.rank, i)))
		}
	}, func(from int) {
		for i := range count {
			t.receive(from, 7, size(i), pattern(size(i), from, i))
		}
	})
}

func truncation(t *trial) {
	for _, size := range []int{10, 100_000} {
		t.aroundRing(func(to int) {
			t.ok(t.comm.Send(t.ctx, to, 1, pattern(size, 0, 0)))
			t.ok(t.comm.Send(t.ctx, to, 1, []byte("next")))
		}, func(from int) {
			_, err := t.comm.Recv(t.ctx, from, 1, make([]byte, size-1))
			if !errors.Is(err, comm.ErrTruncated) {
				t.ok(errors.Join(errors.New("a message that was too long did not give ErrTruncated"), err))
			}
			t.receive(from, 1, 4, []byte("next"))
		})
	}
}

// exchange has each rank send several messages to every rank at once, itself included.
func exchange(t *trial) {
	const perPeer = 3
	size := func(from, to, i int) int { return min(sizes[(from*5+to*3+i*7)%len(sizes)], (4<<20)/t.size) }
	var sends, receives []group.Message
	for peer := range t.size {
		for i := range perPeer {
			sends = append(sends, group.Message{Peer: peer, Data: pattern(size(t.rank, peer, i), t.rank*perPeer+i, peer)})
			receives = append(receives, group.Message{Peer: peer, Data: make([]byte, size(peer, t.rank, i))})
		}
	}
	before, _ := t.group.Traffic()
	t.ok(t.group.Exchange(t.ctx, sends, receives))
	for i, m := range receives {
		t.expectBytes(fmt.Sprint("a message from rank ", m.Peer), m.Data, pattern(len(m.Data), i, t.rank))
	}
	after, _ := t.group.Traffic()
	expect(t, "the growth of the traffic", after > before, t.size > 1)

	// Only the ranks that are named take part.
	if last := t.size - 1; t.rank == 0 || t.rank == last {
		in := make([]byte, 100_000)
		t.ok(t.group.Exchange(t.ctx, []group.Message{{Peer: last - t.rank, Data: pattern(len(in), t.rank, 0)}}, []group.Message{{Peer: last - t.rank, Data: in}}))
		t.expectBytes("the message between the first and the last rank", in, pattern(len(in), last-t.rank, 0))
	}
}

// sendrecv shifts round the ring, and along a row with two ends. A distance of 0 is a message to oneself.
func sendrecv(t *trial) {
	for i, distance := range []int{0, 1, -1, 2, 1, -2} {
		peer := func(rank int) int {
			if i >= 4 && (rank < 0 || rank >= t.size) {
				return comm.ProcNull
			}
			return (rank + 2*t.size) % t.size
		}
		to, from := peer(t.rank+distance), peer(t.rank-distance)
		for _, size := range []int{0, 9, 300_000} {
			buf, want := make([]byte, size+1), pattern(size, from, i)
			if from == comm.ProcNull {
				want = nil
			}
			n, err := comm.Sendrecv(t.ctx, t.comm, pattern(size, t.rank, i), to, buf, from, 3)
			t.ok(err)
			t.expectBytes(fmt.Sprint("the message from rank ", from), buf[:n], want)
		}
	}
}
