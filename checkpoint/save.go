package checkpoint

import (
	"cmp"
	"context"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// Save writes the array to a .npy file. Together the ranks' blocks must cover every cell once.
//
// When Save returns nil the new checkpoint is on stable storage. It never touches the old one
// before the new one is whole, so the disk needs room for both. Meanwhile it keeps two files
// with ".partial" in their names; after a crash, the next save removes them. On the built-in
// drivers it follows a symbolic link and keeps the old file's permissions.
// Of two saves to one name that overlap in time, the earlier may fail with [mpiio.ErrFileInUse].
func Save[T Element](ctx context.Context, c *comm.Comm, name string, block Block, data []T, options ...mpiio.Option) (mpiio.Stats, error) {
	s, err := beginSave(ctx, job{"save", c, name, options}, block, data)
	if err != nil {
		return mpiio.Stats{}, err
	}
	_, err = s.file.WriteAll(ctx, s.buffer)
	return s.end(ctx, err)
}

// A save is a draft that is open on every rank, with its header written and its view set.
type save struct {
	job
	file   *mpiio.File
	buffer mpiio.Buffer
	// Only rank 0 has these.
	destination destination
	token       string
}

func beginSave[T Element](ctx context.Context, j job, block Block, data []T) (*save, error) {
	a, err := newArray(ctx, j, block, data)
	if err != nil {
		return nil, err
	}
	start := encodeHeader(dtypeOf[T](), block.Shape)
	if len(a.Shape) == 0 {
		a.Block = Block{Shape: []int{1}, Start: []int{0}, Count: []int{1 - min(j.comm.Rank(), 1)}}
	}
	if err := a.checkTiling(ctx, j); err != nil {
		return nil, err
	}
	s := &save{job: j}
	if err := s.open(ctx); err != nil {
		return nil, err
	}
	var view mpiio.View
	view, s.buffer = a.place(header{size: int64(len(start))})
	err = j.onFirstRank(ctx, func() error {
		if err := s.destination.passOnPermissions(s.token); err != nil {
			return err
		}
		_, err := s.file.WriteAt(ctx, 0, mpiio.Slice(start))
		return err
	})
	if err == nil {
		err = s.file.SetView(ctx, view)
	}
	if err != nil {
		_, err = s.end(ctx, err)
	}
	return s, err
}

func (s *save) open(ctx context.Context) error {
	if err := s.onFirstRank(ctx, func() error { return s.newDraft(ctx) }); err != nil {
		return err
	}
	// Each rank keeps its own path to the file, unless that is a link, which only rank 0 follows.
	message := s.token
	if s.destination.name() != s.name {
		message += s.destination.name()
	}
	received, err := s.broadcast(ctx, 0, []byte(message))
	if err != nil {
		return err
	}
	token, linked := string(received[:tokenLength]), string(received[tokenLength:])
	const mode = mpiio.WriteOnly | mpiio.Create | mpiio.Exclusive
	if s.file, err = mpiio.Open(ctx, s.comm, draftName(cmp.Or(linked, s.name), token), mode, s.options...); err != nil {
		s.abandon()
	}
	return err
}

// end closes the draft, and publishes it unless something failed.
func (s *save) end(ctx context.Context, failure error) (mpiio.Stats, error) {
	if failure == nil {
		failure = s.file.Sync(ctx)
	}
	if err := cmp.Or(failure, s.file.Close(ctx)); err != nil {
		s.abandon()
		return s.file.Stats(), err
	}
	return s.file.Stats(), s.onFirstRank(ctx, s.publish)
}

func (s *save) abandon() {
	if s.comm.Rank() == 0 {
		s.discard()
	}
}
