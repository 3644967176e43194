package checkpoint

import (
	"cmp"
	"context"
	"sync"

	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/mpiio"
)

// An output is a file of a draft that all ranks write.
type output struct {
	*mpiio.File
	// staged says that writes only start, and that each keeps its buffer until the file is closed.
	staged   bool
	requests []*mpiio.Request
	// failure is this rank's first in a write.
	failure error
	// written says that no more data is coming.
	written func()
}

func (j job) create(ctx context.Context, path disk.Path, staged bool) (*output, error) {
	f, err := mpiio.Open(ctx, j.comm, path.Name(), mpiio.WriteOnly|mpiio.Create, j.options...)
	if err != nil {
		return nil, err
	}
	return &output{File: f, staged: staged, written: func() {}}, nil
}

// writeBack is for one rank, and a local file.
func (o *output) writeBack(path disk.Path) {
	if !o.staged {
		o.written = path.WriteBack()
	}
}

// writeAlone leaves its error for close, where all ranks hear of it.
func (o *output) writeAlone(ctx context.Context, offset int64, data []byte) {
	if o.failure != nil || len(data) == 0 {
		return
	}
	if !o.staged {
		_, o.failure = o.WriteAt(ctx, offset, mpiio.Slice(data))
		return
	}
	if request := o.started(o.IWriteAt(ctx, offset, mpiio.Slice(data))); request != nil {
		o.requests = append(o.requests, request)
	}
}

// started notes the failure of a write to start. Its buffer is in use until finish has had the request.
func (o *output) started(request *mpiio.Request, err error) *mpiio.Request {
	o.failure = cmp.Or(o.failure, err)
	return request
}

func (o *output) finish(ctx context.Context, request *mpiio.Request) {
	_, err := request.Wait(ctx)
	o.failure = cmp.Or(o.failure, err)
}

// close syncs the files first, unless the save has failed. That failure is the same on all ranks.
func (j job) close(ctx context.Context, failure error, files ...*output) error {
	var syncs sync.WaitGroup
	synced := make([]error, len(files))
	for i, o := range files {
		for _, request := range o.requests {
			o.finish(ctx, request)
		}
		o.written()
		if work := func() { synced[i] = o.Sync(ctx) }; failure == nil && j.freeThreaded() {
			syncs.Go(work)
		} else if failure == nil {
			work()
		}
	}
	syncs.Wait()
	var mine error
	for _, o := range files {
		mine, o.requests = cmp.Or(mine, o.failure), nil
	}
	if failure = cmp.Or(failure, cmp.Or(synced...)); failure == nil {
		failure = j.agree(ctx, mine)
	}
	for _, o := range files {
		failure = cmp.Or(failure, o.Close(ctx))
	}
	return failure
}

// shareDraft has rank 0 begin a draft, and returns each rank's path to it. Each keeps its own path to
// the folder, unless the target is a link, which only rank 0 follows.
func (j job) shareDraft(ctx context.Context, begin func(target disk.Path) (*disk.Draft, error)) (draft *disk.Draft, path disk.Path, err error) {
	target, err := j.locate(ctx)
	if err != nil {
		return nil, path, err
	}
	type place struct{ Base, Linked string }
	shared, err := fromFirstRank(ctx, j, func() (p place, err error) {
		if draft, err = begin(target); err != nil {
			return p, err
		}
		if p.Base = draft.Base(); draft.Target().String() != target.String() {
			p.Linked = draft.String()
		}
		return p, nil
	})
	if shared.Linked != "" {
		return draft, target.With(shared.Linked), err
	}
	return draft, target.Sibling(shared.Base), err
}
