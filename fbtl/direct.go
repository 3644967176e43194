package fbtl

import (
	"errors"
	"io"

	"github.com/gompio/gompio/internal/access"
)

const (
	// smallestVector is the average piece from which the kernel gathers faster than we pack.
	smallestVector = 4 << 10
	maxVectors     = 1024
	// smallestReservation is the size from which allocating ahead saves more than it costs.
	smallestReservation = 128 << 10
	// reservationStep bounds what a killed writer leaves allocated past the end of the file.
	reservationStep = 8 << 20
	// longestWrite keeps the page cache from making huge folios. The kernel clears them in vain for the
	// processor's cache, and a virtual machine must often fetch them back from its host.
	longestWrite = 512 << 10
	// smallestTimed is the request beside which reading the clock twice costs nothing.
	smallestTimed = 32 << 10
)

// PlainLimit is the size up to which a contiguous transfer on a page cache is one bare driver call.
func PlainLimit() int64 {
	if slowWhenLeading {
		return smallestShifted - 1
	}
	return smallestReservation - 1
}

// moveRun moves n bytes, from done bytes into the transfer, that are one run of the file.
func (f *File) moveRun(h *handle, t *access.Transfer, done, offset, n int64) (moved int64, err error) {
	reserved := t.Write && n >= smallestReservation && h.reserver != nil && offset+n > f.held.Load()
	if reserved {
		start := access.Now()
		h.reserver.Reserve(offset, n)
		f.config.Counters.IOTime.AddSince(start)
	}
	for wanted := int64(0); err == nil && moved == wanted && moved < n; {
		var asked, got int64
		asked, got, err = f.request(h, t, done+moved, offset+moved, n-moved)
		wanted, moved = wanted+asked, moved+got
	}
	if reserved && moved < n {
		if file, ok := h.File.(interface{ Unreserve(offset, length int64) }); ok {
			file.Unreserve(offset+moved, n-moved)
		}
	}
	return moved, err
}

// request moves the first bytes of a run in one request, by the route that suits the buffer.
func (f *File) request(h *handle, t *access.Transfer, done, offset, n int64) (wanted, moved int64, err error) {
	if buffer, ok := t.Contiguous(done, n); ok {
		if t.Write && f.config.Costs.Cached && n > longestWrite {
			n = nextMultiple(offset, longestWrite) - offset
			buffer = buffer[:n]
		}
		if lead := awkwardLead(buffer, offset); lead > 0 && f.config.Costs.Cached && !t.Write {
			moved, err = f.readShifted(h, buffer, offset, lead)
		} else {
			moved, err = f.transfer(h, t.Write, buffer, offset)
		}
		return n, moved, err
	}
	if h.vectored != nil && f.config.Costs.Cached && n/t.Memory.Pieces(t.MemoryPos+done, n) >= smallestVector {
		return f.requestVectored(h, t, done, offset, n)
	}
	return f.requestStaged(h, t, done, offset, n)
}

func (f *File) requestStaged(h *handle, t *access.Transfer, done, offset, n int64) (wanted, moved int64, err error) {
	if size := f.Sieving(t.Write).Buffer; n > size {
		n = nextMultiple(offset, size) - offset
	}
	scratch, staged := borrowFor(offset, n)
	defer scratch.Return()
	if t.Write {
		t.Memory.Pack(staged, t.Buffer, t.MemoryPos+done)
	}
	moved, err = f.transfer(h, t.Write, staged, offset)
	if !t.Write && moved > 0 {
		t.Memory.Unpack(t.Buffer, staged[:moved], t.MemoryPos+done)
	}
	return n, moved, err
}

func (f *File) requestVectored(h *handle, t *access.Transfer, done, offset, n int64) (wanted, moved int64, err error) {
	var buffers [][]byte
	t.Memory.EachRun(t.MemoryPos+done, n, func(start, length int64) bool {
		buffers = append(buffers, t.Buffer[start:start+length])
		wanted += length
		return len(buffers) < maxVectors
	})
	call := h.vectored.ReadvAt
	if t.Write {
		call = h.vectored.WritevAt
	}
	moved, err = f.retry(t.Write, offset, wanted, func(moved int64) (int, error) {
		n, err := call(buffers, offset+moved)
		buffers = skipBytes(buffers, n)
		return n, err
	})
	return wanted, moved, err
}

func skipBytes(buffers [][]byte, n int) [][]byte {
	for n > 0 && n >= len(buffers[0]) {
		n -= len(buffers[0])
		buffers = buffers[1:]
	}
	if n > 0 {
		buffers[0] = buffers[0][n:]
	}
	return buffers
}

// transfer moves all of buffer, unless the file ends or fails first.
func (f *File) transfer(h *handle, write bool, buffer []byte, offset int64) (int64, error) {
	return f.retry(write, offset, int64(len(buffer)), func(moved int64) (int, error) {
		if write {
			return h.WriteAt(buffer[moved:], offset+moved)
		}
		return h.ReadAt(buffer[moved:], offset+moved)
	})
}

// retry repeats a driver call, which may stop short, until n bytes have moved.
func (f *File) retry(write bool, offset, n int64, call func(moved int64) (int, error)) (moved int64, err error) {
	counters := f.config.Counters
	requests, name := &counters.Reads, "read"
	if write {
		requests, name = &counters.Writes, "write"
	}
	stall, start := f.watch(name, offset), counters.Start(n >= smallestTimed)
	for moved < n && err == nil {
		var got int
		got, err = call(moved)
		requests.Add(1)
		moved += int64(max(got, 0))
		if got <= 0 && err == nil {
			err = io.ErrNoProgress
		}
	}
	stall.stop()
	counters.IOTime.AddSince(start)
	counters.FileBytes.Add(moved)
	if err == nil || !write && errors.Is(err, io.EOF) {
		return moved, nil
	}
	return moved, &access.Failure{Offset: offset + moved, Err: err}
}
