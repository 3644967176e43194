package fbtl

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/gompio/gompio/internal/access"
)

const (
	// mappingSize bounds the file's share of the process's resident memory.
	mappingSize = 16 << 20
	// mappedStep is how much is readied at a time: enough for the kernel to use its largest pages.
	mappedStep = 2 << 20
	// A step ends before a block of this size that holds none of its bytes, which thus stays a hole.
	holeBlock = 128 << 10
	// smallestPopulated is the span from which one call for all pages beats a fault for each.
	smallestPopulated = 32 << 10
)

var systemPage = int64(os.Getpagesize())

// A mapping shows mappingSize bytes of the file from offset.
type mapping struct {
	offset int64
	bytes  []byte
}

// mappedStretch returns how many bytes, from done bytes into the transfer, one mapped step can take.
// The first of them lies at start.
func mappedStretch(t *access.Transfer, done, start int64) int64 {
	pos, left := t.FilePos+done, t.Length-done
	limit := nextMultiple(start, mappedStep)
	n := t.File.FirstBeyond(limit, pos, left)
	for edge := nextMultiple(start, holeBlock); t.Write && edge < limit; edge = nextMultiple(edge, holeBlock) {
		below := t.File.FirstBeyond(edge, pos, n)
		if below == n || t.File.Offset(pos+below)-edge >= holeBlock {
			return below
		}
	}
	return n
}

// moveMapped copies a step between the buffer and a mapping. What a mapping cannot do, as on a full
// disk or after a truncation, is done again with requests, which give the true count and cause.
func (f *File) moveMapped(h *handle, t *access.Transfer, s step) (moved int64, err error) {
	counters := f.config.Counters
	start := counters.Start(s.n >= smallestTimed)
	n, err := f.copyMapped(h, t, s)
	counters.IOTime.AddSince(start)
	if err == nil {
		counters.Mappings.Add(1)
		counters.FileBytes.Add(n)
		return n, nil
	}
	t.File.EachRun(t.FilePos+s.done, s.n, func(offset, length int64) bool {
		n, err = f.moveRun(h, t, s.done+moved, offset, length)
		moved += n
		return err == nil && n == length
	})
	return moved, err
}

func (f *File) copyMapped(h *handle, t *access.Transfer, s step) (int64, error) {
	size, err := h.mapper.End()
	switch {
	case err != nil:
		return 0, err
	case t.Write:
		err = f.makeRoom(h, t, s, size)
	case size < s.hi:
		s.n, s.hi = t.File.FirstBeyond(size, t.FilePos+s.done, s.n), size
	}
	if err != nil || s.n == 0 {
		return 0, err
	}
	m, err := f.takeMapping(h, s.lo-s.lo%mappingSize)
	if err != nil {
		return 0, err
	}
	defer func() { _ = h.unmap(f.mapping.Swap(m)) }() // Releasing a whole mapping cannot fail.
	if t.Write && s.hi-s.lo >= smallestPopulated {
		if err := h.mapper.Populate(m.bytes[(s.lo-m.offset)&-systemPage : s.hi-m.offset]); err != nil {
			return 0, err
		}
	}
	return s.n, copyGuarded(t, m, s)
}

// makeRoom readies a file of this size for a mapped write.
func (f *File) makeRoom(h *handle, t *access.Transfer, s step, size int64) error {
	if size >= s.hi {
		if s.hi > f.held.Load() && s.hi-s.lo >= holeBlock {
			h.mapper.Prepare(s.lo, s.hi-s.lo) // Another rank may have passed over it.
		}
		// In some kernels ext4 shows a new size first, and then zeroes the gap that the extending write
		// left. A request waits for that write to end, but a copy into a mapping would be erased.
		if size == f.settled.Load() {
			return nil
		}
	}
	if err := f.writeLast(h, t, s); err != nil {
		return err
	}
	f.settled.Store(max(size, s.hi))
	if from := max(size, s.lo); from < s.hi {
		h.mapper.Prepare(from, s.hi-from)
	}
	return nil
}

// writeLast makes the file reach to the end of a step by writing the step's last byte. Unlike a
// truncation, that can never shrink a file which another rank has just extended further.
func (f *File) writeLast(h *handle, t *access.Transfer, s step) error {
	last := t.Memory.Offset(t.MemoryPos + s.done + s.n - 1)
	f.config.Counters.Writes.Add(1)
	n, err := h.WriteAt(t.Buffer[last:last+1], s.hi-1)
	if err == nil && n == 0 {
		return os.ErrInvalid
	}
	return err
}

// takeMapping returns the mapping from offset on, for the caller alone.
func (f *File) takeMapping(h *handle, offset int64) (*mapping, error) {
	m := f.mapping.Swap(nil)
	if m != nil && m.offset == offset {
		return m, nil
	}
	if err := h.unmap(m); err != nil {
		return nil, err
	}
	bytes, err := h.mapper.Map(offset, mappingSize)
	if err != nil {
		return nil, err
	}
	return &mapping{offset, bytes}, nil
}

func (h *handle) unmap(m *mapping) error {
	if m == nil {
		return nil
	}
	return h.mapper.Unmap(m.bytes)
}

// copyGuarded turns the SIGBUS of a page that the file system cannot supply into an error.
func copyGuarded(t *access.Transfer, m *mapping, s step) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if fault, ok := cause.(interface{ Addr() uintptr }); ok {
			err = fmt.Errorf("fault at address %#x", fault.Addr())
		} else if cause != nil {
			panic(cause)
		}
	}()
	t.CopyWindow(m.bytes, m.offset, s.done, s.n)
	return nil
}
