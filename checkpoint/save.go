package checkpoint

import (
	"context"

	"github.com/gompio/gompio/checkpoint/internal/box"
	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/checkpoint/internal/npy"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// Save writes one array to a .npy file. Together the ranks' blocks must cover every cell once.
// Checksums follow the data, where NumPy ignores them. The statistics are the calling rank's.
//
// When Save returns nil the new file is on stable storage. It never touches the old one before the
// new one is whole, so the disk needs room for both. Where names are the system's paths it follows a
// symbolic link, refuses to replace anything but a file, and keeps the old file's permissions, its
// striping and, as far as the process may, its owner and group. Other hard links keep the old data.
// Saves to one name from one communicator take effect in order; of others, the last to end wins.
func Save[T Element](ctx context.Context, c *comm.Comm, name string, block Block, data []T, options ...mpiio.Option) (mpiio.Stats, error) {
	j := newJob("save", c, name, options)
	s, err := newNpySave(ctx, j, block, data)
	if err != nil {
		return mpiio.Stats{}, err
	}
	return j.runInTurn(ctx, s)
}

// StartSave is [Save] in the background. It takes a copy of data, so the program may go on changing
// its array, and using c. It calls no file system. The context governs the save to its end.
// Each pending save holds its copy, and c keeps the memory of the last one for the next. So only the
// first pays for fresh pages, which cost several times the copying.
//
// [Pending.Wait] gives the outcome. If a rank's function returns without it, [comm.Run] waits for the
// save and returns its error.
//
// Over a binding, or a C MPI below MPI_THREAD_MULTIPLE, only the program's goroutine may communicate.
// StartSave then opens the file and exchanges the cells as it copies them, the writing runs in the
// background, and Wait, which is then collective, syncs and renames.
func StartSave[T Element](ctx context.Context, c *comm.Comm, name string, block Block, data []T, options ...mpiio.Option) (*Pending, error) {
	j := newJob("save", c, name, options)
	s, err := newNpySave(ctx, j, block, data)
	if err != nil {
		return nil, err
	}
	return j.start(ctx, s)
}

type npySave struct {
	npyBlock
	start []byte
	file  *output
	draft *disk.Draft // on rank 0
}

func newNpySave[T Element](ctx context.Context, j job, block Block, data []T) (*npySave, error) {
	b, err := newNpyBlock(ctx, j, block, data)
	if err != nil {
		return nil, err
	}
	b.Block = block.saved(j.comm.Rank())
	return &npySave{npyBlock: b, start: npy.EncodeHeader(b.dtype, block.Shape)}, j.checkTiling(ctx, b.Block)
}

func (s *npySave) sources() []*[]byte { return []*[]byte{&s.bytes} }

func (s *npySave) write(ctx context.Context, j job, staged bool) (err error) {
	h := npy.Header{Dtype: s.dtype, Shape: s.Shape, Size: int64(len(s.start))}
	sums, err := j.checksums(ctx, h, s.cells())
	if err != nil {
		return err
	}
	var path disk.Path
	if s.draft, path, err = j.shareDraft(ctx, disk.NewFile); err != nil {
		return err
	}
	if s.file, err = j.create(ctx, path, staged); err != nil {
		return err
	}
	if err := j.onFirstRank(ctx, func() error { return s.draft.Lock(ctx) }); err != nil {
		return err
	}
	if j.first() {
		if s.draft.Local() {
			s.file.writeBack(path)
		}
		s.file.writeAlone(ctx, 0, s.start)
		s.file.writeAlone(ctx, h.Size+h.DataSize(), npy.Trailer(s.start, sums))
	}
	if staged {
		return s.writeSlab(ctx, j, h)
	}
	view, buffer := s.place(h)
	if err = s.file.SetView(ctx, view); err == nil {
		_, err = s.file.WriteAll(ctx, buffer)
	}
	return err
}

// writeSlab gives each rank one stretch of the file, which it can write without the others.
func (s *npySave) writeSlab(ctx context.Context, j job, h npy.Header) error {
	mine, whole := s.cells(), box.Whole(s.Shape)
	blocks, err := j.allBoxes(ctx, mine.Box)
	if err != nil {
		return err
	}
	chunk, owned := rowChunk(s.Shape, mine.Size), make([]box.Box, len(blocks))
	for rank := range owned {
		owned[rank] = slab(whole.Tiles(chunk).Count, rank, len(owned))
	}
	r := j.newRegrouping(mine, chunk, blocks, owned)
	cells := r.cellsOf(j.comm.Rank()).Intersect(whole)
	copied := box.Dense(cells, mine.Size, make([]byte, cells.Cells()*mine.Size))
	useHugePages(copied.Bytes)
	var x exchanger
	for n := range r.rounds {
		chunks, err := r.round(ctx, &x, n)
		if err != nil {
			return err
		}
		for _, chunk := range chunks {
			chunk.fill(copied)
		}
	}
	s.bytes = nil
	s.file.writeAlone(ctx, h.Size+int64(whole.Number(cells.Start)*mine.Size), copied.Bytes)
	return nil
}

func (s *npySave) finish(ctx context.Context, j job, failure error) (stats mpiio.Stats, err error) {
	if s.bytes = nil; s.file != nil {
		failure = j.close(ctx, failure, s.file)
		stats = s.file.Stats()
	}
	if failure == nil {
		return stats, j.onFirstRank(ctx, s.draft.Publish)
	}
	if s.draft != nil {
		s.draft.Discard()
	}
	return stats, failure
}
