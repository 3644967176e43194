package fbtl

import (
	"os"

	"github.com/gompio/gompio/internal/access"
)

const (
	// mappedStep is how much is readied at a time: enough for the kernel to use its largest pages.
	mappedStep = 2 << 20
	// A step ends before a block of this size that holds none of its bytes, which thus stays a hole.
	holeBlock = 128 << 10
	// smallestPopulated is the span from which one call for all pages beats a fault for each, and
	// smallestPrepared that from which allocating at once saves more than it costs.
	smallestPopulated, smallestPrepared = 32 << 10, 16 << 10
)

// mappedStretch returns how many bytes, from done bytes into the transfer, one mapped step can take.
// The first of them lies at start.
func mappedStretch(t *access.Transfer, done, start int64) int64 {
	pos, left := t.FilePos+done, t.Length-done
	limit := nextMultiple(start, mappedStep)
	n := t.File.FirstBeyond(limit, pos, left)
	for edge := nextMultiple(start, holeBlock); edge < limit; edge = nextMultiple(edge, holeBlock) {
		below := t.File.FirstBeyond(edge, pos, n)
		if below == n || t.File.Offset(pos+below)-edge >= holeBlock {
			return below
		}
	}
	return n
}

// writeMapped copies a step into a mapping. What a mapping cannot do, as on a full disk or after
// a truncation, is done again with requests, which give the true count and cause.
func (f *File) writeMapped(h *handle, t *access.Transfer, s step) (moved int64, err error) {
	counters := f.config.Counters
	start := counters.Start(s.n >= smallestTimed)
	err = f.copyToMapping(h, t, s)
	counters.IOTime.AddSince(start)
	if err == nil {
		counters.Mappings.Add(1)
		counters.FileBytes.Add(s.n)
		return s.n, nil
	}
	t.File.EachRun(t.FilePos+s.done, s.n, func(offset, length int64) bool {
		var n int64
		n, err = f.moveRun(h, t, s.done+moved, offset, length)
		moved += n
		return err == nil && n == length
	})
	return moved, err
}

func (f *File) copyToMapping(h *handle, t *access.Transfer, s step) error {
	size, err := h.mapper.End()
	if err != nil {
		return err
	}
	fresh := max(size, s.lo)
	if size >= s.hi {
		fresh = max(f.held.Load(), s.lo) // Another rank may have passed over it.
	}
	prepared := s.hi-fresh >= smallestPrepared && h.mapper.Prepare(fresh, s.hi-fresh)
	// In some kernels ext4 shows a new size first, and then zeroes the gap that the extending write
	// left. A request waits for that write to end, but a copy into a mapping would be erased.
	growing := size < s.hi || size != f.settled.Load()
	if growing {
		if err := f.writeLast(h, t, s); err != nil {
			return err
		}
		f.settled.Store(max(size, s.hi))
	}
	f.wroteMapped.Store(true)
	return f.useMapping(h, s.lo, func(m *mapping) error {
		pages := m.bytes[(s.lo-m.offset)&-systemPage : s.hi-m.offset]
		if growing {
			defer h.mapper.Evict(pages)
		}
		if !prepared && (growing || s.hi-s.lo >= smallestPopulated) {
			if err := h.mapper.Populate(pages); err != nil {
				return err
			}
		}
		t.CopyWindow(m.bytes, m.offset, s.done, s.n)
		return nil
	})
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

// touch tells the file system of the writes that it has not seen.
func (f *File) touch(h *handle) {
	if f.wroteMapped.Swap(false) {
		h.mapper.Touch()
	}
}
