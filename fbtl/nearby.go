package fbtl

import (
	"io"
	"slices"

	"github.com/gompio/gompio/internal/access"
)

// proofBytes is how far past a read a byte is looked for that shows the file to reach so far.
const proofBytes = 64

// readNearby copies a small read from the mapping if it lies close to the last, so that they share
// their faults. It then needs no system call, which would cost more than all the rest.
// If it reports false, the read is still to be done.
func (f *File) readNearby(h *handle, t *access.Transfer) bool {
	lo, hi, _ := t.File.Span(t.FilePos, t.Length)
	last := f.lastRead.Swap(hi)
	from, to := min(lo, last), max(hi, last)
	if last == 0 || !f.config.Costs.MapsRead(to-from) || from/mappingSize != (to-1)/mappingSize || hi > f.lastEnd.Load() && !f.reaches(h, hi) {
		return false
	}
	counters := f.config.Counters
	start := counters.Start(false)
	err := f.useMapping(h, lo, func(m *mapping) error {
		if !m.provesByte(hi-1) && !f.reaches(h, hi) {
			return io.EOF
		}
		t.CopyWindow(m.bytes, m.offset, 0, t.Length)
		return nil
	})
	if counters.IOTime.AddSince(start); err != nil {
		return false
	}
	counters.Mappings.Add(1)
	counters.FileBytes.Add(t.Length)
	return true
}

// provesByte reports whether the mapping alone shows that the file holds the byte at offset.
// Past the end of a file its last page has only zeros, so any other value from there on is proof.
func (m *mapping) provesByte(offset int64) bool {
	at := offset - m.offset
	return slices.ContainsFunc(m.bytes[at:min(at+proofBytes, (at+systemPage)&-systemPage)], func(b byte) bool { return b != 0 })
}

// reaches asks whether the file is at least so long.
func (f *File) reaches(h *handle, size int64) bool {
	end, err := h.mapper.End()
	f.lastEnd.Store(end)
	return err == nil && end >= size
}
