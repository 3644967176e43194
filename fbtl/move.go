package fbtl

import (
	"context"
	"math"
	"sync"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/datatype/layout"
)

// A step is a part of a transfer that needs no other: n bytes, from done bytes into it,
// which lie in [lo, hi) of the file.
type step struct {
	method          access.Method
	done, n, lo, hi int64
}

// Move carries out a transfer, and returns how many of its first bytes were moved.
// A read stops at the end of the file, with no error.
func (f *File) Move(ctx context.Context, t *access.Transfer) (moved int64, err error) {
	if t.Length == 0 {
		return 0, nil
	}
	if !t.Write || t.Locked || !f.WritesLock() {
		return f.move(ctx, t)
	}
	lo, hi, _ := t.File.Span(t.FilePos, t.Length)
	err = f.Hold(ctx, lo, hi, true, func() (err error) {
		moved, err = f.move(ctx, t)
		return err
	})
	return moved, err
}

func (f *File) move(ctx context.Context, t *access.Transfer) (moved int64, err error) {
	h, err := f.opened()
	switch {
	case err != nil:
		return 0, err
	case !t.Write && f.config.Costs.MapsRead(t.Length) && h.mapper != nil && f.readNearby(h, t):
		return t.Length, nil
	case t.Length <= cachedBuffer && t.File.Contiguous(t.FilePos, t.Length):
		return f.moveRun(h, t, 0, t.File.Offset(t.FilePos), t.Length)
	case f.config.Costs.Depth > 1 && t.File.Order() == layout.Disjoint:
		return f.moveInFlight(ctx, h, *t)
	}
	f.eachStep(h, t, func(s step) bool {
		var n int64
		n, err = f.run(ctx, h, t, s)
		moved += n
		return err == nil && n == s.n
	})
	return moved, err
}

// moveInFlight runs several steps at a time, to hide their latency. What follows the first short
// step does not count, though it may have moved.
func (f *File) moveInFlight(ctx context.Context, h *handle, t access.Transfer) (moved int64, err error) {
	var mutex sync.Mutex
	var workers sync.WaitGroup
	steps, started := make(chan step), 0
	moved = t.Length
	run := func(s step) {
		if n, failure := f.run(ctx, h, &t, s); failure != nil || n < s.n {
			mutex.Lock()
			defer mutex.Unlock()
			if s.done+n < moved || s.done+n == moved && failure != nil {
				moved, err = s.done+n, failure
			}
		}
	}
	f.eachStep(h, &t, func(s step) bool {
		if s.done+s.n == t.Length && started < f.config.Costs.Depth {
			run(s) // The last step needs no hand-off.
			return false
		}
		if started < f.config.Costs.Depth {
			started++
			workers.Go(func() {
				for s := range steps {
					run(s)
				}
			})
		}
		steps <- s
		mutex.Lock()
		defer mutex.Unlock()
		return moved == t.Length
	})
	close(steps)
	workers.Wait()
	return moved, err
}

// eachStep cuts a transfer into stretches of the file, and plans each by itself, since one part
// of an irregular view may be dense and the next sparse.
func (f *File) eachStep(h *handle, t *access.Transfer, yield func(step) bool) {
	for done := int64(0); done < t.Length; {
		s := f.planStretch(h, t, done)
		if s.method != access.Direct {
			if done += s.n; !yield(s) {
				return
			}
			continue
		}
		// The last run goes on past the stretch, so that a long one is not cut up.
		end, more := done+s.n, true
		t.File.EachRun(t.FilePos+done, t.Length-done, func(offset, length int64) bool {
			more = f.eachRequest(done, offset, length, yield)
			done += length
			return more && done < end
		})
		if !more {
			return
		}
	}
}

// planStretch chooses the method for the pieces that come next, and how far it reaches.
func (f *File) planStretch(h *handle, t *access.Transfer, done int64) step {
	costs, sieving := &f.config.Costs, f.Sieving(t.Write)
	start := t.File.Offset(t.FilePos + done)
	plan := func(n int64) step {
		r := access.Request{Summary: f.Summary(t, done, n), Write: t.Write, Sieving: sieving}
		return step{costs.Plan(&r).Method, done, n, r.Lo, r.Hi}
	}
	if t.Write && costs.Mappable && h.mapper != nil && t.File.Order() == layout.Disjoint {
		if s := plan(mappedStretch(t, done, start)); s.method != access.Sieved {
			return s
		}
	}
	s := plan(t.File.FirstBeyond(nextMultiple(start, sieving.Buffer), t.FilePos+done, t.Length-done))
	if s.hi-s.lo > sieving.Buffer || s.method == access.Mapped {
		s.method = access.Direct
	}
	return s
}

// eachRequest cuts a run where one request should end.
func (f *File) eachRequest(done, offset, length int64, yield func(step) bool) bool {
	size := int64(remoteBuffer)
	if f.config.Costs.Cached {
		size = reservationStep
	}
	for end := offset + length; offset < end; {
		next := end
		if end-offset > size || !f.config.Costs.Cached {
			next = min(end, nextMultiple(offset, size))
		}
		if !yield(step{access.Direct, done, next - offset, offset, next}) {
			return false
		}
		done, offset = done+next-offset, next
	}
	return true
}

// run carries out a step, and returns how many of its first bytes were moved.
func (f *File) run(ctx context.Context, h *handle, t *access.Transfer, s step) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, &access.Failure{Offset: s.lo, Err: err}
	}
	switch s.method {
	case access.Sieved:
		return f.sieve(h, t, s)
	case access.Mapped:
		return f.writeMapped(h, t, s)
	}
	return f.moveRun(h, t, s.done, s.lo, s.n)
}

// sieve moves a step through one buffer that mirrors its range. A write holds the range's lock.
func (f *File) sieve(h *handle, t *access.Transfer, s step) (int64, error) {
	scratch, image := borrowFor(s.lo, s.hi-s.lo)
	defer scratch.Return()
	f.config.Counters.Sieves.Add(1)
	reached, err := f.transfer(h, false, image, s.lo)
	switch {
	case !t.Write:
		n := t.File.FirstBeyond(s.lo+reached, t.FilePos+s.done, s.n)
		t.CopyWindow(image, s.lo, s.done, n)
		return n, err
	case err != nil:
		return 0, err
	}
	clear(image[reached:])
	t.CopyWindow(image, s.lo, s.done, s.n)
	reached, err = f.transfer(h, true, image, s.lo)
	return t.File.FirstBeyond(s.lo+reached, t.FilePos+s.done, s.n), err
}

// nextMultiple returns the first multiple of size past offset, or the greatest offset.
func nextMultiple(offset, size int64) int64 {
	return offset + min(size-offset%size, math.MaxInt64-offset)
}
