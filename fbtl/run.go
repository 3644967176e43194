package fbtl

import (
	"context"
	"errors"
	"io"

	"github.com/gompio/gompio/internal/access"
)

const (
	// smallestVector is the average piece from which the kernel gathers faster than we pack.
	smallestVector = 8 << 10
	maxVectors     = 1024
	// largestRequest bounds the time between two looks at the context.
	largestRequest = 64 << 20
	// smallestReservation is the size from which allocating ahead saves more than it costs.
	smallestReservation = 1 << 20
)

// Reserve tells the driver that all of a range is about to be written.
func (f *File) Reserve(offset, length int64) {
	if f.reserver != nil && length >= smallestReservation {
		f.reserver.Reserve(offset, length)
	}
}

// moveRun moves n bytes, from done bytes into the transfer, that are one run of the file.
func (f *File) moveRun(ctx context.Context, t *access.Transfer, done, offset, n int64) (moved int64, err error) {
	if t.Write {
		f.Reserve(offset, n)
		if f.locks.everyWriter && !t.Locked {
			if err := f.locks.share(ctx, offset, n); err != nil {
				return 0, &access.Failure{Offset: offset, Err: err}
			}
			defer f.locks.finish(&err)
		}
	}
	for {
		wanted, got, err := f.request(t, done+moved, offset+moved, min(n-moved, largestRequest))
		moved += got
		if err != nil || got < wanted || moved == n {
			return moved, err
		}
		if err := ctx.Err(); err != nil {
			return moved, &access.Failure{Offset: offset + moved, Err: err}
		}
	}
}

// request moves the first bytes of a run in one request, by the route that suits the buffer.
func (f *File) request(t *access.Transfer, done, offset, n int64) (wanted, moved int64, err error) {
	if buffer, ok := t.Contiguous(done, n); ok {
		if lead := awkwardLead(buffer, offset); lead > 0 && f.cached && !t.Write {
			moved, err = f.readShifted(buffer, offset, lead)
		} else {
			moved, err = f.transfer(t.Write, buffer, offset)
		}
		return n, moved, err
	}
	if f.vectored != nil && n/t.Memory.Pieces(t.MemoryPos+done, n) >= smallestVector {
		return f.requestVectored(t, done, offset, n)
	}
	return f.requestStaged(t, done, offset, n)
}

func (f *File) requestStaged(t *access.Transfer, done, offset, n int64) (wanted, moved int64, err error) {
	if size := f.sieving(t.Write).Buffer; n > size {
		n = nextMultiple(offset, size) - offset
	}
	scratch, staged := borrowFor(offset, n)
	defer scratch.Return()
	if t.Write {
		t.Memory.Pack(staged, t.Buffer, t.MemoryPos+done)
	}
	moved, err = f.transfer(t.Write, staged, offset)
	if !t.Write && moved > 0 {
		t.Memory.Unpack(t.Buffer, staged[:moved], t.MemoryPos+done)
	}
	return n, moved, err
}

func (f *File) requestVectored(t *access.Transfer, done, offset, n int64) (wanted, moved int64, err error) {
	var buffers [][]byte
	t.Memory.EachRun(t.MemoryPos+done, n, func(start, length int64) bool {
		buffers = append(buffers, t.Buffer[start:start+length])
		wanted += length
		return len(buffers) < maxVectors
	})
	call := f.vectored.ReadvAt
	if t.Write {
		call = f.vectored.WritevAt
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
func (f *File) transfer(write bool, buffer []byte, offset int64) (int64, error) {
	return f.retry(write, offset, int64(len(buffer)), func(moved int64) (int, error) {
		if write {
			return f.handle.WriteAt(buffer[moved:], offset+moved)
		}
		return f.handle.ReadAt(buffer[moved:], offset+moved)
	})
}

// retry repeats a driver call, which may stop short, until n bytes have moved.
func (f *File) retry(write bool, offset, n int64, call func(moved int64) (int, error)) (moved int64, err error) {
	requests := &f.counters.Reads
	if write {
		requests = &f.counters.Writes
	}
	start := access.Now()
	for moved < n && err == nil {
		var got int
		got, err = call(moved)
		requests.Add(1)
		moved += int64(max(got, 0))
		if got <= 0 && err == nil {
			err = io.ErrNoProgress
		}
	}
	f.counters.IOTime.AddSince(start)
	f.counters.FileBytes.Add(moved)
	if err == nil || !write && errors.Is(err, io.EOF) {
		return moved, nil
	}
	return moved, &access.Failure{Offset: offset + moved, Err: err}
}
