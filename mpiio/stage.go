package mpiio

import (
	"context"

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
}

func newStage(op *operation, size int64) *stage {
	memory := op.memory
	return &stage{whole: op.transfer, memory: &memory, rep: op.view.rep, convert: op.convert, size: size}
}

func (s *stage) done() bool { return s.stopped || s.moved == s.whole.Length }

func (s *stage) release() {
	if s.scratch != nil {
		s.scratch.Return()
		s.scratch = nil
	}
}

// next returns the next part, converted if it is to be written. After the last it is empty.
func (s *stage) next(ctx context.Context) (access.Transfer, error) {
	part := s.whole
	if part.Length, s.wanted = 0, 0; s.done() {
		return part, nil
	}
	t, sizes := s.memory.typemap(), s.rep.sizes
	end := max(t.ElementsIn(sizes, s.moved+min(s.size, s.whole.Length-s.moved)), s.elements+1)
	s.wanted = t.BytesOf(sizes, end) - s.moved
	s.release()
	s.scratch = access.Borrow(s.wanted)
	if part.Write {
		if err := s.apply(ctx, s.scratch.Bytes, end); err != nil {
			return part, err
		}
	}
	part.Buffer, part.Memory, part.MemoryPos = s.scratch.Bytes, layout.Dense(0), 0
	part.FilePos, part.Length = part.FilePos+s.moved, s.wanted
	return part, nil
}

// commit accounts for the first n bytes of the part, and converts them if they were read.
func (s *stage) commit(ctx context.Context, n int64) error {
	if s.stopped = s.stopped || n < s.wanted; n == 0 {
		return nil
	}
	t, sizes := s.memory.typemap(), s.rep.sizes
	end := t.ElementsIn(sizes, s.moved+n)
	moved := t.BytesOf(sizes, end)
	if !s.whole.Write && end > s.elements {
		if err := s.apply(ctx, s.scratch.Bytes[:moved-s.moved], end); err != nil {
			return err
		}
	}
	s.elements, s.moved = end, moved
	return nil
}

// apply converts the elements from the first incomplete one up to end.
func (s *stage) apply(ctx context.Context, file []byte, end int64) error {
	err := s.convert(ctx, s.memory, file, s.elements, end-s.elements)
	if err == nil {
		return nil
	}
	s.stopped = true
	return &access.Failure{
		Offset: s.whole.File.Offset(s.whole.FilePos + s.moved),
		Err:    ErrConversion.errorf("conversion for %s: %w", s.rep.name, err),
	}
}
