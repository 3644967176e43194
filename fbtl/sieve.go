package fbtl

import (
	"context"

	"github.com/gompio/gompio/internal/access"
)

// sieve moves n bytes of the transfer, which lie in [lo, hi), through one buffer of that range.
func (f *File) sieve(ctx context.Context, t *access.Transfer, done, n, lo, hi int64) (int64, error) {
	pos := t.FilePos + done
	if t.Write {
		wrote, err := f.rewrite(ctx, lo, hi, t.Locked, func(image []byte) { t.CopyWindow(image, lo, done, n) })
		return t.File.FirstBeyond(lo+wrote, pos, n), err
	}
	scratch, image := borrowFor(lo, hi-lo)
	defer scratch.Return()
	f.counters.Sieves.Add(1)
	got, err := f.transfer(false, image, lo)
	n = t.File.FirstBeyond(lo+got, pos, n)
	t.CopyWindow(image, lo, done, n)
	return n, err
}

// rewrite reads [lo, hi), lets patch change it, and writes it back, with all other writers
// shut out. It returns errContended, having done nothing, if they keep the range for long.
func (f *File) rewrite(ctx context.Context, lo, hi int64, locked bool, patch func(image []byte)) (wrote int64, err error) {
	if !locked {
		if err := f.locks.excludeBriefly(ctx, lo, hi-lo); err != nil {
			return 0, err
		}
		defer f.locks.finish(&err)
	}
	scratch, image := borrowFor(lo, hi-lo)
	defer scratch.Return()
	f.counters.Sieves.Add(1)
	got, err := f.transfer(false, image, lo)
	if err != nil {
		return 0, err
	}
	clear(image[got:])
	patch(image)
	return f.transfer(true, image, lo)
}

// ReadWindow fills window from offset, and returns how much of it the file holds.
func (f *File) ReadWindow(window []byte, offset int64) (int64, error) {
	return f.transfer(false, window, offset)
}

// WriteWindow writes the covered bytes of a window that mirrors the file from offset start.
// On an error, all covered bytes below the offset that it returns were written.
func (f *File) WriteWindow(ctx context.Context, window []byte, start int64, covered access.Coverage) (int64, error) {
	lo, hi := covered.Lo, covered.Hi
	if !covered.Whole() && f.sievePays(true, covered.Count(), hi-lo) {
		wrote, err := f.rewrite(ctx, start+lo, start+hi, false, func(image []byte) {
			for from, to := range covered.Runs() {
				copy(image[from-lo:], window[from:to])
			}
		})
		if err != errContended { //nolint:errorlint // it is never wrapped
			return start + lo + wrote, err
		}
	}
	return f.writeRuns(ctx, window, start, covered)
}

func (f *File) writeRuns(ctx context.Context, window []byte, start int64, covered access.Coverage) (reached int64, err error) {
	reached = start + covered.Lo
	if f.locks.everyWriter {
		if err := f.locks.share(ctx, reached, covered.Hi-covered.Lo); err != nil {
			return reached, &access.Failure{Offset: reached, Err: err}
		}
		defer f.locks.finish(&err)
	}
	for from, to := range covered.Runs() {
		wrote, err := f.transfer(true, window[from:to], start+from)
		if reached = start + from + wrote; err != nil {
			return reached, err
		}
	}
	return reached, nil
}

// WriteHeld writes data inside a range that the caller holds.
func (f *File) WriteHeld(data []byte, offset int64) error {
	_, err := f.transfer(true, data, offset)
	return err
}
