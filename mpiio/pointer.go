package mpiio

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"sync"
)

// Seek moves this rank's file pointer, and returns its new position. The offset counts etypes
// from [io.SeekStart], [io.SeekCurrent] or [io.SeekEnd]. The end is the first etype of the view
// that starts after the file's last byte. For an [io.Seeker] that counts bytes, see [File.Stream].
func (f *File) Seek(offset int64, whence int) (int64, error) {
	if err := f.local(callSeek, f.mode.allows(callSeek)); err != nil {
		return 0, err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	position, err := f.seekTarget(f.state().view, f.pointer, offset, whence)
	if err == nil {
		f.pointer = position
	}
	return f.pointer, f.local(callSeek, err)
}

// Position returns this rank's file pointer, in etypes.
func (f *File) Position() (int64, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.pointer, f.local(callGetPosition, f.mode.allows(callGetPosition))
}

func checkWhence(whence int) error {
	if whence < io.SeekStart || whence > io.SeekEnd {
		return ErrArg.errorf("whence %d is none of start, current and end", whence)
	}
	return nil
}

func (f *File) seekTarget(v *view, current, offset int64, whence int) (int64, error) {
	var from int64
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		from = current
	case io.SeekEnd:
		size, err := f.bytes.Size()
		if err != nil {
			return 0, err
		}
		from = v.end(size)
	default:
		return 0, checkWhence(whence)
	}
	switch {
	case offset > math.MaxInt64-from:
		return 0, ErrArg.errorf("offset %d from position %d overflows 64 bits", offset, from)
	case from+offset < 0:
		return 0, ErrArg.errorf("position %d is negative", from+offset)
	}
	_, err := v.byteOffset(from + offset)
	return from + offset, err
}

// SeekShared moves the shared file pointer as [File.Seek] moves a rank's own.
// It is collective, and all ranks must give the same arguments.
func (f *File) SeekShared(ctx context.Context, offset int64, whence int) (position int64, err error) {
	v := f.state().view
	argument := func() string { return fmt.Sprintf("offset %d from whence %d", offset, whence) }
	h := f.newHeader(callSeekShared)
	h.same = exactly(digest(argument()))
	err = f.collectively(ctx, &h, cmp.Or(f.mode.allows(callSeekShared), v.checkShared(), checkWhence(whence)), argument, func() error {
		// Ranks may see different sizes or views, so one of them decides.
		var failure error
		var mine int64
		if f.rank == 0 {
			mine, failure = f.seekTarget(v, f.shared.agreedPosition(&h), offset, whence)
		}
		target, err := f.agreeOnValue(ctx, callSeekShared, failure, exactly(mine))
		if err != nil {
			return err
		}
		position = target.greatest
		f.shared.moveTo(position, &h)
		return nil
	})
	return position, err
}

// PositionShared returns the shared file pointer, in etypes.
func (f *File) PositionShared(ctx context.Context) (int64, error) {
	if err := f.local(callGetPositionShared, f.mode.allows(callGetPositionShared)); err != nil {
		return 0, err
	}
	if ctx.Err() != nil {
		return 0, f.local(callGetPositionShared, classified{ErrOther, ctx.Err()})
	}
	position, err := f.advanceShared(ctx, 0)
	return position, f.local(callGetPositionShared, err)
}

func (v *view) checkShared() error {
	if !v.sameEtype {
		return ErrNotSame.errorf("the shared pointer needs etypes of one size on all ranks")
	}
	return nil
}

// sharedPointerState is one rank's knowledge of the shared pointer.
//
// Only independent accesses touch the fileComm's counter, which never goes back. The pointer is base
// plus what the counter has gained since mark. Each rank remembers the most that it saw the counter
// reach, so the greatest of those in a header is its value, and collective calls just move base.
type sharedPointerState struct {
	private *fileComm
	file    *counterFile // for a transport with no counter

	mutex      sync.Mutex
	base, mark int64
}

func (s *sharedPointerState) open(f *File, position, counted int64) {
	s.private, s.base, s.mark = f.private, position, counted
	if s.private.counter == nil {
		s.file, s.mark = newCounterFile(f), 0
		s.private.counted.Store(0)
	}
}

func (s *sharedPointerState) fillIn(h *header) {
	h.counter = s.private.counted.Load()
	h.set(counterFileOpened, s.file != nil && s.file.awaitsOthers())
}

// agreedPosition returns the pointer as it stood when the last rank brought h.
func (s *sharedPointerState) agreedPosition(h *header) int64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.base + h.counter - s.mark
}

// moveTo sets the pointer, in a collective call that began with h.
func (s *sharedPointerState) moveTo(position int64, h *header) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.base, s.mark = position, h.counter
}

// advanceShared reserves etypes at the shared pointer, and returns where they start.
func (f *File) advanceShared(ctx context.Context, etypes int64) (counted int64, err error) {
	if err := f.awaitOrdered(ctx); err != nil {
		return 0, err
	}
	s := &f.shared
	if s.file != nil {
		counted, err = s.file.add(ctx, etypes)
	} else if counted, err = s.private.counter.Add(ctx, etypes); err != nil {
		err = classified{ErrProcAborted, err}
	}
	if err != nil {
		return 0, fmt.Errorf("shared pointer: %w", err)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if counted+etypes > s.private.counted.Load() {
		s.private.counted.Store(counted + etypes)
	}
	position := s.base + counted - s.mark
	if position < 0 {
		return 0, ErrArg.errorf("the shared pointer overflows 64 bits")
	}
	return position, nil
}

func (s *sharedPointerState) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.close()
}
