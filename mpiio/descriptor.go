package mpiio

import (
	"github.com/gompio/gompio/fbtl"
	"github.com/gompio/gompio/internal/datatype/typemap"
)

// QueueDepth returns how many requests this rank keeps in flight, each on a thread.
func (f *File) QueueDepth() int { return f.costs.Depth }

// A Descriptor lets a binding make the simplest accesses itself. An independent access of a dense
// buffer of at most Limit bytes, at an offset of k etypes, is one pread or pwrite of FD at
// Displacement + k*EtypeSize. Whatever fails or falls short there must be repeated through the File.
type Descriptor struct {
	FD                      int
	Displacement, EtypeSize int64
	Read, Write             bool
	Limit                   int64
}

// Descriptor returns the file's Descriptor, if it has one under the present view and settings.
// It holds until the next SetView, SetInfo, SetAtomicity or Close. Its accesses are not in [Stats].
func (f *File) Descriptor() (d Descriptor, ok bool) {
	s := f.state()
	v := s.view
	if f.closed.Load() || !f.costs.Mappable || f.counters.Timed || f.mode.has(Sequential) || s.atomic ||
		v.rep.sizes != typemap.Native || v.hasHoles() || v.empty() {
		return d, false
	}
	system, ok := f.bytes.Handle().(interface{ Fd() int })
	if ok {
		d = Descriptor{system.Fd(), v.stream.Offset(0), v.etypeSize, !f.mode.has(WriteOnly), !f.mode.has(ReadOnly) && !f.bytes.WritesLock(), fbtl.PlainLimit()}
	}
	if d.Write {
		f.writesUnseen.Store(true)
	}
	return d, ok
}
