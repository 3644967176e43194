package checkpoint

import (
	"context"
	"encoding/binary"
	"errors"
	"syscall"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// A job is one collective call of this package. It makes all ranks see the same errors.
type job struct {
	call    string
	comm    *comm.Comm
	name    string
	options []mpiio.Option
}

// fail describes a failure that every rank finds by itself.
func (j job) fail(class mpiio.Class, cause error) *mpiio.Error {
	return &mpiio.Error{Call: j.call, File: j.name, Rank: -1, Offset: -1, Class: class, Err: cause}
}

// lost describes a failure of the communicator.
func (j job) lost(cause error) error { return j.fail(mpiio.ErrProcAborted, cause) }

// broadcast returns root's message on every rank.
func (j job) broadcast(ctx context.Context, root int, message []byte) ([]byte, error) {
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(message)))
	if err := j.comm.Broadcast(ctx, root, length); err != nil {
		return nil, j.lost(err)
	}
	if j.comm.Rank() != root {
		message = make([]byte, binary.LittleEndian.Uint32(length))
	}
	if err := j.comm.Broadcast(ctx, root, message); err != nil {
		return nil, j.lost(err)
	}
	return message, nil
}

// agree returns the failure of the lowest rank that has one, on every rank.
func (j job) agree(ctx context.Context, class mpiio.Class, mine error) error {
	lowest := []int64{int64(j.comm.Size())}
	var report []byte
	if mine != nil {
		errno, _ := errors.AsType[syscall.Errno](mine)
		lowest[0], report = int64(j.comm.Rank()), append([]byte{byte(class), byte(errno)}, mine.Error()...)
	}
	if err := j.comm.Allreduce(ctx, lowest, comm.Min); err != nil {
		return j.lost(err)
	}
	rank := int(lowest[0])
	if rank == j.comm.Size() {
		return nil
	}
	report, err := j.broadcast(ctx, rank, report)
	if err != nil {
		return err
	}
	failure := j.fail(mpiio.Class(report[0]), reported{string(report[2:]), syscall.Errno(report[1])})
	failure.Rank = rank
	return failure
}

// onFirstRank runs work on rank 0 alone, and returns its error on every rank.
func (j job) onFirstRank(ctx context.Context, work func() error) error {
	var err error
	if j.comm.Rank() == 0 {
		err = work()
	}
	return j.agree(ctx, mpiio.ClassOf(err), err)
}

// reported is an error as it arrives from another rank.
type reported struct {
	text  string
	errno syscall.Errno
}

func (r reported) Error() string { return r.text }

func (r reported) Is(target error) bool {
	return r.errno != 0 && errors.Is(r.errno, target)
}
