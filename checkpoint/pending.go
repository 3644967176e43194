package checkpoint

import (
	"context"
	"slices"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// Pending is a save that runs in the background.
type Pending struct {
	save    *save
	request *mpiio.Request
	// done is nil if only the application's goroutine may communicate, so that Wait must finish the save.
	done  chan struct{}
	stats mpiio.Stats
	err   error
}

// concurrentProviders allow collectives from any goroutine. A C MPI or a binding may not.
var concurrentProviders = []string{"local", "shm", "tcp", "ofi"}

// StartSave is [Save] in the background. It takes a copy of data, so the program may go on
// changing its array, and using c. The context governs the save to its end.
//
// Every rank must call [Pending.Wait]. On gompio's own providers the save completes without it.
// Over a C MPI or a binding only the writing is done in the background, and Wait does the rest.
func StartSave[T Element](ctx context.Context, c *comm.Comm, name string, block Block, data []T, options ...mpiio.Option) (*Pending, error) {
	s, err := beginSave(ctx, job{"save", c, name, options}, block, slices.Clone(data))
	if err != nil {
		return nil, err
	}
	p := &Pending{save: s}
	if p.request, err = s.file.IWriteAll(ctx, s.buffer); err != nil {
		_, err = s.end(ctx, err)
		return nil, err
	}
	if !slices.Contains(concurrentProviders, c.Provider()) {
		return p, nil
	}
	private, err := c.Dup(ctx)
	if err != nil {
		_, err = s.end(ctx, s.lost(err))
		return nil, err
	}
	s.comm, p.done = private, make(chan struct{})
	go func() {
		defer close(p.done)
		p.finish(ctx)
		_ = private.Free() // The ranks have agreed on the outcome, and this cannot change it.
	}()
	return p, nil
}

// Wait returns what [Save] would have, once the save has ended. It may be called again, though
// not from two goroutines at once. If ctx ends first, a save that completes by itself goes on,
// and any other fails and leaves the old checkpoint.
func (p *Pending) Wait(ctx context.Context) (mpiio.Stats, error) {
	if p.done == nil {
		p.finish(ctx)
		return p.stats, p.err
	}
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	select { // If both have happened, the outcome counts.
	case <-p.done:
		return p.stats, p.err
	default:
		return mpiio.Stats{}, p.save.fail(mpiio.ErrOther, context.Cause(ctx))
	}
}

func (p *Pending) finish(ctx context.Context) {
	if p.request == nil {
		return
	}
	_, err := p.request.Wait(ctx)
	if p.done == nil {
		err = p.save.agree(ctx, mpiio.ClassOf(err), err) // Over a binding each rank wrote alone.
	}
	p.stats, p.err = p.save.end(ctx, err)
	p.request, p.save.buffer = nil, mpiio.Buffer{} // Let go of the copy.
}
