package mpiio

import (
	"context"
	"errors"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/datatype/layout"
)

// A stage carries an operation that needs conversion through a buffer of bounded size, a whole
// number of elements at a time. The layers below then see only the file's own bytes.
type stage struct {
	whole   access.Transfer
	memory  *memory
	rep     *representation
	convert converter
	size    int64
	scratch *access.Scratch
	// elements and moved count what is complete. wanted is the size of the part under way.
	elements, moved, wanted int64
	stopped                 bool
	// beside is the copy of a device's next or previous part, which runs during the I/O of this one.
	beside *conversion
}

// A conversion is that of one part, which follows so many elements and bytes of the file.
type conversion struct {
	scratch                *access.Scratch
	elements, moved, count int64
	done                   chan error
}

func newStage(op *operation, size int64) *stage {
	memory := op.memory
	return &stage{whole: op.transfer, memory: &memory, rep: op.view.rep, convert: op.convert, size: size}
}

func (s *stage) done() bool { return s.stopped || s.moved == s.whole.Length }

func (s *stage) release() {
	_ = s.join() // One is left only by a call that fails for another reason.
	s.returnScratch()
}

func (s *stage) returnScratch() {
	if s.scratch != nil {
		s.scratch.Return()
		s.scratch = nil
	}
}

// partAfter returns the part that follows so many elements and bytes, with a buffer for it.
func (s *stage) partAfter(elements, moved int64) conversion {
	t, sizes := s.memory.typemap(), s.rep.sizes
	end := max(t.ElementsIn(sizes, moved+min(s.size, s.whole.Length-moved)), elements+1)
	return conversion{scratch: access.Borrow(t.BytesOf(sizes, end) - moved), elements: elements, moved: moved, count: end - elements}
}

// next returns the next part, converted if it is to be written. After the last it is empty.
func (s *stage) next(ctx context.Context) (access.Transfer, error) {
	part := s.whole
	if part.Length, s.wanted = 0, 0; s.done() {
		return part, nil
	}
	s.returnScratch()
	if !part.Write {
		s.scratch = s.partAfter(s.elements, s.moved).scratch
	} else if err := s.encode(ctx); err != nil {
		return part, err
	}
	s.wanted = int64(len(s.scratch.Bytes))
	part.Buffer, part.Memory, part.MemoryPos = s.scratch.Bytes, layout.Dense(0), 0
	part.FilePos, part.Length = part.FilePos+s.moved, s.wanted
	return part, nil
}

func (s *stage) encode(ctx context.Context) (err error) {
	var c conversion
	if s.beside != nil {
		c, s.beside = *s.beside, nil
		err = s.check(c, <-c.done)
	} else {
		c = s.partAfter(s.elements, s.moved)
		err = s.check(c, s.convert(ctx, s.memory, c.scratch.Bytes, c.elements, c.count))
	}
	s.scratch = c.scratch
	if end := c.moved + int64(len(c.scratch.Bytes)); err == nil && s.memory.device != nil && end < s.whole.Length {
		following := s.partAfter(c.elements+c.count, end)
		s.start(ctx, following, following.scratch.Bytes)
	}
	return err
}

// commit accounts for the first n bytes of the part, and converts them if they were read.
func (s *stage) commit(ctx context.Context, n int64) error {
	s.stopped = s.stopped || n < s.wanted
	if !s.whole.Write {
		if err := s.join(); err != nil {
			return err
		}
	}
	if n == 0 {
		return nil
	}
	t, sizes := s.memory.typemap(), s.rep.sizes
	end := t.ElementsIn(sizes, s.moved+n)
	c := conversion{scratch: s.scratch, elements: s.elements, moved: s.moved, count: end - s.elements}
	s.elements, s.moved = end, t.BytesOf(sizes, end)
	if s.whole.Write || c.count == 0 {
		return nil
	}
	file := c.scratch.Bytes[:s.moved-c.moved]
	if s.memory.device == nil || s.done() {
		return s.check(c, s.convert(ctx, s.memory, file, c.elements, c.count))
	}
	s.scratch = nil
	s.start(ctx, c, file)
	return nil
}

func (s *stage) start(ctx context.Context, c conversion, file []byte) {
	c.done = make(chan error, 1)
	s.beside = &c
	go func() { c.done <- s.convert(ctx, s.memory, file, c.elements, c.count) }()
}

func (s *stage) join() error {
	c := s.beside
	if c == nil {
		return nil
	}
	s.beside = nil
	defer c.scratch.Return()
	return s.check(*c, <-c.done)
}

// check stops the stage, before the conversion's part at the latest, if that has failed.
func (s *stage) check(c conversion, err error) error {
	if err == nil {
		return nil
	}
	s.stopped, s.elements, s.moved = true, min(s.elements, c.elements), min(s.moved, c.moved)
	if errors.Is(err, errDevice) {
		err = classified{ErrBuffer, err}
	} else {
		err = ErrConversion.errorf("conversion for %s: %w", s.rep.name, err)
	}
	return &access.Failure{Offset: s.whole.File.Offset(s.whole.FilePos + c.moved), Err: err}
}
