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
	position, err := f.seekTarget(f.current.view, f.pointer, offset, whence)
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

func (f *File) seekTarget(v *view, current, offset int64, whence int) (int64, error) {
	var from int64
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		from = current
	case io.SeekEnd:
		size, err := f.handle.Size()
		if err != nil {
			return 0, err
		}
		from = v.end(size)
	default:
		return 0, ErrArg.errorf("whence %d is none of start, current and end", whence)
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
	says := func() string { return fmt.Sprintf("offset %d from whence %d", offset, whence) }
	b := f.newBallot(callSeekShared)
	b.setSame(digest(says()))
	err = f.collectively(ctx, &b, cmp.Or(f.mode.allows(callSeekShared), v.checkShared()), says, func() error {
		// Ranks may see different sizes or views, so one of them decides.
		var failure error
		target := []int64{0}
		if f.rank == 0 {
			target[0], failure = f.seekTarget(v, f.shared.agreedPosition(&b), offset, whence)
		}
		if err := f.conclude(ctx, callSeekShared, failure, target...); err != nil {
			return err
		}
		position = target[0]
		f.shared.moveTo(position, &b)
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
// Only independent accesses touch the lane's counter, which never goes back. The pointer is base
// plus what the counter has gained since mark. Each rank remembers the most that it saw the counter
// reach, so the greatest of those in a ballot is its value, and collective calls just move base.
type sharedPointerState struct {
	lane *lane
	file *counterFile // for a lane with no counter

	mutex      sync.Mutex
	base, mark int64
}

func (s *sharedPointerState) open(f *File, position, counted int64) {
	s.lane, s.base, s.mark = f.lane, position, counted
	if s.lane.counter == nil {
		s.file, s.mark = newCounterFile(f), 0
		s.lane.counted.Store(0)
	}
}

func (s *sharedPointerState) fillIn(b *ballot) {
	b.words[counterWord] = s.lane.counted.Load()
	b.words[counterFileWord] = flag(s.file != nil && s.file.awaitsOthers())
}

// agreedPosition returns the pointer as it stood when the last rank cast b.
func (s *sharedPointerState) agreedPosition(b *ballot) int64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.base + b.words[counterWord] - s.mark
}

// moveTo sets the pointer, in a collective call that began with b.
func (s *sharedPointerState) moveTo(position int64, b *ballot) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.base, s.mark = position, b.words[counterWord]
}

// advanceShared reserves etypes at the shared pointer, and returns where they start.
func (f *File) advanceShared(ctx context.Context, etypes int64) (counted int64, err error) {
	if err := f.awaitOrdered(ctx); err != nil {
		return 0, err
	}
	s := &f.shared
	if s.file != nil {
		counted, err = s.file.add(ctx, etypes)
	} else if counted, err = s.lane.counter.Add(ctx, etypes); err != nil {
		err = classified{ErrProcAborted, err}
	}
	if err != nil {
		return 0, fmt.Errorf("shared pointer: %w", err)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if counted+etypes > s.lane.counted.Load() {
		s.lane.counted.Store(counted + etypes)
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
