package reader

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each calls work for 0 to count-1 from so many goroutines, until one call fails.
func Each(ctx context.Context, count, workers int, work func(n int) error) error {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(workers, count) {
		group.Go(func() error {
			for n := int(next.Add(1)) - 1; n < count; n = int(next.Add(1)) - 1 {
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				if err := work(n); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

type buffers struct{ stored, decoded []byte }

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func takeBuffers(stored int) *buffers {
	b := spareBuffers.Get().(*buffers)
	if cap(b.stored) < stored {
		b.stored = make([]byte, stored, stored+stored/8)
	}
	b.stored = b.stored[:stored]
	return b
}
